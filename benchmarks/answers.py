"""Measure the built-in model's answers through the public API, and write the tables of docs/decision.md.

    python -m benchmarks.answers [TABLE ...]

It takes about 40 minutes on two cores. A killed run goes on where it stopped. Delete runs/accuracy to measure again.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import darkness, hard_galleries, new_poses
from benchmarks.hotspotter import HotSpotter
from benchmarks.matcher.spoiling import corrupted
from benchmarks.results import DATA, Figures, kept
from benchmarks.tables import write_table
from edge_reid import Identifier, enroll, evaluate
from edge_reid.core.arrays import Pixels
from edge_reid.formats import read_photos
from edge_reid.media import Picture

Rows = Iterator[list[str]]
"""The header, and then the rows."""

SETS = {"mpdd": "Dogs", "atrw": "Tigers", "opencows": "Cattle", "zebras": "Zebras"}
RANKED_SETS = SETS | {"seals": "Seals"}  # some seals are under two names, so they have no true strangers
CORRUPTED_DRAWS, HARD_SEEDS, HARD_STRANGERS = 3, range(4), 50


def _photos(name: str, split: str) -> tuple[list[Pixels], list[str]]:
    photos = read_photos(DATA / name / split).photos
    return [Picture(photo.path).crop() for photo in photos], [str(photo.identity) for photo in photos]


def _rank1(name: str, first_names: Callable[[list[Pixels]], list[str | None]], draws: int) -> Figures:
    crops, truths = _photos(name, "query")
    views = [crops]
    for draw in range(draws):
        views.append([corrupted(crop, np.random.default_rng((0, 0, draw, place))) for place, crop in enumerate(crops)])
    clean, *others = (100 * float(np.mean(np.array(first_names(view)) == truths)) for view in views)
    return {"queries": len(crops), "clean": clean, "corrupted": float(np.mean(others))}


def our_rank1(name: str) -> Figures:
    with TemporaryDirectory() as folder:
        enroll(path := Path(folder, "all.db"), DATA / name / "gallery")
        with Identifier(path) as reid:

            def first_names(crops: list[Pixels]) -> list[str | None]:
                return [each.candidates[0].identity if each.candidates else None for each in reid.identify_many(crops)]

            return _rank1(name, first_names, CORRUPTED_DRAWS)


def hotspotters_rank1(name: str) -> Figures:
    baseline = HotSpotter(*_photos(name, "gallery"))
    return _rank1(name, lambda crops: [baseline.name(crop) for crop in crops], draws=1)


def rank1() -> Rows:
    def with_error(found: Figures, condition: str) -> str:
        share = found[condition]
        return f"{share:.1f} ± {np.sqrt(share * (100 - share) / found['queries']):.1f}"

    yield ["Set", "Clean", "HotSpotter's method", "Corrupted", "HotSpotter's method"]
    for name, label in RANKED_SETS.items():
        ours = kept(f"rank1.{name}", lambda name=name: our_rank1(name))
        theirs = kept(f"hotspotter.{name}", lambda name=name: hotspotters_rank1(name))
        yield [label, *(with_error(each, condition) for condition in ("clean", "corrupted") for each in (ours, theirs))]


def halves(name: str, rate: float) -> Figures:
    def measure() -> Figures:
        corrupt = "seen" if rate == 0.01 else None
        folder = DATA / name
        settings = {"corrupt": corrupt, "trials": 10 if rate == 0.01 else 5, "false_match_rate": rate}
        report = evaluate(folder / "gallery", folder / "query", open_set=True, **settings)
        return asdict(report)["open_set"]

    return kept(f"halves.{name}.{rate}", measure)


def _spread(found: Figures, figure: str) -> str:
    return f"{found['mean'][figure]:.1f} ± {found['spread'][figure]:.1f}"


def open_set() -> Rows:
    figures = "named", "strangers_named", "precision", "known_called_new", "calibration_error", "geometric_mean"
    yield ["Queries", "Known named", "Strangers named", "Matches right", "Known called new", "Calibration", "Balanced"]
    for name, label in SETS.items():
        for condition, found in halves(name, 0.01).items():
            yield [f"{label}, {condition}", *(_spread(found, figure) for figure in figures)]


def rates() -> Rows:
    yield ["Setting", *SETS.values()]
    for rate in (0.002, 0.01, 0.05):
        means = (halves(name, rate)["clean"]["mean"] for name in SETS)
        yield [f"{rate:.1%}", *(f"{each['strangers_named']:.1f} / {each['named']:.0f}" for each in means)]


def hard() -> Rows:
    def measure(name: str) -> Figures:
        return {kind: asdict(each) for kind, each in hard_galleries.tallies(DATA, name, HARD_SEEDS, HARD_STRANGERS)}

    found = [kept(f"hard.{name}", lambda name=name: measure(name)) for name in SETS]
    yield ["Gallery", *SETS.values()]
    for kind in hard_galleries.KINDS:
        yield [kind.capitalize(), *(f"{each[kind]['named']} of {each[kind]['strangers']}" for each in found)]
    totals = ([sum(tally[key] for tally in each.values()) for key in ("patches_named", "patches")] for each in found)
    yield ["Patches of ground", *(f"{named} of {asked}" for named, asked in totals)]


def _on_made_sets(made_sets: list[tuple[str, str, Callable[[Path, Path], None]]]) -> Rows:
    """Each is a label, a set's name, and what makes another set from that one."""

    def measure(name: str, make: Callable[[Path, Path], None]) -> Figures:
        with TemporaryDirectory() as temporary:
            make(DATA / name, folder := Path(temporary))
            return asdict(evaluate(folder / "gallery", folder / "query", open_set=True, trials=10))["open_set"]["clean"]

    yield ["Queries", "Known named", "Strangers named", "Known called new"]
    for label, name, make in made_sets:
        found = kept(f"{make.__name__}.{name}", lambda name=name, make=make: measure(name, make))
        yield [label, *(_spread(found, figure) for figure in ("named", "strangers_named", "known_called_new"))]


def poses() -> Rows:
    splits = [(f"{label}, in new poses", name, new_poses.split_by_pose) for name, label in SETS.items()]
    return _on_made_sets([*splits, ("Cattle, turned", "opencows", new_poses.turn_queries)])


def dark() -> Rows:
    kinds = {"dark": darkness.darken_queries, "dark, and so is the gallery": darkness.darken_all}
    return _on_made_sets([(f"{SETS[name]}, {kind}", name, make) for kind, make in kinds.items() for name in SETS])


TABLES = {"rank1": rank1, "open-set": open_set, "poses": poses, "dark": dark, "hard": hard, "rates": rates}

if __name__ == "__main__":
    for wanted in sys.argv[1:] or TABLES:
        header, *rows = TABLES[wanted]()
        write_table("decision.md", wanted, header, rows)
