"""Galleries in which strangers easily get a name. The docs' table and a short test both run them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.random import Generator

from benchmarks.matcher.spoiling import POOR, Scenery
from edge_reid import Embedder, Identifier
from edge_reid.core.arrays import Pixels
from edge_reid.media import Picture

KINDS = (*POOR, "junk", "lone", "own site", "lopsided", "one photo each")
_ENROLLED, _PHOTOS_EACH = 11, 5


@dataclass
class Tally:
    strangers: int = 0
    named: int = 0
    patches: int = 0
    patches_named: int = 0


def _crops(folder: Path, most: int | None = None) -> list[Pixels]:
    return [Picture(path).crop() for path in sorted(folder.iterdir())[:most]]


def _cast(kind: str, animals: Path, others: Path, scenery: Scenery, count: int, rng: Generator) -> tuple:
    """The photos of each enrolled animal, the strangers, and patches of ground."""
    folders = list(rng.permutation(sorted((animals / "gallery").iterdir())))
    enrolled = [_crops(folder, _PHOTOS_EACH) for folder in folders[:_ENROLLED]]
    passing = folders[1:] if kind == "lone" else folders[_ENROLLED:]
    paths = [path for folder in passing for path in sorted((animals / "query" / folder.name).iterdir())]
    strangers = [Picture(path).crop() for path in rng.permutation(paths)[:count]]
    sites = rng.permutation(len(scenery.frames))
    patches = []
    if kind in POOR:
        enrolled[0] += [POOR[kind](crop, rng) for crop in _crops(folders[0])[-2:]]
        strangers = [POOR[kind](crop, rng) for crop in strangers]
    elif kind == "junk":
        enrolled[0].append(scenery.patch(rng, sites[0]))
        patches = [scenery.patch(rng, site) for site in [sites[0], None] * (count // 2)]
    elif kind == "lone":
        bystanders = rng.permutation(sorted((others / "gallery").iterdir()))[:_ENROLLED]
        enrolled = [_crops(folders[0], 8), *(_crops(folder, 4) for folder in bystanders)]
    elif kind == "own site":
        enrolled = [[scenery.around(crop, sites[own], rng) for crop in crops] for own, crops in enumerate(enrolled)]
        strangers = [scenery.around(crop, sites[place % _ENROLLED], rng) for place, crop in enumerate(strangers)]
        patches = [scenery.patch(rng, sites[place % _ENROLLED]) for place in range(count // 2)]
    else:
        enrolled = [crops[:1] for crops in enrolled]
        if kind == "lopsided":
            enrolled[0] = _crops(folders[0])
    return enrolled, strangers, patches


def tallies(data: Path, name: str, seeds: range, count: int, kinds: tuple = KINDS) -> Iterator[tuple[str, Tally]]:
    """For one set: in each kind of gallery, `count` strangers for each seed. Every query is a stranger."""
    embedder, scenery = Embedder(), Scenery(data / "camera-trap/frames")
    others = data / ("atrw" if name == "mpdd" else "mpdd")
    for kind in kinds:
        tally = Tally()
        for seed in seeds:
            rng = np.random.default_rng((seed, KINDS.index(kind)))
            enrolled, strangers, patches = _cast(kind, data / name, others, scenery, count, rng)
            with TemporaryDirectory() as folder, Identifier(Path(folder, "hard.db"), embedder) as reid:
                for number, crops in enumerate(enrolled):
                    reid.enroll(str(number), [crop for crop in crops if crop.std() > 2])
                tally.named += sum(result.status == "match" for result in reid.identify_many(strangers))
                tally.patches_named += sum(result.status == "match" for result in reid.identify_many(patches))
            tally.strangers += len(strangers)
            tally.patches += len(patches)
        yield kind, tally
