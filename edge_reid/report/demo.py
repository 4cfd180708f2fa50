"""The demo command: the main job, from whole frames, on drawn animals."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from edge_reid.core.arrays import Pixels
from edge_reid.core.files import PathLike, staged
from edge_reid.core.sighting import Sighting
from edge_reid.gallery.catalogue import Gallery
from edge_reid.media import Picture
from edge_reid.media.crop import to_jpeg
from edge_reid.media.drawn import Animal, landscape
from edge_reid.pipeline.enroll import enroll
from edge_reid.pipeline.identify import identify
from edge_reid.report.contact_sheet import Entry, write_contact_sheet

NAMES = ("Ash", "Birch", "Cedar", "Elm", "Fern", "Hazel", "Ivy", "Juniper")
PHOTOS_EACH = 4
_STRANGER, _ANOTHER_STRANGER = 9, 10
# The animals of each frame of the card, from left to right, and whether it is dusk.
_CARD = (
    ((0,), False),
    ((1,), True),
    ((), False),
    ((2, 3), False),
    ((4,), True),
    ((_STRANGER,), False),
    ((5,), False),
    ((6,), True),
    ((_STRANGER,), False),
    ((7,), False),
    ((_ANOTHER_STRANGER,), False),
)


@dataclass(frozen=True)
class Demo:
    entries: list[Entry]
    contact_sheet: Path
    gallery: Path
    """Its log holds the card's sightings, and the strangers wait for review."""


def demo(
    out: PathLike = "edge-reid-demo",
    model: PathLike | None = None,
    *,
    backend: str = "auto",
    device: str | None = None,
    threads: int | None = None,
) -> Demo:
    """Draw a camera trap's frames, enrol a herd from some, name the animals in the rest, and write a contact sheet.

    Args:
        out: The folder for the frames, the gallery and the contact sheet. A second run keeps your verdicts.
        model: A model file or a training run's folder. None is the built-in model.
        backend: auto, onnxruntime, openvino, tensorrt or torch.
        device: cpu, cuda, gpu or npu. None is the best that the back end has.
        threads: CPU threads. None is every core.

    Example:
        print(edge_reid.demo().contact_sheet)
    """
    rng = np.random.default_rng(0)
    known, card, gallery, sheet = (Path(out, name) for name in ("known", "card", "herd.db", "contact-sheet.png"))
    for number, name in enumerate(NAMES):
        for photo in range(PHOTOS_EACH):
            _save(known / name / f"{photo + 1}.jpg", _frame((number,), rng))
    truths = {}
    for number, (animals, is_dusk) in enumerate(_CARD, 1):
        path, frame = card / f"IMG_{number:04d}.jpg", _frame(animals, rng)
        _save(path, _at_dusk(frame, rng) if is_dusk else frame)
        names = [NAMES[animal] if animal < len(NAMES) else "A stranger" for animal in animals]
        truths[str(path)] = [name + (", at dusk" if is_dusk else "") for name in names or ["Nothing"]]

    enroll(gallery, known, model, backend=backend, device=device, threads=threads)
    rows = identify(gallery, card, model, log=True, backend=backend, device=device, threads=threads)
    with Gallery(gallery) as opened:
        entries = [Entry(row, _truth(row, truths[row.path]), _photo(opened, row)) for row in rows if row.path in truths]
    write_contact_sheet(entries, "edge-reid demo: these animals are synthetic, drawn by the program", sheet)
    return Demo(entries, sheet, gallery)


def _frame(animals: tuple[int, ...], rng: Generator) -> Pixels:
    """Of two animals, one stands in each half."""
    frame = landscape(rng)
    for place, number in enumerate(animals):
        left_px = rng.integers(40, 720) if len(animals) == 1 else 512 * place + rng.integers(40, 200)
        frame = Animal.drawn(number).standing_in(frame, int(left_px), int(rng.integers(150, 520)), rng)
    return frame


def _at_dusk(frame: Pixels, rng: Generator) -> Pixels:
    return np.asarray((0.55 * frame + rng.normal(0, 6, frame.shape)).clip(0, 255), np.uint8)


def _save(path: Path, frame: Pixels) -> None:
    with staged(path) as draft:
        draft.write_bytes(to_jpeg(frame))


def _truth(row: Sighting, left_to_right: list[str]) -> str:
    is_on_the_right = row.box is not None and row.box.x + row.box.w / 2 > 0.5
    return left_to_right[-1 if is_on_the_right else 0]


def _photo(gallery: Gallery, row: Sighting) -> Pixels | None:
    photos = gallery.photos(row.candidates[0].identity) if row.candidates else []
    return Picture(gallery.crop(photos[0].id)).crop() if photos else None
