import subprocess
import sys
from pathlib import Path

import pytest

import edge_reid
from edge_reid import builtin
from tests.helpers import save, scene, shot, walk, write_clip


def test_every_public_name_loads():
    assert all(callable(getattr(edge_reid, name)) for name in edge_reid.__all__)


def test_the_builtin_files_are_one_small_dara_model(embedder, float_embedder):
    assert builtin.INT8.stat().st_size + builtin.MASTER.stat().st_size <= 12e6
    info = embedder.info
    assert (info.precision, info.embedding_space) == ("int8", float_embedder.info.embedding_space)
    assert info.network["dara"]["routed"] and sum(part["macs"] for part in info.costs.values()) <= 215e6


@pytest.fixture
def example(pytestconfig):
    def run(name, *arguments):
        command = [sys.executable, pytestconfig.rootpath / "examples" / name, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    return run


def test_every_example_is_run_here(pytestconfig):
    tests = Path(__file__).read_text()
    assert all(path.name in tests for path in (pytestconfig.rootpath / "examples").glob("*.*"))


def test_the_camera_trap_example(example, known, tmp_path):
    save(tmp_path / "card/1.jpg", scene(3, 4))
    save(tmp_path / "card/2.jpg", b"")
    save(tmp_path / "card/3.jpg", scene())
    lines = example("camera_trap.py", tmp_path / "g.db", known, tmp_path / "card").splitlines()
    assert sorted(line.split()[1] for line in lines[:2]) == ["drawn-3", "drawn-4"]
    assert "the file is empty" in lines[2] and lines[3].endswith("nothing")


def test_the_feeding_station_example(example, gallery, tmp_path):
    gap = walk(None) * 3
    clip = write_clip(tmp_path / "clip.avi", walk(1) + gap + walk(4) + gap + walk(1))
    lines = example("video.py", gallery, clip).splitlines()
    assert [line.split()[1] for line in lines] == ["drawn-1", "drawn-4", "drawn-1"]
    assert "visit 2 today" in lines[2]


def test_the_latency_example(example):
    assert "onnxruntime" in example("latency.py")


def test_the_systemd_units_command_works(pytestconfig, gallery, tmp_path):
    unit = (pytestconfig.rootpath / "examples/edge-reid-watch.service").read_text()
    (line,) = (each for each in unit.splitlines() if each.startswith("ExecStart="))
    arguments = (
        line.replace("/var/lib/edge-reid/reserve.db", str(gallery)).replace("/srv/camera", str(tmp_path)).split()
    )
    save(tmp_path / "1.jpg", shot(0))
    done = subprocess.run(
        [sys.executable, "-m", "edge_reid", *arguments[1:], "--once", "--settle", "0.05"], capture_output=True
    )
    assert done.returncode == 0 and b"drawn-0" in done.stdout
