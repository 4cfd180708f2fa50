import shutil

import pytest

from edge_reid import Gallery, Identifier, identify
from edge_reid.core.errors import GalleryError
from edge_reid.gallery import sightings, verdicts
from edge_reid.gallery.sync import Merged, merge_from
from tests.gallery.made import add, embed, make, see
from tests.helpers import shot


def contents(path):
    with Gallery(path) as gallery:
        sql = "SELECT content_hash, name FROM photos JOIN individuals ON individuals.id = individual"
        return {row["content_hash"]: row["name"] for row in gallery.db.rows(sql)}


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


def test_one_name_for_two_species_is_refused_until_they_agree(tmp_path):
    ours, theirs = make(tmp_path / "1.db", F1="a"), make(tmp_path / "2.db", F1="b")
    for path, species in ((ours, "tiger"), (theirs, "zebra")):
        with Gallery(path) as gallery:
            gallery.set_species("F1", species)
    with pytest.raises(GalleryError, match="'F1' would be of two species, tiger and zebra"):
        merge_from(ours, theirs, same_name="merge")
    assert contents(ours) == {"a": "F1"}
    with Gallery(ours) as gallery:
        gallery.set_species("F1", "zebra")
    merge_from(ours, theirs, same_name="merge")
    assert contents(ours) == {"a": "F1", "b": "F1"}


def test_what_both_enrolled_stays_removed_moved_or_renamed(tmp_path):
    ours = make(tmp_path / "1.db", A="ab", B="cd", C="e")
    theirs = make(tmp_path / "2.db", A="ab", B="cd", C="e")
    with Gallery(ours) as gallery:
        gallery.remove_photo(gallery.photos("A")[0].id)
        gallery.move_photo(gallery.photos("B")[0].id, "A")
        gallery.remove("C")
        gallery.rename("B", "Rani")
    for direction in ((ours, theirs), (theirs, ours)):
        merge_from(*direction)
        assert contents(direction[0]) == {"b": "A", "c": "A", "d": "Rani"}


def test_a_disputed_photo_is_settled_by_moving_it_as_the_refusal_says(tmp_path):
    ours, theirs = make(tmp_path / "1.db", Raja="ab"), make(tmp_path / "2.db", Rani="a")
    with pytest.raises(GalleryError, match="move or remove it") as refusal:
        merge_from(ours, theirs)
    with Gallery(ours) as gallery:
        gallery.remove_photo(str(refusal.value).split("photo ")[1].split()[0])
    merge_from(ours, theirs)
    assert contents(ours) == {"b": "Raja"}


def test_a_correction_outranks_what_it_corrected_on_a_device_whose_clock_was_reset(pair, monkeypatch):
    monkeypatch.setattr("time.time_ns", lambda: 0)
    with Gallery(pair[1]) as field:
        field.rename("A", "Raja")
        field.remove("B")
    merge_from(*pair)
    assert set(contents(pair[0]).values()) == {"Raja", "C", "D"}


def test_an_undo_survives_a_merge_with_an_older_copy_in_both_directions(pair):
    with Gallery(pair[0]) as base:
        action = verdicts.give_name(base, [see(base, "s")], "Nova", embed)
        shutil.copy(*pair)
        verdicts.undo(base, action, embed)
    for direction in (pair, pair[::-1]):
        merge_from(*direction)
        with Gallery(direction[0]) as gallery:
            assert "Nova" not in gallery and sightings.waiting(gallery) == 1


def test_of_two_verdicts_the_later_holds_with_its_photo(pair):
    with Gallery(pair[0]) as base, Gallery(pair[1]) as field:
        verdicts.give_name(base, [see(base, "s"), see(base, "t")], "A", embed)
        verdicts.give_name(field, [see(field, "s")], "B", embed)
        verdicts.reject(field, [see(field, "t")])
    for direction in (pair, pair[::-1]):
        merge_from(*direction)
        assert (contents(direction[0])["s"], "t" in contents(direction[0])) == ("B", False)
        with Gallery(direction[0]) as gallery:
            assert [(each.identity, each.verdict) for each in sightings.each(gallery)] == [
                ("B", "named"),
                (None, "rejected"),
            ]
