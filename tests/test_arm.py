"""The wheel on an emulated Raspberry Pi 4, beside this machine. `make arm-check` makes the Pi and runs these."""

import os
import subprocess
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from edge_reid import Embedder
from tests.helpers import cli, jsonl, save, scene, shot, write_herd

PI = os.environ.get("EDGE_REID_PI")
pytestmark = pytest.mark.skipif(not PI, reason="needs an emulated Pi, from qemu-user and mmdebstrap: make arm-check")
# So that no answer depends on which runtime `auto` takes on this processor.
AS_ON_THE_PI = ("--backend", "onnxruntime")
WITH_AN_ANIMAL, EMPTY = "wcs_*", "*MTZ_S1_E05*"


def python_on_pi(*arguments):
    command, unpinned = [Path(PI, "python"), *map(str, arguments)], os.environ | {"EDGE_REID_BACKEND": ""}
    done = subprocess.run(command, env=unpinned, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


def on_pi(*arguments):
    return jsonl(python_on_pi("-m", "edge_reid", *arguments))


def here(*arguments):
    done = cli(*arguments)
    assert done.returncode == 0, done.stderr
    return jsonl(done.stdout)


def assert_agree(rows, expected):
    def decisions(each):
        return [(row["path"], row["content"], row["status"], row["identity"], row["time"]) for row in each]

    assert decisions(rows) == decisions(expected)
    for row, other in zip(rows, expected, strict=True):
        assert row["box"] == pytest.approx(other["box"], abs=0.01)
        if row["identity"]:
            assert row["candidates"][0]["similarity"] == pytest.approx(other["candidates"][0]["similarity"], abs=0.05)


def test_it_is_the_wheel_on_arm_and_its_vectors_are_this_machines(tmp_path):
    photo = save(tmp_path / "crop.jpg", shot(0))
    script = """
import json, platform, sys, edge_reid
embedder = edge_reid.Embedder()
print(json.dumps([platform.machine(), edge_reid.__file__, embedder.backend.name, embedder.embed(sys.argv[1]).tolist()]))
"""
    ((machine, source, backend, (vector,)),) = jsonl(python_on_pi("-c", script, photo))
    assert (machine, backend) == ("aarch64", "onnxruntime") and Path(source).is_relative_to(Path(PI).resolve())
    assert Embedder().embed(photo)[0] @ vector > 0.98


def test_a_gallery_and_a_log_that_the_pi_made_give_the_same_answers_here(tmp_path):
    gallery, card = tmp_path / "pi.db", tmp_path / "card"
    save(card / "pair.jpg", scene(1, 2), time="2025:06:01 08:00:00")
    python_on_pi("-m", "edge_reid", "enroll", gallery, write_herd(tmp_path / "known", 4, 3, seed=0))
    rows = on_pi("identify", gallery, card, "--format", "jsonl", "--log")
    assert sorted(row["identity"] for row in rows) == ["drawn-1", "drawn-2"]
    logged = here("sightings", gallery, "--format", "jsonl")
    assert sorted(row["identity"] for row in logged) == ["drawn-1", "drawn-2"]
    assert_agree(rows, here("identify", gallery, card, "--format", "jsonl", *AS_ON_THE_PI))


def test_the_pi_names_real_frames_from_a_gallery_that_was_made_here(data, tmp_path):
    gallery, card = tmp_path / "here.db", tmp_path / "card"
    frames = data / "camera-trap/frames"
    tigers = sorted((data / "atrw/gallery").iterdir())[:12]
    visitor = tigers[3]
    for folder in tigers:
        for photo in sorted(folder.iterdir())[:6]:
            save(tmp_path / "known" / folder.name / photo.name, photo.read_bytes())
    assert cli("enroll", gallery, tmp_path / "known").returncode == 0

    save(card / "a/other.jpg", next(frames.glob(WITH_AN_ANIMAL)).read_bytes())
    save(card / "b/empty.jpg", next(frames.glob(EMPTY)).read_bytes())
    # No real frame shows a known individual, so one is put in. An enrolled photo keeps the answer far from any bar.
    with PIL.Image.open(card / "b/empty.jpg") as frame, PIL.Image.open(min(visitor.iterdir())) as tiger:
        frame.paste(tiger.resize(2 * np.array(tiger.size)), (500, 900))
        save(card / "c/tiger.jpg", frame)

    rows = on_pi("identify", gallery, card, "--format", "jsonl")
    assert {(Path(row["path"]).stem, row["content"], row["identity"]) for row in rows} == {
        ("other", "animal", None),
        ("empty", "blank", None),
        ("tiger", "animal", visitor.name),
    }
    assert_agree(rows, here("identify", gallery, card, "--format", "jsonl", *AS_ON_THE_PI))
