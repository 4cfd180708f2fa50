"""The demo command: the main job on drawn animals."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_reid.core.files import PathLike
from edge_reid.evaluation.corruptions import corrupt
from edge_reid.media.drawn import Animal
from edge_reid.pipeline.identifier import Identifier
from edge_reid.report.contact_sheet import Entry, write_contact_sheet

NAMES = ("Ash", "Birch", "Cedar", "Elm", "Fern", "Hazel", "Ivy", "Juniper", "Larch", "Maple")
PHOTOS_EACH = 4
_DAMAGE = (
    "gaussian_noise",
    "motion_blur",
    "fog",
    "contrast",
    "defocus_blur",
    "jpeg_compression",
    "brightness",
    "pixelate",
)
_SEVERITY = 2
_STRANGERS = 2


@dataclass(frozen=True)
class Demo:
    entries: list[Entry]
    contact_sheet: Path


def demo(
    out: PathLike = "edge-reid-demo",
    model: PathLike | None = None,
    *,
    backend: str = "auto",
    device: str | None = None,
    threads: int | None = None,
) -> Demo:
    """Enrol a drawn herd, identify a degraded shot of each animal and two strangers, and write a contact sheet."""
    rng = np.random.default_rng(0)
    herd = {name: Animal.drawn(number) for number, name in enumerate(NAMES)}
    photos = {name: [animal.shot(rng) for _ in range(PHOTOS_EACH)] for name, animal in herd.items()}
    queries = []
    for number, (name, animal) in enumerate(herd.items()):
        damage = _DAMAGE[number % len(_DAMAGE)]
        queries.append((f"{name}, with {damage.replace('_', ' ')}", corrupt(animal.shot(rng), damage, _SEVERITY, rng)))
    queries += [("A stranger", Animal.drawn(len(herd) + number).shot(rng)) for number in range(_STRANGERS)]

    with (
        tempfile.TemporaryDirectory() as folder,
        Identifier(Path(folder, "herd.db"), model, backend, threads, device) as reid,
    ):
        for name, shots in photos.items():
            reid.enroll(name, shots)
        results = [reid.identify(shot) for _, shot in queries]
    entries = [
        Entry(shot, truth, result, photos[result.candidates[0].identity][0])
        for (truth, shot), result in zip(queries, results, strict=True)
    ]
    sheet = Path(out, "contact-sheet.png")
    write_contact_sheet(entries, "edge-reid demo: these animals are synthetic, drawn by the program", sheet)
    return Demo(entries, sheet)
