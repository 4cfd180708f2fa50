"""Whole frames: the default detector, `other`, verdicts, and a watch that is left alone."""

import json
import logging
import subprocess
import sys

import numpy as np
import pytest

from edge_reid import Box, Detector, Embedder, Gallery, Identifier, enroll, identify, watch
from edge_reid.builtin import DETECTOR, INT8
from edge_reid.core.detection import Detection
from edge_reid.core.errors import ImageError
from edge_reid.gallery import calibrating, sightings, space, verdicts
from edge_reid.inference.backends import options_that_suit
from edge_reid.matching.kind import Kind
from edge_reid.matching.metric import unit
from edge_reid.media import resize
from edge_reid.store import log
from tests.helpers import LEFT, RIGHT, detections, save, scene, shot


def answers(rows):
    return [row.identity or row.status for row in rows]


def test_frames_get_boxes_and_crops_never_load_a_detector(gallery, passing, tmp_path, monkeypatch):
    save(tmp_path / "card/1.jpg", scene(2, 4))
    save(tmp_path / "card/2.jpg", scene())
    rows = identify(gallery, tmp_path / "card").sightings
    assert sorted(answers(rows)) == ["drawn-2", "drawn-4", "empty"] and rows[2].content == "blank"
    monkeypatch.setattr(Detector, "__init__", pytest.fail)
    assert identify(gallery, passing).sightings == identify(gallery, passing, detector="none").sightings


@pytest.mark.parametrize("is_found", [True, False])
def test_a_large_close_up_gets_the_answer_of_a_crop(gallery, tmp_path, monkeypatch, is_found):
    if not is_found:
        monkeypatch.setattr(Detector, "detect", lambda *_: [])
    folder = save(tmp_path / "known/drawn-2/1.jpg", resize(shot(2), (1200, 1600))).parents[1]
    assert identify(gallery, folder).sightings == identify(gallery, folder, detector="none").sightings
    assert enroll(gallery, folder).added == enroll(gallery, folder, detector="none").already_there == 1


def test_a_scene_that_stirs_meets_the_matcher_once_and_hides_no_close_up(reid, monkeypatch):
    asked, recognise = [], reid.recogniser.recognise
    monkeypatch.setattr(reid.recogniser, "recognise", lambda query: asked.append(query) or recognise(query))
    monkeypatch.setattr(Detector, "detect", lambda *_: [])
    for in_doubt in ("is_alike", "is_unlike"):
        monkeypatch.setattr(Kind, in_doubt, lambda *_: False)
    with reid.camera("north") as camera:
        for leaf in range(4):
            frame = scene().copy()
            frame[:16, 16 * leaf : 16 * leaf + 16] = 255
            camera.feed(frame)
        assert len(asked) == 1
        camera.feed(resize(shot(2), frame.shape[:2]))
        assert answers(camera.close()) == ["drawn-2"]


def test_enrolling_from_frames_takes_the_one_animal(tmp_path):
    save(tmp_path / "known/Raja/1.jpg", scene(2))
    save(tmp_path / "known/Raja/2.jpg", scene(2, 4))
    save(tmp_path / "known/Raja/3.jpg", scene())
    report = enroll(tmp_path / "g.db", tmp_path / "known")
    assert report.added == 1 and "found 2 animals" in report.errors[0] and "no animal" in report.errors[1]


def test_a_faint_box_counts_only_if_it_looks_like_the_gallerys_animals(reid, monkeypatch):
    faint = [Detection(region=Box(*box), content="animal", confidence=0.1) for box in (RIGHT, LEFT)]
    monkeypatch.setattr(Detector, "detect", lambda *_: faint)
    assert answers(reid.identify_frame(scene(2))) == ["drawn-2"] and reid.identify_frame(scene()) == []


def test_identify_frame(reid):
    found = sorted(reid.identify_frame(scene(2, 4), log=True, camera="north"), key=lambda each: each.box.x)
    assert answers(found) == ["drawn-2", "drawn-4"] and found[0].box.iou(Box(*LEFT)) > 0.5
    assert [each.camera for each in sightings.each(reid.gallery)] == ["north"] * 2
    assert reid.identify_frame(scene()) == []
    with pytest.raises(ImageError):
        reid.identify_frame(b"text")


def test_the_detector_takes_only_options_that_suit_its_file():
    assert (
        options_that_suit(DETECTOR, "torch", "cuda") == options_that_suit(DETECTOR, "tensorrt", None) == ("auto", None)
    )
    assert options_that_suit(DETECTOR, "onnxruntime", "cpu") == ("onnxruntime", "cpu")


def test_paths_on_standard_input_are_answered_one_by_one(gallery, tmp_path):
    paths = save(tmp_path / "a b.jpg", scene(2, 4)), tmp_path / "missing.jpg"
    command = [sys.executable, "-m", "edge_reid", "identify", gallery, "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for path, expected in zip(paths, ([("match", False), ("match", True)], [("error", True)]), strict=True):
            print(path, file=process.stdin, flush=True)
            rows = [json.loads(process.stdout.readline()) for _ in expected]
            assert [(row["status"], row["last"]) for row in rows] == expected


def test_a_person_and_a_stump_are_other_and_leave_no_pixels(gallery, tmp_path):
    for name in ("1.jpg", "2.jpg", "3.jpg"):
        save(tmp_path / "card" / name, scene(30 if name == "3.jpg" else None, seed=int(name[0])))
    file = detections(tmp_path / "d.json", {"1.jpg": [LEFT], "2.jpg": [LEFT], "3.jpg": [LEFT]})
    file.write_text(file.read_text().replace('"category": "1"', '"category": "2"', 1))
    rows = identify(gallery, tmp_path / "card", detections=file, log=True).sightings
    assert [(row.status == "other", row.content) for row in rows] == [
        (True, "human"),
        (True, "animal"),
        (False, "animal"),
    ]
    with Gallery(gallery) as opened:
        assert [each.has_crop for each in sightings.each(opened)] == [False, False, True]
        assert sightings.waiting(opened) == 1


def test_a_classified_species_is_used_only_if_the_file_spells_as_the_gallery_does(reid, tmp_path):
    for each in reid.gallery.individuals():
        reid.gallery.set_species(each.name, "tiger")
    save(tmp_path / "card/1.jpg", scene(30, 0))

    def is_other(left, right):
        file = detections(tmp_path / "d.json", {"1.jpg": [LEFT, RIGHT]}, {"1": "animal", "7": left, "8": right})
        for category in "78":
            file.write_text(file.read_text().replace('"category": "1"', f'"category": "{category}"', 1))
        return [row.status == "other" for row in identify(reid.gallery.path, tmp_path / "card", detections=file)]

    assert is_other("leopard", "Tiger") == [True, False]
    assert is_other("amur tiger", "panthera tigris") == is_other("felidae", "tiger") == [False, False]


def test_a_rare_kind_in_a_gallery_stops_the_embedding_from_calling_anything_other():
    rng = np.random.default_rng(0)
    common = unit(2 * rng.normal(size=64) + rng.normal(size=(300, 64)))
    rare, thing = unit(rng.normal(size=(2, 64)))
    assert Kind.fit(common, np.arange(300)).is_unlike(thing)
    assert not Kind.fit(common, np.arange(300)).is_unlike(common[0])
    assert not Kind.fit(np.vstack([common, rare]), np.arange(301)).is_unlike(thing)


def test_with_no_names_only_what_a_person_has_taught_is_other(tmp_path):
    Gallery.new(tmp_path / "g.db").close()
    for seed in (1, 2):
        save(tmp_path / f"{seed}/1.jpg", scene(3, seed=seed))
    file = detections(tmp_path / "d.json", {"1.jpg": [RIGHT, LEFT]})
    assert answers(identify(tmp_path / "g.db", tmp_path / "1", detections=file, log=True)) == ["new", "new"]
    with Gallery(tmp_path / "g.db") as opened:
        action = verdicts.reject(opened, sightings.find(opened)[:1], other=True)
        assert answers(identify(opened.path, tmp_path / "2", detections=file)) == ["other", "new"]
        verdicts.undo(opened, action, None)
        assert answers(identify(opened.path, tmp_path / "2", detections=file)) == ["new", "new"]


def test_what_was_taught_moves_to_another_model_while_its_file_is_there(tmp_path, other_model):
    file = detections(tmp_path / "boxes.json", {"1.jpg": [LEFT], "2.jpg": [LEFT]})
    frames = [save(tmp_path / f"card/{number}.jpg", scene(number)) for number in (1, 2)]
    Gallery.new(tmp_path / "g.db").close()
    identify(tmp_path / "g.db", tmp_path / "card", detections=file, log=True)
    embedder = Embedder(other_model)
    vectors = embedder.embed(frames, [Box(*LEFT)] * 2)
    with Gallery(tmp_path / "g.db") as opened:
        verdicts.reject(opened, sightings.find(opened), other=True)
        frames[1].unlink()
        space.reembed(opened, embedder)
        kept = [log.vector(opened.db, number) for number in (1, 2)]
    assert kept[0] @ vectors[0] > 0.99 and kept[1] is None


def test_identify_gives_a_persons_verdict(reid, tmp_path):
    photos = [save(tmp_path / f"card/{number}.jpg", shot(number)) for number in range(3)]
    identify(reid.gallery.path, tmp_path / "card", log=True)
    first, second, third = sightings.each(reid.gallery)
    verdicts.give_name(reid.gallery, [first], "Raja", reid.recogniser.embed_for_storing, enrol=[])
    verdicts.reject(reid.gallery, [second])
    verdicts.reject(reid.gallery, [third], other=True)
    expected = ["Raja", "uncertain", "other"]
    assert answers(identify(reid.gallery.path, tmp_path / "card", log=True)) == expected
    assert answers(reid.identify_many(photos)) == expected


def test_identify_withholds_the_name_of_the_group_that_a_person_took_a_photo_out_of(reid, tmp_path):
    for seed in (1, 2):
        save(tmp_path / f"card/{seed}.jpg", shot(1, seed))
    identify(reid.gallery.path, tmp_path / "card", log=True)
    first, second = sightings.each(reid.gallery)
    verdicts.give_name(reid.gallery, [first], "drawn-1", reid.recogniser.embed_for_storing, taken_out=[second])
    assert answers(identify(reid.gallery.path, tmp_path / "card")) == ["drawn-1", "uncertain"]


def test_watch_keeps_one_crop_of_a_burst_and_looks_once_at_what_has_not_changed(gallery, tmp_path, monkeypatch):
    looks, detect = [], Detector.detect
    monkeypatch.setattr(Detector, "detect", lambda *arguments: looks.append(1) or detect(*arguments))
    for second in range(3):
        save(tmp_path / f"card/{second}.jpg", scene(2), time=f"2024:05:01 03:00:0{second}")
    assert answers(watch(tmp_path / "card", gallery, settle=0.02, once=True)) == ["drawn-2"] * 3 and len(looks) == 1
    with Gallery(gallery) as opened:
        logged = sightings.find(opened)
    assert sum(each.has_crop for each in logged) == 1
    assert {(each.visit, each.start[-2:], each.end[-2:]) for each in logged} == {(logged[0].visit or "", "00", "02")}


def test_a_disk_budget_drops_the_crops_of_matches_first_and_says_so(gallery, tmp_path, caplog):
    for number in (30, 0, 1):
        save(tmp_path / f"card/{number}.jpg", shot(number))
    with caplog.at_level(logging.WARNING):
        list(watch(tmp_path / "card", gallery, settle=0.02, once=True, disk_budget=0.04))
    with Gallery(gallery) as opened:
        assert [each.has_crop for each in sightings.each(opened)] == [False, False, True]
    assert "disk budget" in caplog.text


def test_watch_stores_the_calibration_as_the_gallery_grows(gallery, tmp_path):
    save(tmp_path / "card/1.jpg", shot(0))
    rows = watch(tmp_path / "card", gallery, settle=0.02)
    next(rows)
    with Identifier(gallery) as reid:
        for number in range(20, 24):
            reid.enroll(f"late-{number}", [shot(number, seed) for seed in range(3)])
        assert calibrating.stored_calibration(reid.gallery) is None
        save(tmp_path / "card/2.jpg", shot(20))
        assert next(rows).identity == "late-20" and calibrating.stored_calibration(reid.gallery)
    rows.close()


def test_watch_carries_on_when_the_gallery_moves_to_a_new_model(gallery, embedder, tmp_path):
    own_space, other_model = embedder.info.embedding_space.encode(), tmp_path / "models/other.onnx"
    save(other_model, INT8.read_bytes().replace(own_space, own_space[::-1]))
    save(tmp_path / "card/1.jpg", shot(0))
    rows = watch(tmp_path / "card", gallery, settle=0.02)
    next(rows)
    with Gallery(gallery) as opened:
        space.reembed(opened, Embedder(other_model))
    save(tmp_path / "card/2.jpg", shot(1))
    assert next(rows).candidates[0].identity == "drawn-1"
    rows.close()
    save(tmp_path / "card/3.jpg", shot(2))
    assert len(list(watch(tmp_path / "card", gallery, settle=0.02, once=True))) == 1


def test_few_of_a_real_cards_frames_reach_the_review_of_tigers(data, tmp_path):
    enroll(tmp_path / "tigers.db", data / "atrw/gallery")
    rows = identify(tmp_path / "tigers.db", data / "caltech").sightings
    assert len({row.path for row in rows if row.status not in ("other", "empty")}) <= 2
