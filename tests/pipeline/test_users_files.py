"""What a manifest, a package or a detections file states, from the command's input to its rows."""

import csv
import json
import os

import pytest

from edge_reid import Box, enroll, identify
from edge_reid.core.errors import InputError
from edge_reid.formats import read_photos
from tests.helpers import LEFT, RIGHT, detections, save, scene, shot


def rows(file):
    return list(csv.DictReader(file.read_text("utf-8").splitlines()))


def test_a_manifests_time_makes_bursts_and_a_bare_date_does_not(gallery, tmp_path):
    for number in range(4):
        save(tmp_path / f"{number}.jpg", shot(0, number))
    times = ["2024-05-01T03:00:00+02:00", "2024-05-01T03:00:01", "2024-05-02", "2024-05-02"]
    (tmp_path / "m.csv").write_text("path,date\n" + "".join(f"{n}.jpg,{time}\n" for n, time in enumerate(times)))
    found = identify(gallery, tmp_path / "m.csv").sightings
    assert [row.time for row in found] == times and [bool(row.burst) for row in found] == [True, True, False, False]


def test_the_users_own_box_holds_beside_a_detectors(gallery, tmp_path, monkeypatch):
    save(tmp_path / "two.jpg", scene(0, 1))
    (tmp_path / "m.csv").write_text(f'path,identity,bbox\ntwo.jpg,drawn-0,"{LEFT}"\n')
    file = detections(tmp_path / "d.json", {"two.jpg": [RIGHT, LEFT]})
    assert [row.box for row in identify(gallery, tmp_path / "m.csv", detections=file)] == [Box(*LEFT)]
    assert enroll(gallery, tmp_path / "m.csv", detections=file).added == 1
    monkeypatch.setattr("edge_reid.inference.detector.Detector.detect", pytest.fail)
    assert [row.box for row in identify(gallery, tmp_path / "m.csv", detector="builtin")] == [Box(*LEFT)]


@pytest.mark.parametrize("stated", [{"width": 1280, "height": 960}, {"datetime": "2024:06:01 03:00:00"}])
def test_detections_of_another_card_are_noticed(stated, gallery, tmp_path, caplog):
    save(tmp_path / "may/1.jpg", scene(0), time="2024:05:01 03:00:00")
    document = json.loads(detections(tmp_path / "d.json", {"D:\\june\\1.jpg": [LEFT]}).read_text())
    document["images"][0] |= stated
    (tmp_path / "d.json").write_text(json.dumps(document))
    (row,) = identify(gallery, tmp_path / "may", detections=tmp_path / "d.json")
    assert "another photo" in row.error and f"D:/june was taken to stand for {tmp_path / 'may'}" in caplog.text


def test_people_and_vehicles_are_not_blank_and_two_cards_have_distinct_ids(gallery, tmp_path):
    (tmp_path / "dep.csv").write_text("deploymentID\nd1\n")
    written = []
    for seed, category in enumerate("23"):
        card = save(tmp_path / f"card{seed}/1.jpg", scene(seed=seed), time="2024:05:01 03:00:00").parent
        file = detections(tmp_path / "d.json", {"1.jpg": [LEFT]})
        file.write_text(file.read_text().replace('"category": "1"', f'"category": "{category}"'))
        options = {"format": "camtrap-dp", "deployments": tmp_path / "dep.csv", "timezone": "Z", "out": card}
        identify(gallery, card, detections=file, **options)
        written += rows(card / "observations.csv")
    assert [row["observationType"] for row in written] == ["human", "vehicle"]
    assert len({row["mediaID"] for row in written}) == len({row["observationID"] for row in written}) == 2


def test_what_a_package_states_is_read_and_written_again(gallery, tmp_path):
    times = [f"2024-05-01T1{number}:00:00Z" for number in range(4)]
    media = [["mediaID", "deploymentID", "timestamp", "filePath"]]
    for number, time in enumerate(times):
        media.append([f"-m{number}", "d1", time, save(tmp_path / f"{number}.jpg", shot(number)).name])
    (tmp_path / "o.csv").write_text(
        "observationID,deploymentID,mediaID,eventID,eventStart,eventEnd,observationType,scientificName,count,"
        "individualID,bboxX,bboxY,observationComments\n"
        'o0,d1,-m0,e0,,,animal,Panthera tigris,1,,0.5,0.5,"two\nlines"\n'
        f"o1,d1,,e1,{times[1]},{times[1]},animal,Panthera tigris,1,Rani,,,\n"
        "o2,d1,-m2,e2,,,animal,Panthera tigris,3,Raja,,,\n"
        "o3,d1,-m3,e3,,,human,,1,,,,\n"
    )
    resources = [{"name": "media", "data": media}, {"name": "observations", "path": ["o.csv"]}]
    (tmp_path / "datapackage.json").write_text(json.dumps({"resources": resources}))
    assert [photo.identity for photo in read_photos(tmp_path).photos] == [None, "Rani", None, None]
    identify(gallery, tmp_path, format="camtrap-dp", out=tmp_path / "out")
    with (tmp_path / "out/observations.csv").open(newline="") as stream:
        first, second, third, fourth = csv.DictReader(stream)
    assert (first["observationID"], first["mediaID"], first["individualID"]) == ("o0", "-m0", "drawn-0")
    assert first["scientificName"] == second["scientificName"] == "Panthera tigris" and second["eventID"] == "e1"
    assert (third["count"], third["individualID"], fourth["observationType"]) == ("3", "Raja", "human")


@pytest.mark.parametrize(
    ("folder", "options", "cause"),
    [
        ("DCIM/100RECNX", {}, "camera's card"),
        ("100_BTCF", {}, "camera's card"),
        ("Raja", {"threshold": 0.5}, "no detector"),
    ],
)
def test_a_mistaken_enrolment_makes_no_gallery(folder, options, cause, tmp_path):
    save(tmp_path / "card" / folder / "1.jpg", shot(0))
    with pytest.raises(InputError, match=cause):
        enroll(tmp_path / "g.db", tmp_path / "card", **options)
    assert not (tmp_path / "g.db").exists()


def test_edited_results_are_not_replaced(gallery, tmp_path):
    photo, out = save(tmp_path / "1.jpg", shot(0)), tmp_path / "r.csv"
    identify(gallery, photo, out=out)
    out.write_text(edited := out.read_text().replace("drawn-0", "drawn-1"))
    with pytest.raises(InputError, match="has been edited"):
        identify(gallery, photo, out=out)
    assert out.read_text() == edited


def test_a_folder_that_cannot_be_read_is_reported_and_the_rest_go_on(gallery, tmp_path, monkeypatch):
    for number, name in enumerate("AB"):
        save(tmp_path / "card" / name / "1.jpg", shot(20 + number))
    locked, scandir = tmp_path / "card/A", os.scandir

    def refusing(folder):  # permissions do not bind root, as whom tests may run
        if folder == locked:
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", refusing)
    found, enrolled = identify(gallery, tmp_path / "card"), enroll(gallery, tmp_path / "card")
    assert (len(found.sightings), list(found.unreadable)) == (1, [locked])
    assert enrolled.added == 1 and "Permission denied" in enrolled.errors[0]
