"""What goes into a gallery, and what comes out."""

from dataclasses import asdict, astuple, dataclass

from edge_reid.media import Box

STORED_SIDE_PX = 512


def box_key(box: Box) -> str:
    """Four decimals, as MegaDetector writes them, so that one box has one spelling."""
    return " ".join(f"{value + 0.0:.4f}" for value in astuple(box))


@dataclass(frozen=True)
class Shot:
    """One animal in one picture. The content hash and the box are its key."""

    content_hash: str
    box: str
    jpeg: bytes
    source: str | None = None
    viewpoint: str | None = None
    camera: str | None = None
    taken_at: str | None = None

    def columns(self) -> dict[str, object]:
        return {name: value for name, value in asdict(self).items() if name != "jpeg"}


@dataclass(frozen=True)
class Individual:
    id: str
    name: str
    species: str | None
    photos: int
    sightings: int


@dataclass(frozen=True)
class StoredPhoto:
    id: str
    source: str | None
    viewpoint: str | None
    camera: str | None
    taken_at: str | None
