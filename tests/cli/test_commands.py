import json
import os
import re
import shutil
import subprocess
import sys

import PIL.Image
import pytest

from edge_reid import Gallery
from edge_reid.gallery import sightings
from tests.helpers import cli, jsonl, save, shot

FIELDS = {"path", "status", "identity", "confidence", "candidates", "box", "time", "camera", "burst", "error"}


def test_enroll_and_identify_with_their_exit_statuses(known, passing, tmp_path):
    gallery, card = tmp_path / "g.db", shutil.copytree(passing, tmp_path / "card")
    assert cli("enroll", gallery, known).returncode == 0
    done = cli("identify", gallery, card, "--format", "jsonl")
    rows = jsonl(done.stdout)
    assert done.returncode == 0 and all(row.keys() >= FIELDS for row in rows)
    assert [row["candidates"][0]["identity"] for row in rows[:8]] == [f"drawn-{number}" for number in range(8)]
    assert sum(row["status"] == "match" for row in rows[:8]) >= 7 and not any(row["identity"] for row in rows[8:])
    assert rows[0]["candidates"][0].keys() == {"identity", "similarity"}
    broken = save(card / "broken.jpg", b"")
    (card / "clip.cr2").touch()
    done = cli("identify", gallery, card)
    assert done.returncode == 1 and "the file is empty" in done.stdout and "1 file not read" in done.stderr
    assert cli("identify", gallery, broken).returncode == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("identify missing.db {known}", "does not exist"),
        ("enroll new.db missing", "does not exist"),
        ("enroll new.db {known}/drawn-0", "has a name"),
        ("enroll {known} {known}", "is a folder"),
        ("enroll new.db {known} --model missing.onnx", "does not exist"),
        ("enroll new.db {known} --backend quantum", "no back end"),
        ("identify herd.db {known} --format xml", "format must be"),
        ("evaluate --gallery {known} --query {known} --corrupt rain", "seen or unseen"),
        ("export --target tflite", "target must be"),
        ("gallery remove herd.db nobody", "no individual"),
        ("profile --batch 0", "batch must be"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(arguments, cause, known, gallery, tmp_path):
    done = cli(*arguments.format(known=known).split(), cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1) and cause in done.stderr
    assert list(tmp_path.iterdir()) == [gallery]


def test_names_and_paths_round_trip_on_a_cp1252_console(tmp_path):
    names = ["Zo\udceb", "ខ្លា", "老虎 \x1b[2J"]
    photos = [save(tmp_path / "known" / name / f"{name}.jpg", shot(number)) for number, name in enumerate(names)]
    run = {"env": {"PYTHONIOENCODING": "cp1252"}, "cwd": tmp_path}
    assert cli("enroll", "ខ្លា.db", tmp_path / "known", **run).returncode == 0
    rows = jsonl(cli("identify", "ខ្លា.db", tmp_path / "known", "--format", "jsonl", **run).stdout)
    assert [(row["identity"], row["path"]) for row in rows] == list(zip(names, map(str, photos), strict=True))
    for table in (cli("identify", "ខ្លា.db", "known", **run), cli("gallery", "list", "ខ្លា.db", **run)):
        assert "ខ្លា" in table.stdout and "\x1b" not in table.stdout


def test_the_gallery_commands(gallery, tmp_path):
    photo = json.loads(cli("gallery", "show", gallery, "drawn-3", "--json").stdout)[0]["id"]
    other = shutil.copy(gallery, tmp_path / "other.db")
    for command, *arguments in (
        ("tune",),
        ("check",),
        ("move", photo[:8], "drawn-4"),
        ("merge", "drawn-1", "drawn-2"),
        ("remove", "drawn-5"),
        ("species", "drawn-0", "Tiger"),
        ("export", tmp_path / "crops"),
    ):
        assert cli("gallery", command, other, *arguments).returncode == 0
    assert cli("gallery", "merge-from", gallery, other).returncode == 0
    with Gallery(gallery) as opened:
        assert [each.photos for each in opened.individuals()] == [4, 8, 3, 5, 4, 4]
        assert opened.individuals()[0].species == "tiger" and len(list((tmp_path / "crops/crops").iterdir())) == 28


def test_evaluate(known, passing):
    arguments = "evaluate", "--gallery", known, "--query", passing, "--corrupt", "seen", "--trials", 2, "--open-set"
    report = json.loads(cli(*arguments, "--json").stdout)
    assert (
        report["clean"].keys() == {"mAP", "rank1", "rank5", "mINP"} and report["open_set"]["clean"]["mean"]["baks"] > 80
    )
    assert f"{report['corrupted']['mean']['mAP']:.1f} ± " in cli(*arguments).stdout


def test_profile(tmp_path):
    report = json.loads(cli("profile", "--runs", 5, "--batch", 2, "--json", "--plot", tmp_path / "p.png").stdout)
    assert list(report["costs"]) == ["backbone", "statistics", "router", "experts", "head"]
    assert "onnxruntime" in [each["backend"] for each in report["timings"]]
    assert all(
        list(each["frame_ms"]) == ["decode", "crop", "network", "markings", "search"] for each in report["timings"]
    )
    assert PIL.Image.open(tmp_path / "p.png").width > 500
    assert "cold start" in cli("profile", "--runs", 2, "--backend", "onnxruntime").stdout


def without(modules, *arguments, **options):
    """Run a command as if some packages were not installed."""
    code = f"import sys; sys.modules.update(dict.fromkeys({modules!r})); from edge_reid.cli.app import main; main()"
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, **options)


def test_the_demo_needs_no_extra_and_sends_no_telemetry(tmp_path):
    (tmp_path / "home").mkdir()
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home")}
    done = without(["torch", "onnx", "matplotlib"], "demo", cwd=tmp_path, env=environment)
    assert done.returncode == 0 and "synthetic" in done.stdout and "A stranger" in done.stdout
    named = re.findall(r"^\S+ +(\w+).* match +(\w+)", done.stdout, re.MULTILINE)
    assert len(named) >= 5 and all(shown == name for shown, name in named)
    assert PIL.Image.open(tmp_path / "edge-reid-demo/contact-sheet.png").width > 1000
    with Gallery(tmp_path / "edge-reid-demo/herd.db") as left:
        assert sightings.waiting(left) >= 2
    # With telemetry on, each runtime stores an id under the home folder.
    assert {file.suffix for file in (tmp_path / "home").rglob("*") if file.is_file()} <= {".compiled"}


def test_export_needs_no_torch_and_a_missing_extra_is_one_line(known, tmp_path):
    done = without(["torch"], "export", "--precision", "int8", cwd=tmp_path)
    assert done.returncode == 0 and "generated crops" in done.stdout and (tmp_path / "builtin.int8.onnx").exists()
    for module, arguments, extra in (("torch", ("train", known), "train"), ("onnx", ("export",), "export")):
        done = without([module], *arguments, cwd=tmp_path)
        assert done.returncode == 2 and done.stderr.count("\n") == 1 and f"edge-reid[{extra}]" in done.stderr
