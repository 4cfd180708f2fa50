"""What the readers return."""

import unicodedata
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from edge_reid.errors import InputError
from edge_reid.images import Region

MAX_NAME_LENGTH = 200


@dataclass(frozen=True)
class Photo:
    """One animal in one file. `identity` is None where nobody has named it."""

    path: Path
    identity: str | None = None
    region: Region = None
    camera: str | None = None
    species: str | None = None
    viewpoint: str | None = None
    time: datetime | None = None
    empty: bool = False
    """Whether the file is known to show no animal."""


@dataclass(frozen=True)
class PhotoSet:
    root: Path
    """The folder that the photos' paths start from."""
    photos: list[Photo]
    not_read: list[Path] = field(default_factory=list)
    """Videos, raw files, other pictures that edge-reid does not decode, and media that are only links."""


def clean_name(text: str) -> str:
    """The one spelling of a name, however its accents and spaces were typed."""
    if not isinstance(text, str):
        raise InputError(f"a name must be text, not {type(text).__name__}")
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"a name must have 1 to {MAX_NAME_LENGTH} characters, and this one has {len(name)}")
    return name


def individual_name(text: str) -> str:
    if (name := clean_name(text)).casefold() == "unknown":
        raise InputError(f"'{name}' marks unlabelled photos, and is not a name for an individual")
    return name


def clean_tag(text: str | None) -> str | None:
    """A species or a viewpoint. Case does not matter, and `unknown` states nothing."""
    tag = identity_from(text or "")
    return tag.lower() if tag and tag.lower() not in ("na", "nan") else None


def identity_from(label: str) -> str | None:
    """The individual that a folder or manifest label names. `unknown` marks unlabelled photos."""
    return None if label.strip().casefold() in ("", "unknown") else clean_name(label)
