"""The main comparisons. Ours is the public API or the command, with default settings and the built-in model."""

import json
import subprocess
import sys
from collections import Counter
from functools import partial

import pytest

from benchmarks import baselines, made_card
from benchmarks.hotspotter import HotSpotter
from benchmarks.make_detector import PUBLISHED_SIZE, published_detector
from benchmarks.prepared import CARD_FRAMES
from benchmarks.timings import fastest
from benchmarks.workloads import run_command
from edge_reid import Embedder, Identifier
from edge_reid.core.parallel import usable_cores

MOST_WAKING_MB = 200
OUR_WAKING = """
import sys, edge_reid
frame, gallery = sys.argv[1:]
names = [each.identity for each in edge_reid.Identifier(gallery).identify_frame(frame)]
"""
# ONNX Runtime opens the detector sooner than OpenVINO does.
PAPER_WAKING = f"""
import sys, cv2, edge_reid
from benchmarks.published import crop_finder
frame, gallery, student, detector = sys.argv[1:]
reid, crops = edge_reid.Identifier(gallery, student), crop_finder(detector, {PUBLISHED_SIZE}, "onnxruntime")
names = [reid.identify(edge_reid.from_bgr(crop)).identity for crop in crops(cv2.imread(frame))]
"""
PRINT_PEAK_KB_AND_LEAVE = """
import os
assert names
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], flush=True)
os._exit(0)
"""


def test_embedding(compare, prepared):
    trackers = baselines.tracker_paths(prepared.plain_mobilenet())
    compare("A crop to an embedding", Embedder().embed, trackers, prepared.crops("mpdd/query"), target=2)


@pytest.mark.parametrize(
    ("size", "work", "target"),
    [("camera", "A frame and a box to the name of a known animal", 2), ("720p", "The same at 720p", 1.6)],
    ids=["camera", "720p"],
)
def test_boxed(compare, prepared, size, work, target):
    trackers = baselines.tracker_paths(prepared.plain_mobilenet())
    theirs = {name: baselines.from_boxed_frames(embed) for name, embed in trackers.items()}
    with Identifier(prepared.gallery()) as reid:
        compare(work, lambda boxed: reid.identify(*boxed), theirs, prepared.pasted_frames(size), target=target)


@pytest.fixture(scope="module")
def published(prepared):
    return fastest(baselines.from_raw_frames(prepared.plain_mobilenet(), PUBLISHED_SIZE), prepared.raw_frames()[:2])


def test_raw(compare, prepared, published):
    with Identifier(prepared.gallery()) as reid:
        compare("A raw frame to names", reid.identify_frame, published, prepared.raw_frames(), target=4, rounds=3)


def test_card(compare, prepared, published, tmp_path):
    """Ours includes starting the command. The baseline's time is for a frame of a sample, with its models loaded."""
    gallery, card, rows = prepared.gallery(), prepared.card(), tmp_path / "rows.jsonl"
    compare(
        f"A card of {CARD_FRAMES:,} raw frames in bursts, half of them empty, by the command",
        lambda folder: run_command("identify", gallery, folder, "--out", rows),
        published,
        [card],
        their_items=made_card.sample_of(card),
        units=(CARD_FRAMES, 1),
        target=6,
        rounds=2,
        warm_up=False,
    )
    written = [json.loads(line) for line in rows.read_text().splitlines()]
    statuses = Counter(row["status"] for row in written)
    assert len({row["path"] for row in written}) == CARD_FRAMES
    assert not statuses["error"] and statuses["match"] > CARD_FRAMES / 10


def test_naming(compare, prepared):
    theirs = {"HotSpotter's method": HotSpotter.load(prepared.hotspotter()).name}
    crops = prepared.crops("atrw/query", every=12)
    with Identifier(prepared.gallery()) as reid:
        compare("A crop to a name, among 500 photos", reid.identify, theirs, crops, target=20, rounds=2)


def test_waking(compare, prepared):
    gallery, peaks_mb = prepared.gallery(), []
    with Identifier(gallery) as reid:
        named = next(path for path in prepared.raw_frames() if any(row.identity for row in reid.identify_frame(path)))

    def wake(code, frame, *models):
        program = [sys.executable, "-c", code + PRINT_PEAK_KB_AND_LEAVE, frame, gallery, *models]
        return int(subprocess.check_output(program)) * 1024 / 1e6

    paper_models = prepared.student(), published_detector()
    row = compare(
        "A new process to the first name of a raw frame",
        lambda frame: peaks_mb.append(wake(OUR_WAKING, frame)),
        {"Paper path, with the published detector": lambda frame: wake(PAPER_WAKING, frame, *paper_models)},
        [named] * 3,
        their_items=[named],
        target=8,
        rounds=2,
    )
    # The first run may have had to compile the models.
    row.update(memory_mb=max(peaks_mb[1:]), most_memory_mb=MOST_WAKING_MB)


@pytest.mark.skipif(usable_cores() < 2, reason="it compares two cores with one")
@pytest.mark.parametrize("name", ["identify", "evaluate"])
def test_scaling(compare, prepared, name):
    crops, count = prepared.data / "atrw/train", len(prepared.photos("atrw/train"))
    arguments = [prepared.gallery(), crops] if name == "identify" else ["--gallery", crops]
    run_on = partial(run_command, name, *arguments)
    compare(
        f"`{name}` on {count:,} small crops, by the command",
        lambda cores: run_on(cores=cores),
        {"Ourselves on one core": lambda cores: run_on(cores=cores)},
        [2],
        their_items=[1],
        units=(count, count),
        target=1.7,
        rounds=2,
        warm_up=False,
    )
