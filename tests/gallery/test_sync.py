import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_reid import Gallery, Identifier, identify
from edge_reid.core.errors import GalleryError
from edge_reid.gallery.sync import Merged, merge_from
from edge_reid.store.records import Shot
from tests.helpers import shot


def add(gallery, name, key):
    gallery.add(name, Shot(key, "whole", b"jpeg"), np.ones(4))


def contents(path):
    with Gallery(path) as gallery:
        sql = "SELECT content_hash, name FROM photos JOIN individuals ON individuals.id = individual"
        return {row["content_hash"]: row["name"] for row in gallery.db.rows(sql)}


def make(path, **photos):
    with Gallery(path, create=True) as gallery:
        for name, keys in photos.items():
            for key in keys:
                add(gallery, name, key)
    return path


@pytest.fixture
def pair(tmp_path):
    base = make(tmp_path / "base.db", A="ab", B="cd", C="ef", D="gh")
    return base, shutil.copy(base, tmp_path / "field.db")


def test_each_devices_corrections_reach_the_other(pair):
    with Gallery(pair[0]) as base, Gallery(pair[1]) as field:
        for name, new_name in (("A", "swap"), ("B", "A"), ("swap", "B")):
            field.rename(name, new_name)
        field.merge("C", "D")
        add(field, "E", "i")
        add(base, "C", "j")
        base.remove_photo(base.photos("A")[0].id)
    untouched = pair[1].read_bytes()
    merge_from(*pair)
    assert pair[1].read_bytes() == untouched
    merge_from(*pair[::-1])
    assert contents(pair[0]) == contents(pair[1]) == dict(zip("bcdefghij", "BAADDDDED", strict=True))
    assert merge_from(*pair) == merge_from(*pair[::-1]) == Merged()


def test_a_removal_does_not_take_a_photo_that_the_other_device_added(pair):
    with Gallery(pair[0]) as base, Gallery(pair[1]) as field:
        base.remove("A")
        add(field, "A", "z")
    for direction in (pair, pair[::-1]):
        merge_from(*direction)
        assert [key for key, name in contents(direction[0]).items() if name == "A"] == ["z"]


@pytest.mark.parametrize(("choice", "name"), [("merge", "Raja"), ("keep-both", "Raja (2)")])
def test_two_individuals_with_one_name_are_a_conflict(choice, name, tmp_path):
    ours, theirs = make(tmp_path / "1.db", Raja="a"), make(tmp_path / "2.db", Raja="b", Rani="c")
    with pytest.raises(GalleryError, match="its own 'Raja'"):
        merge_from(ours, theirs)
    assert contents(ours) == {"a": "Raja"}
    merge_from(ours, theirs, same_name=choice)
    assert merge_from(ours, theirs) == Merged()
    assert contents(ours) == {"a": "Raja", "b": name, "c": "Rani"}


def test_a_shared_photo_joins_one_name_and_is_a_conflict_between_two(tmp_path):
    ours = make(tmp_path / "1.db", Raja="ab")
    assert merge_from(ours, make(tmp_path / "2.db", Raja="bc")) == Merged(photos_added=1)
    with pytest.raises(GalleryError, match="'Raja' here and 'Rani' there"):
        merge_from(ours, make(tmp_path / "3.db", Rani="a"))


def test_photos_and_sightings_arrive_from_a_gallery_of_another_model(gallery, other_model, passing, tmp_path):
    with Identifier(tmp_path / "other.db", other_model) as other:
        other.enroll("Late", [shot(12, seed) for seed in range(3)])
    identify(tmp_path / "other.db", passing, other_model, log=True)
    assert merge_from(gallery, tmp_path / "other.db") == Merged(1, 3, 10)
    assert merge_from(gallery, tmp_path / "other.db") == Merged()
    with Identifier(gallery) as reid:
        assert reid.identify(shot(12)).candidates[0].identity == "Late"


EDITS = st.lists(
    st.tuples(st.sampled_from(["add", "rename", "merge", "remove", "move", "drop", "sync"]), *[st.integers(0, 5)] * 3),
    max_size=12,
)


@settings(max_examples=120)
@given(EDITS)
def test_after_any_edits_the_two_agree_and_only_removed_photos_are_gone(tmp_path_factory, edits):
    folder = tmp_path_factory.mktemp("sync")
    paths = make(folder / "0.db", A="ab", B="cd", C="ef"), shutil.copy(folder / "0.db", folder / "1.db")
    alive = set("abcdef")
    for step, (edit, side, one, other) in enumerate(edits):
        path = paths[side % 2]
        before = contents(path).keys()
        with Gallery(path) as gallery:
            names = [each.name for each in gallery.individuals() if each.photos]
            name, second = (names[each % len(names)] if names else "A" for each in (one, other))
            if edit == "add" or not names:
                add(gallery, name if other % 2 else f"new-{step}", f"key-{step}")
                alive.add(f"key-{step}")
            elif edit == "sync":
                merge_from(path, paths[1 - side % 2])
            elif edit == "rename":
                gallery.rename(name, f"renamed-{step}")
            elif edit == "merge" and name != second:
                gallery.merge(name, second)
            elif edit == "move":
                gallery.move_photo(gallery.photos(name)[0].id, second)
            elif edit in ("remove", "drop"):
                gallery.remove(name) if edit == "remove" else gallery.remove_photo(gallery.photos(name)[0].id)
                alive -= before - contents(path).keys()
    for direction in (paths, paths[::-1]):
        merge_from(*direction)
    assert contents(paths[0]) == contents(paths[1]) and contents(paths[0]).keys() == alive
    assert merge_from(*paths) == Merged()
