"""What goes into a gallery, what comes out, and how values are spelled in its columns."""

import json
from collections.abc import Mapping
from dataclasses import astuple, dataclass, field
from typing import Any

from edge_reid.core.box import Box
from edge_reid.core.sighting import Decider, Verdict

STORED_SIDE_PX = 512


def picture_key(content_hash: str, box: Box) -> str:
    """What makes a photo or a sighting the same on every device. Four decimals, as MegaDetector writes them."""
    return " ".join([content_hash, *(f"{value + 0.0:.4f}" for value in astuple(box))])


def key_of(row: Mapping[str, Any]) -> str:
    return f"{row['content_hash']} {row['box']}"


def key_columns(key: str) -> dict[str, str]:
    content_hash, _, box = key.partition(" ")
    return {"content_hash": content_hash, "box": box}


def to_json(value: object) -> str:
    """One spelling for one value, in ASCII."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def fields_column(fields: Mapping[str, str]) -> str | None:
    """An empty value states nothing."""
    stated = {name: value for name, value in fields.items() if value}
    return to_json(stated) if stated else None


def fields_from(column: str | None) -> dict[str, str]:
    return {name: str(value) for name, value in json.loads(column or "{}").items()}


@dataclass(frozen=True)
class Cutout:
    """The pixels that a gallery keeps of one animal in one picture."""

    key: str
    """From `picture_key`."""
    jpeg: bytes | None = field(repr=False)
    """None logs a sighting without its pixels."""
    frame_pixels: int | None = None
    """The size of the whole picture."""


@dataclass(frozen=True)
class Individual:
    id: str
    name: str
    species: str | None
    photos: int
    sightings: int
    fields: dict[str, str] = field(default_factory=dict)
    """The user's own: those set on the individual, and those on which its photos agree."""


@dataclass(frozen=True)
class StoredPhoto:
    id: str
    source: str | None
    viewpoint: str | None
    camera: str | None
    taken_at: str | None
    fields: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Action:
    """One step in the history of verdicts, which may cover several sightings."""

    id: str
    kind: Verdict
    name: str | None
    """The name that was given, as it was spelled then."""
    sightings: list[str]
    decided_by: Decider
    decided_at: str
    undoes: str | None
    """The earlier action that this one took back."""
    undone: bool
