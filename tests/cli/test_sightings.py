import csv

import pytest

import edge_reid
from edge_reid.core.errors import InputError
from tests.helpers import cli, jsonl, save, shot


@pytest.fixture
def logged(gallery, tmp_path):
    save(tmp_path / "card/north/1.jpg", shot(0), time="2024:05:09 03:00:00")
    save(tmp_path / "card/north/stranger.jpg", shot(31), time="2024:05:02 03:00:00")
    save(tmp_path / "card/north/timeless.jpg", shot(1))
    (tmp_path / "stations.csv").write_text("station,lat,lon,start,end\nnorth,-1.4,35,2024-05-01,2024-05-21\n")
    edge_reid.identify(gallery, tmp_path / "card", log=True)
    return gallery


def test_the_command_writes_rows_and_says_what_it_left_out(logged, tmp_path):
    rows = jsonl(cli("sightings", logged, "--format", "jsonl").stdout)
    assert [row["identity"] for row in rows] == ["drawn-0", None, "drawn-1"] and rows[0]["decided_by"] == "machine"
    options = "--format secr --deployments stations.csv --occasion-days 7 --out secr".split()
    done = cli("sightings", logged, *options, cwd=tmp_path)
    assert "1 in the log still to review" in done.stderr and "1 left out, with no time" in done.stderr
    assert (tmp_path / "secr/captures.txt").read_text() == "1 drawn-0 2 north\n"


@pytest.mark.parametrize(
    ("form", "out", "table", "count"),
    [("csv", "r.csv", "r.csv", 3), ("camtrapr", "r", "r/records.csv", 1), ("camtrap-dp", "r", "r/observations.csv", 2)],
)
def test_a_second_export_replaces_the_first_unless_it_was_edited(form, out, table, count, logged, tmp_path):
    options = {"format": form, "out": tmp_path / out, "deployments": tmp_path / "stations.csv", "timezone": "+03:00"}
    for _ in range(2):
        assert edge_reid.sightings(logged, **options).written == count
    text = (tmp_path / table).read_text()
    assert len(list(csv.DictReader(text.splitlines()))) == count
    (tmp_path / table).write_text(text + "checked\n")
    with pytest.raises(InputError, match="has been edited"):
        edge_reid.sightings(logged, **options)
