import csv
import json
import shutil

import frictionless
import pytest

from edge_reid import Box, Gallery, identify
from edge_reid.core.errors import InputError
from edge_reid.formats import read_photos
from tests.helpers import LEFT, RIGHT, detections, save, scene

TABLES = ("deployments", "media", "observations")


def rows(file):
    return list(csv.DictReader(file.read_text("utf-8").splitlines()))


def assert_valid(folder, data):
    resources = [
        {
            "name": name,
            "path": f"{name}.csv",
            "schema": json.loads((data / f"camtrap-dp/{name}-table-schema.json").read_bytes()),
        }
        for name in TABLES
    ]
    report = frictionless.Package({"resources": resources}, basepath=str(folder)).validate()
    assert report.valid and report.tasks[2].stats["rows"], report.flatten(["message"])


@pytest.fixture
def card(gallery, tmp_path):
    """Loose photos of two deployments, and the arguments that identify them."""
    with Gallery(gallery) as opened:
        opened.rename("drawn-1", "NA")
    boxes = {"00a2c20d/1.jpg": [LEFT, RIGHT], "00a2c20d/2.jpg": [], "29b7d356/100RECNX/1.jpg": [[-0.01, 0.2, 0.3, 0.9]]}
    for name in boxes:
        save(tmp_path / "card" / name, scene(0, 1), time="2020:06:01 03:00:00")
    save(tmp_path / "card/00a2c20d/timeless.jpg", scene(0, 1))
    (tmp_path / "deployments.csv").write_text("deploymentID\n00a2c20d\n29b7d356\n")
    return {
        "gallery": gallery,
        "photos": tmp_path / "card",
        "detections": detections(tmp_path / "d.json", boxes | {"00a2c20d/timeless.jpg": []}),
        "format": "camtrap-dp",
        "deployments": tmp_path / "deployments.csv",
        "timezone": "Europe/Brussels",
        "out": tmp_path / "card",
    }


def test_loose_photos_become_tables_that_read_back(card):
    assert identify(**card).counts["error"] == 1
    first, second, blank, _ = rows(card["out"] / "observations.csv")
    assert (first["individualID"], first["eventStart"]) == ("drawn-0", "2020-06-01T03:00:00+02:00")
    assert (second["individualID"], blank["observationType"]) == ("'NA", "blank")
    resources = [{"name": name, "path": f"{name}.csv"} for name in TABLES]
    (card["out"] / "datapackage.json").write_text(json.dumps({"resources": resources}))
    assert [(each.identity, each.region, not each.may_be_animal) for each in read_photos(card["out"]).photos[:3]] == [
        ("drawn-0", Box(*LEFT), False),
        ("NA", Box(*RIGHT), False),
        (None, None, True),
    ]


@pytest.mark.parametrize(
    ("change", "cause"), [({"timezone": None}, "--timezone"), ({"timezone": "Mars"}, "not a time zone")]
)
def test_a_time_zone_is_never_guessed(card, change, cause):
    with pytest.raises(InputError, match=cause):
        identify(**card | change)


def test_a_second_run_replaces_our_tables_but_not_the_users_media(card):
    for _ in range(2):
        identify(**card)
    (card["out"] / "media.csv").write_text(own := "mediaID,filePath\n1,mine.jpg\n")
    with pytest.raises(InputError, match=r"media\.csv has been edited"):
        identify(**card)
    assert (card["out"] / "media.csv").read_text() == own


def test_tables_from_loose_photos_validate(card, data):
    identify(**card | {"deployments": data / "camtrap-dp/example/deployments.csv"})
    assert_valid(card["out"], data)


def test_tables_from_a_package_validate_and_never_replace_its_own(gallery, data, tmp_path):
    example = data / "camtrap-dp/example"
    found = identify(gallery, example, format="camtrap-dp", out=tmp_path)
    assert found.counts["error"] == 0 and len(found.not_read) > 400
    assert len({row["eventID"] for row in rows(tmp_path / "observations.csv")}) == 1
    for name in TABLES[:2]:
        shutil.copyfile(example / f"{name}.csv", tmp_path / f"{name}.csv")
    assert_valid(tmp_path, data)
    shutil.copyfile(example / "observations.csv", tmp_path / "observations.csv")
    with pytest.raises(InputError, match="will not be replaced"):
        identify(gallery, example, format="camtrap-dp", out=tmp_path)
