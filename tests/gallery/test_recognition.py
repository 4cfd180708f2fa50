"""What the answers promise, through the public calls."""

from datetime import datetime

import numpy as np
import pytest

from edge_reid import Box, Gallery, Identifier, Result, enroll, identify
from edge_reid.core.detection import Detection
from edge_reid.core.errors import GalleryError, ImageError, InputError
from edge_reid.formats.frame import to_frames
from edge_reid.gallery import sightings
from edge_reid.gallery.dump import export_crops
from edge_reid.gallery.reconsidering import LogReader
from edge_reid.media import Picture
from edge_reid.pipeline.answers import decide_bursts, findings_of
from edge_reid.pipeline.examine import Examiner
from edge_reid.pipeline.finder import Finder
from edge_reid.pipeline.finding import log_findings
from tests.helpers import LEFT, RIGHT, cli, detections, save, scene, shot


def test_a_mistyped_path_is_an_error_and_makes_neither_file_nor_folder(tmp_path, embedder):
    path = tmp_path / "data/resrve.db"
    with Identifier(path, embedder) as reid:
        with pytest.raises(GalleryError, match="does not exist"):
            reid.identify(shot(0))
        with pytest.raises(ImageError):
            reid.enroll("Raja", b"broken")
        assert len(reid.gallery) == 0 and not path.parent.exists()
        reid.enroll("Raja", shot(0))
        assert path.exists() and reid.identify(shot(0)).identity == "Raja"
    with pytest.raises(GalleryError, match="does not exist"):
        Identifier(tmp_path / "other.db", embedder, create=False)


def test_an_enrolment_that_stores_nothing_makes_no_file(tmp_path):
    save(tmp_path / "known/Raja/1.jpg", b"broken")
    assert enroll(tmp_path / "g.db", tmp_path / "known").errors and not (tmp_path / "g.db").exists()


def test_gallery_new_makes_a_file_once_which_a_waiting_identifier_finds(tmp_path, embedder):
    with Identifier(tmp_path / "g.db", embedder) as reid:
        assert [cli("gallery", "new", tmp_path / "g.db").returncode for _ in range(2)] == [0, 2]
        before = (tmp_path / "g.db").read_bytes()
        assert reid.identify(shot(0)) == Result("new") and (tmp_path / "g.db").read_bytes() == before


def test_a_species_that_the_gallery_spells_otherwise_is_never_new(reid, tmp_path):
    reid.gallery.set_species("drawn-0", "tiger")
    assert reid.identify(shot(0), species="Panthera tigris").status == "uncertain"
    for each in reid.gallery.individuals():
        reid.gallery.set_species(each.name, "tiger")
    with pytest.raises(InputError, match="'panthera tigris', only 'tiger'"):
        reid.identify(shot(0), species="Panthera tigris")
    save(tmp_path / "0.jpg", shot(0))
    save(tmp_path / "1.jpg", shot(1))
    (tmp_path / "m.csv").write_text("path,species\n0.jpg,Panthera tigris\n1.jpg,Tiger\n")
    rows = list(identify(reid.gallery.path, tmp_path / "m.csv", log=True))
    assert [row.status for row in rows] == ["error", "match"] and "only 'tiger'" in rows[0].error
    assert sightings.count(reid.gallery) == 1


def test_only_a_match_is_given_without_verifying_the_whole_file_and_nothing_is_stored(reid, tmp_path, monkeypatch):
    def verify(picture):
        raise ImageError("the file is damaged")

    monkeypatch.setattr(Picture, "verify_whole", verify)
    known, stranger = save(tmp_path / "card/0.jpg", shot(0)), save(tmp_path / "card/1.jpg", shot(31))
    assert reid.identify(known).identity == "drawn-0"
    for use in (lambda: reid.identify(stranger), lambda: reid.enroll("Raja", known)):
        with pytest.raises(ImageError, match=r"\.jpg: the file is damaged"):
            use()
    assert [row.status for row in identify(reid.gallery.path, tmp_path / "card")] == ["match", "error"]
    assert [row.status for row in identify(reid.gallery.path, tmp_path / "card", log=True)] == ["error", "error"]
    assert sightings.count(reid.gallery) == 0


def test_the_time_and_fields_that_the_source_gave_reach_the_log(reid, tmp_path):
    path = save(tmp_path / "0.jpg", shot(0), time="2001:01:01 00:00:00")
    stated = Detection(path, time=datetime.fromisoformat("2022-09-01T20:43:09+02:00"), fields={"bait": "none"})
    (burst,) = decide_bursts(
        reid.recogniser, Examiner(reid.recogniser, Finder(), to_store=True).examine(to_frames([stated])), 5
    )
    log_findings(reid.recogniser, findings_of(burst))
    (logged,) = sightings.each(reid.gallery)
    assert (logged.time, logged.fields) == ("2022-09-01T20:43:09+02:00", {"bait": "none"})


def test_an_answer_that_was_held_back_stays_so_with_its_reason_as_the_gallery_grows(reid, tmp_path):
    save(tmp_path / "card/twins.jpg", scene(0, 0))
    boxes = detections(tmp_path / "d.json", {"twins.jpg": [LEFT, RIGHT]})
    rows = list(identify(reid.gallery.path, tmp_path / "card", detections=boxes, log=True))
    logged = list(sightings.each(reid.gallery, sightings.WAITING))
    assert [each.box for each in logged] == [Box(*np.round(box, 4)) for box in (LEFT, RIGHT)]
    given = [Result(row.status, row.confidence, row.candidates, row.reason) for row in rows]
    assert [LogReader(reid.recogniser).reconsider(each) for each in logged] == given and "another animal" in given[
        0
    ].reason
    reid.enroll("Late", [shot(20)])
    assert [LogReader(reid.recogniser).reconsider(each).reason for each in logged] == [given[0].reason] * 2


def test_own_fields_are_shown_and_exported(reid, tmp_path):
    reid.enroll("Raja", [shot(20)], fields={"ear_tag": "007"})
    cli("gallery", "field", reid.gallery.path, "Raja", "sex", "m")
    shown = cli("gallery", "show", reid.gallery.path, "Raja").stdout.splitlines()
    assert shown[:2] == ["ear_tag: 007", "sex: m"] and shown[2].endswith("ear_tag") and shown[3].endswith("007")
    header, raja, *_ = export_crops(reid.gallery.path, tmp_path / "out").read_text().splitlines()
    assert header.endswith("source,ear_tag,sex") and raja.endswith(",007,m")


def test_a_read_only_gallery_is_searched_and_says_why_it_cannot_be_changed(gallery, embedder):
    gallery.chmod(0o444)
    with Identifier(gallery, embedder) as reid, Gallery(gallery) as opened:
        assert reid.identify(shot(0)).identity == "drawn-0"
        with pytest.raises(GalleryError, match="read-only"):
            opened.remove("drawn-0")
