"""The short form of the docs' table of hard galleries, and of the other promises about names, on real photos."""

import pytest

from benchmarks.hard_galleries import KINDS, tallies
from edge_reid import Identifier, enroll, evaluate
from edge_reid.gallery.check import check

SETS = ("mpdd", "atrw", "opencows", "zebras")


@pytest.mark.parametrize("kind", KINDS)
def test_few_strangers_and_no_ground_get_a_name(kind, data):
    sets = SETS[KINDS.index(kind) % 2 :: 2]  # each kind on two of them, to keep it short
    found = [tally for name in sets for _, tally in tallies(data, name, range(4), 50, (kind,))]
    # Of 200 in each set. Among a few dozen, INT8's rounding of one crop would decide it.
    assert all(each.named <= 0.02 * each.strangers for each in found)
    assert not any(each.patches_named for each in found)


def test_zebras_are_told_apart_by_their_markings(data):
    report = evaluate(data / "zebras/gallery", data / "zebras/query", open_set=True, trials=2)
    answers = report.open_set["clean"].mean
    assert report.clean.rank1 < 70 and answers.named >= 80 and answers.strangers_named <= 2


def test_check_finds_the_seals_that_are_under_two_names(data, tmp_path):
    enroll(tmp_path / "seals.db", data / "seals/gallery")
    pairs = [(each.identity, each.other) for each in check(tmp_path / "seals.db").duplicates]
    assert {("091", "125"), ("331", "333")} <= set(pairs) and len(pairs) <= 16  # of 4,560 pairs


@pytest.mark.parametrize("others", ["mpdd", "atrw"])
def test_a_lone_zebra_does_not_name_strangers_by_the_stripes_that_all_zebras_have(others, data, tmp_path):
    lone, *strangers = sorted((data / "zebras/gallery").iterdir())
    with Identifier(tmp_path / "lone.db") as reid:
        for animal in [lone, *sorted((data / others / "train").iterdir())[:11]]:
            reid.enroll(animal.name, sorted(animal.iterdir())[:5])
        results = reid.identify_many([photo for animal in strangers for photo in sorted(animal.iterdir())[-2:]])
    assert sum(each.status == "match" for each in results) <= 0.02 * len(results)
