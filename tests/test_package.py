import subprocess
import sys

import cv2
import pytest

import edge_reid
from edge_reid import builtin
from tests.helpers import save, shot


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


def test_the_camera_trap_example(example, known, tmp_path):
    save(tmp_path / "card/1.jpg", shot(3))
    save(tmp_path / "card/2.jpg", b"")
    lines = example("camera_trap.py", tmp_path / "g.db", known, tmp_path / "card").splitlines()
    assert "drawn-3" in lines[0] and "empty" in lines[1]


def test_the_video_example(example, gallery, tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 2, (256, 192))
    for seed, number in enumerate((1, 1, 4, 4)):
        video.write(shot(number, seed)[..., ::-1].copy())
    video.release()
    assert [line.split()[-1] for line in example("video.py", gallery, tmp_path / "clip.avi").splitlines()] == [
        "drawn-1",
        "drawn-4",
    ]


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
