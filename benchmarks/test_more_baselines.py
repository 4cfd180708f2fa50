"""Further comparisons: other baselines, strangers, larger frames and galleries, clips and CPU time."""

import time

import cv2
import pytest

from benchmarks import baselines, workloads
from benchmarks.hotspotter import HotSpotter
from benchmarks.make_detector import PUBLISHED_SIZE, SIZE
from edge_reid import Embedder, Identifier, identify
from edge_reid.media import resize


@pytest.fixture(scope="module")
def boxed_trackers(prepared):
    trackers = baselines.tracker_paths(prepared.plain_mobilenet())
    return {name: baselines.from_boxed_frames(embed) for name, embed in trackers.items()}


@pytest.fixture(scope="module")
def among_dogs(prepared):
    """Names a frame and a box, in a gallery to which every animal of the frames is a stranger."""
    with Identifier(prepared.gallery("mpdd/train")) as reid:
        yield lambda boxed: reid.identify(*boxed)


def test_the_paper_path(compare, prepared):
    theirs, crops = {"Paper path": baselines.paper_path()}, prepared.crops("mpdd/query")
    compare("A crop to an embedding", Embedder().embed, theirs, crops, target=8, rounds=3)


def test_the_back_end_that_auto_passes_over(compare, prepared):
    ours = Embedder()
    theirs = {
        f"Ours on {name}": Embedder(backend=runtime).embed
        for runtime, name in baselines.RUNTIMES.items()
        if runtime != ours.backend.name
    }
    compare("A crop to an embedding", ours.embed, theirs, prepared.crops("mpdd/query"), rounds=3)


def test_the_cost_of_dara(compare, prepared):
    ours, theirs = Embedder(), {"The same without DARA": Embedder(prepared.without_dara()).embed}
    sized = [resize(crop, ours.info.input_size) for crop in prepared.crops("mpdd/query")]
    compare("The INT8 graph", ours.embed, theirs, sized, target=0.95, rounds=7)


def test_a_stranger(compare, data, among_dogs, boxed_trackers):
    compare("A real frame and a box, of a stranger", among_dogs, boxed_trackers, workloads.real_frames(data), target=2)


def test_the_wildlife_path(compare, data, among_dogs):
    theirs = {"Wildlife path, Swin-T": baselines.from_boxed_frames(baselines.wildlife_path())}
    frames = workloads.real_frames(data)
    compare("A real frame and a box, of a stranger", among_dogs, theirs, frames, target=8, rounds=2)


def test_a_large_frame(compare, prepared, among_dogs, boxed_trackers):
    frames = prepared.pasted_frames("16mp")[:16]
    compare("A 16-megapixel frame and a box, of a stranger", among_dogs, boxed_trackers, frames, target=2, rounds=2)


def test_cpu_time(compare, data, among_dogs, boxed_trackers):
    def each_second(name):
        name(frames[0])

        def paced(boxed):
            started = time.monotonic()
            name(boxed)
            time.sleep(max(started + 1 - time.monotonic(), 0))

        return paced

    frames, against = workloads.real_frames(data), "Tracker path, ONNX Runtime"
    ours, theirs = each_second(among_dogs), {against: each_second(boxed_trackers[against])}
    work = "CPU time a frame, at one a second"
    compare(work, ours, theirs, frames, target=3, rounds=1, warm_up=False, clock=time.process_time)


def test_a_large_gallery(compare, prepared):
    """The baseline keeps its 500 photos, since ten times as many would need over 10 GB. That favours it."""
    theirs = {"HotSpotter's method, among 500": HotSpotter.load(prepared.hotspotter()).name}
    crops = prepared.crops("atrw/query", every=12)
    with Identifier(prepared.large_gallery()) as reid:
        compare("A crop to a name, among 5,000 photos", reid.identify, theirs, crops, target=20, rounds=1)


def test_the_published_detector_at_our_size(compare, prepared):
    theirs = baselines.from_raw_frames(prepared.plain_mobilenet(), SIZE)
    with Identifier(prepared.gallery()) as reid:
        compare("A raw frame to names", reid.identify_frame, theirs, prepared.raw_frames(), rounds=2)


def test_a_clip(compare, prepared):
    """Ours includes decoding, and opening the gallery and the models. The baseline gets a sample, already decoded."""
    gallery, clip = prepared.gallery(), prepared.clip()
    capture, frames = cv2.VideoCapture(str(clip)), []
    while (read := capture.read())[0]:
        frames.append(read[1])
    compare(
        "A frame of a 720p clip",
        lambda path: identify(gallery, path),
        baselines.from_raw_frames(prepared.plain_mobilenet(), PUBLISHED_SIZE),
        [clip],
        their_items=frames[::8],
        units=(len(frames), 1),
        target=8,
        rounds=1,
    )
