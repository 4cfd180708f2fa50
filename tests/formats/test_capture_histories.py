import csv
import json
import math
import shutil
import subprocess
from zoneinfo import ZoneInfo

import frictionless
import jsonschema
import pytest

from edge_reid import Box, Sighting
from edge_reid.core.errors import InputError
from edge_reid.formats.camtrap_package import write_package
from edge_reid.formats.camtrapr import write_camtrapr
from edge_reid.formats.deployments import read_deployments
from edge_reid.formats.secr import write_secr

TYPED = """Station;Lat;Long;Setup_date;Retrieval_date;Problem1_from;Problem1_to
north ridge #1;0,01;36,9;01/05/2024;14/05/2024;03/05/2024;06/05/2024
007;0°0'36" S;36,9;05/05/2024;08/05/2024;;
007;0°0'36" S;36,9;13/05/2024;14/05/2024;;
"""
NAMES = ["Raja", "O'Hara #2", "O Hara 2", "NA", "007", "7", "ខ្លា", "老虎", '=a,"b"']
BOX = Box(0.1, 0.2, 0.3, 0.4)
SIGHTINGS = [
    *(Sighting(f"/c/007/{n}.jpg", "match", name, 0.9, time="2024-05-08T23:00:00") for n, name in enumerate(NAMES)),
    Sighting("/c/a.jpg", "match", "Raja", box=BOX, time="2024-05-01T06:30:00", camera="north ridge #1", id="-a"),
    Sighting("", "match", "Raja", box=BOX, time="2024-05-02T06:30:00", camera="north ridge #1", decided_by="human"),
    Sighting("/c/007/new.jpg", "new", time="2024-05-08T23:00:00", species="panthera tigris"),
    Sighting("/c/007/timeless.jpg", "match", "Raja"),
    Sighting("/c/007/between.jpg", "match", "Raja", time="2024-05-10T00:00:00"),
    Sighting("/c/elsewhere/1.jpg", "match", "Raja", time="2024-05-08T23:00:00"),
]


@pytest.fixture
def deployments(tmp_path):
    (tmp_path / "typed.csv").write_text(TYPED, encoding="utf-8")
    return read_deployments(tmp_path / "typed.csv")


def in_r(code, folder):
    if not shutil.which("Rscript"):
        pytest.skip("needs R: apt-get install r-base-core")
    done = subprocess.run(["Rscript", "-e", code], cwd=folder, capture_output=True, text=True, check=True)
    return done.stdout.split()


def test_secr_has_occasions_effort_and_metres(deployments, tmp_path):
    report = write_secr(SIGHTINGS, deployments, tmp_path, occasion_days=2)
    assert report.written == 11 and [len(rows) for rows in report.left_out.values()] == [1, 1, 1, 1]
    north, south = (line.split() for line in (tmp_path / "traps.txt").read_text().splitlines())
    assert ("".join(north[3:]), "".join(south[3:])) == ("1001111", "0011001")
    # 0.02 degrees of latitude, across the equator.
    assert math.dist(map(float, north[1:3]), map(float, south[1:3])) == pytest.approx(2211.5, abs=3)
    assert f"1 Raja 1 {north[0]}" in (tmp_path / "captures.txt").read_text().splitlines()


def test_r_reads_secrs_files_into_the_right_counts(deployments, tmp_path):
    write_secr(SIGHTINGS, deployments, tmp_path, occasion_days=2)
    code = """c <- read.table("captures.txt"); t <- read.table("traps.txt")
    cat(nrow(c), length(unique(c$V2)), anyNA(c), dim(t), all(c$V4 %in% t$V1))"""
    assert in_r(code, tmp_path) == ["10", "9", "FALSE", "2", "10", "TRUE"]


@pytest.mark.parametrize(("sightings", "counts"), [(SIGHTINGS, ["11", "9"]), (SIGHTINGS[4:6], ["2", "2"])])
def test_r_reads_camtraprs_tables_into_the_right_counts(sightings, counts, deployments, tmp_path):
    write_camtrapr(sightings, deployments, tmp_path)
    code = """r <- read.csv("records.csv", encoding="UTF-8"); s <- read.csv("stations.csv", encoding="UTF-8")
    cat(nrow(r), length(unique(r$Individual)), anyNA(r$Individual), anyNA(as.POSIXct(r$DateTimeOriginal)),
        all(r$Station %in% s$Station), s$Problem1_from, s$Problem1_to)"""
    problems = ["2024-05-03", "2024-05-09", "2024-05-06", "2024-05-12"]
    assert in_r(code, tmp_path) == [*counts, "FALSE", "FALSE", "TRUE", *problems]


def test_a_package_marks_peoples_verdicts_and_invents_nothing(deployments, tmp_path):
    with pytest.raises(InputError, match="--timezone"):
        write_package(SIGHTINGS, deployments, tmp_path)
    report = write_package(SIGHTINGS, deployments, tmp_path, ZoneInfo("Africa/Nairobi"))
    rows = list(csv.DictReader((tmp_path / "observations.csv").read_text("utf-8").splitlines()))
    assert [row["classificationMethod"] for row in rows] == ["machine"] * 10 + ["human", "machine"]
    assert (rows[9]["observationID"], rows[9]["eventStart"]) == ("-a", "2024-05-01T06:30:00+03:00")
    assert "contributors" not in json.loads((tmp_path / "datapackage.json").read_text())
    assert "contributors" in report.notes[-1]


@pytest.mark.parametrize("with_example", [False, True])
def test_a_package_validates(with_example, deployments, data, tmp_path):
    project = {"title": "Tigers", "samplingDesign": "targeted", "captureMethod": ["activityDetection"]}
    about = {"project": project, "contributors": [{"title": "The reserve", "role": "contact"}]}
    deployments += read_deployments(data / "camtrap-dp/example") if with_example else []
    write_package(SIGHTINGS, deployments, tmp_path, ZoneInfo("Africa/Nairobi"), about)
    descriptor = json.loads((tmp_path / "datapackage.json").read_text())
    # The profile's two references to other sites cannot be followed offline.
    profile = json.loads((data / "camtrap-dp/camtrap-dp-profile.json").read_bytes())
    del profile["allOf"][0], profile["allOf"][0]["properties"]["spatial"]["$ref"]
    jsonschema.validate(descriptor, profile)
    for resource in descriptor["resources"]:
        resource["schema"] = json.loads((data / f"camtrap-dp/{resource['name']}-table-schema.json").read_bytes())
    report = frictionless.Package({"resources": descriptor["resources"]}, basepath=str(tmp_path)).validate()
    assert report.valid and report.tasks[2].stats["rows"] == 12, report.flatten(["message"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("station,x,y,start,end\na,36.91,0.5,2024-05-01,2024-05-09", "degrees or metres"),
        ("station,x,y,start,end\na,100,200,01/05/2024,09/05/2024", "line 2: .* the day or the month"),
        ("station,x,y,start,end\na,100,200,2024-05-09,2024-05-01", "before the start"),
        ("station,x,y,start,end\na,100,200,2024-05-09,", "end is missing"),
        ("station,lat,lon,start,end\na,604000,526000,2024-05-01,2024-05-09", "more than 90 degrees"),
        ("station,start,end\na,2024-05-01,2024-05-09", "latitude"),
    ],
)
def test_an_ambiguous_deployments_table_names_the_cause(text, cause, tmp_path):
    (tmp_path / "d.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_deployments(tmp_path / "d.csv")


@pytest.mark.parametrize("latitude", ["-1.5", "1.5-", "1.5 S", "S 1°30'", "\u22121,5", "1 30 0 s"])
def test_each_way_to_write_a_southern_latitude(latitude, tmp_path):
    (tmp_path / "d.csv").write_text(f"site;lat;lon;start;end\na;{latitude};35;2024-05-01;2024-05-09", encoding="utf-8")
    assert read_deployments(tmp_path / "d.csv")[0].degrees == (-1.5, 35)
