import io
import sqlite3
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import PIL.Image
import pytest

from edge_reid import Box, Embedder, Gallery, Identifier, builtin, enroll
from edge_reid.core.errors import GalleryError, ImageError, InputError
from edge_reid.formats import read_photos
from edge_reid.gallery import space
from edge_reid.gallery.dump import export_crops
from edge_reid.media import resize
from tests.helpers import LEFT, RIGHT, cli, scene, shot

AWKWARD = ["007", "NA", "1e3", "=SUM(A1)", "<b>", "O'Neil; DROP TABLE photos", "ខ្លា", "老虎 一", "../up"]


def counts(path):
    with Gallery(path) as gallery:
        return {each.name: each.photos for each in gallery.individuals()}


def first(path, number):
    with Identifier(path) as reid:
        return reid.identify(shot(number)).candidates[0].identity


def test_corrections_hold_after_reopening_and_touch_only_what_was_named(gallery):
    with Gallery(gallery) as opened:
        opened.rename("drawn-0", "Raja")
        opened.merge("drawn-1", "drawn-2")
        opened.remove("drawn-3")
        opened.move_photo(opened.photos("drawn-4")[0].id[:8], "Rani")
        opened.remove_photo(opened.photos("drawn-5")[0].id)
    assert counts(gallery) == {
        "Raja": 4,
        "Rani": 1,
        "drawn-2": 8,
        "drawn-4": 3,
        "drawn-5": 3,
        "drawn-6": 4,
        "drawn-7": 4,
    }
    assert (first(gallery, 0), first(gallery, 1)) == ("Raja", "drawn-2") and first(gallery, 3) != "drawn-3"


@pytest.mark.parametrize(
    ("method", "arguments", "cause"),
    [
        ("rename", ("drawn-0", "drawn-1"), "merge the two"),
        ("rename", ("drawn-0", "unknown"), "not a name"),
        ("merge", ("drawn-0", "typo"), "no individual 'typo'"),
        ("merge", ("drawn-0", "drawn-0"), "into itself"),
        ("remove", ("drawn-%",), "no individual"),
        ("remove_photo", ("",), "several photos"),
    ],
)
def test_a_refused_correction_changes_nothing(method, arguments, cause, gallery):
    before = gallery.read_bytes()
    with Gallery(gallery) as opened, pytest.raises((GalleryError, InputError), match=cause):
        getattr(opened, method)(*arguments)
    assert gallery.read_bytes() == before


def test_names_stay_as_they_were_typed_through_a_gallery_and_its_export(tmp_path):
    with Identifier(tmp_path / "ខ្លា \udce9?#%.db") as reid:
        for number, name in enumerate(AWKWARD):
            reid.enroll(name, [shot(number)])
        assert [reid.identify(shot(number)).identity for number in range(len(AWKWARD))] == AWKWARD
        manifest = export_crops(reid.gallery.path, tmp_path / "out")
        reid.enroll("Zo\udceb", [shot(20)])
        assert reid.identify(shot(20)).identity == "Zo\udceb"
    assert "'=SUM(A1)" in manifest.read_text("utf-8")
    assert sorted(photo.identity for photo in read_photos(manifest).photos) == sorted(AWKWARD)
    assert enroll(tmp_path / "again.db", manifest).added == len(AWKWARD)


def test_spellings_of_one_name_are_one_individual(reid):
    for seed, name in enumerate(["Zoë", unicodedata.normalize("NFD", "Zoë"), "Zoë "]):
        reid.enroll(name, [shot(9, seed)])
    assert len(reid.gallery.photos("Zoë")) == 3 and len(reid.gallery) == 9


def test_a_photo_and_its_box_are_stored_once(reid):
    frame = scene(10, 11)
    assert [reid.enroll("A", [frame], [Box(*LEFT)]) for _ in range(2)] == [1, 0]
    with pytest.raises(GalleryError, match="already enrolled as 'A'"):
        reid.enroll("B", [shot(12), frame], [None, Box(*LEFT)])
    assert "B" not in reid.gallery
    assert reid.enroll("B", [frame], [Box(*RIGHT)]) == 1


@pytest.mark.parametrize("bad", [b"broken", np.zeros((64, 64, 3), np.uint8)], ids=["broken", "blank"])
def test_one_bad_image_enrols_none_of_its_call(reid, bad):
    with pytest.raises(ImageError):
        reid.enroll("A", [shot(10), bad])
    assert "A" not in reid.gallery


def test_a_crop_keeps_its_aspect_at_512_pixels(reid):
    reid.enroll("A", resize(shot(10), (900, 2400)))
    assert PIL.Image.open(io.BytesIO(reid.gallery.crop(reid.gallery.photos("A")[0].id))).size == (512, 192)


def test_another_model_is_refused_with_the_command_that_works(gallery, other_model):
    with pytest.raises(GalleryError, match="edge-reid gallery reembed") as refusal:
        Identifier(gallery, other_model)
    assert cli(*str(refusal.value).split(": edge-reid ")[1].split()).returncode == 0
    with Identifier(gallery, other_model) as reid:
        assert reid.identify(shot(2)).candidates[0].identity == "drawn-2"
    with pytest.raises(GalleryError, match=other_model.name):
        Identifier(gallery)


def test_any_export_of_a_model_opens_its_gallery(gallery):
    with Identifier(gallery, builtin.MASTER) as reid:
        assert reid.identify(shot(2)).identity == "drawn-2"


def test_a_new_builtin_model_embeds_its_galleries_again(gallery, other_model, monkeypatch):
    monkeypatch.setattr(builtin, "INT8", other_model)
    before = counts(gallery)
    assert first(gallery, 2) == "drawn-2" and counts(gallery) == before
    with Gallery(gallery) as opened:
        assert opened.db.meta()["embedding_dim"] == 64


def test_an_open_identifier_notices_that_its_gallery_has_moved_to_another_model(reid, other_model):
    with Gallery(reid.gallery.path) as other:
        space.reembed(other, Embedder(other_model))
    for use in (lambda: reid.identify(shot(0)), lambda: reid.enroll("A", shot(10))):
        with pytest.raises(GalleryError, match="was made with"):
            use()


def test_a_reader_sees_another_process_change_the_gallery(reid):
    assert reid.identify(shot(0)).identity == "drawn-0"
    cli("gallery", "rename", reid.gallery.path, "drawn-0", "Raja")
    assert reid.identify(shot(0)).identity == "Raja"


def test_threads_share_an_identifier(reid):
    def work(number):
        reid.enroll(f"late-{number}", [shot(20 + number, seed) for seed in range(2)])
        return reid.identify(shot(20 + number, 1)).identity

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(12))) == [f"late-{number}" for number in range(12)]


def test_files_that_are_not_galleries_of_this_release_are_left_alone(gallery, tmp_path):
    with closing(sqlite3.connect(gallery)) as newer, closing(sqlite3.connect(tmp_path / "foreign.db")) as foreign:
        newer.execute("PRAGMA user_version = 3")
        foreign.execute("CREATE TABLE notes (text)")
    (tmp_path / "notes.txt").write_text("my field notes")
    (tmp_path / "cut.db").write_bytes(gallery.read_bytes()[:40_000])
    for name, cause in (
        ("herd.db", "upgrade"),
        ("foreign.db", "not an edge"),
        ("notes.txt", "not an edge"),
        ("cut.db", "malformed"),
    ):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(GalleryError, match=cause):
            Identifier(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before
