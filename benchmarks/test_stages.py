"""Where our time goes in the main comparisons, on one core. Each benchmark is named as its comparison is."""

import time
from collections import Counter

import pytest

from benchmarks.prepared import CARD_FRAMES
from edge_reid import Detector, Embedder, Identifier, identify
from edge_reid.gallery.recognition import Recogniser
from edge_reid.inference.backends.base import Backend
from edge_reid.matching.markings import Markings
from edge_reid.media import Picture

DECODING, DETECTING, EMBEDDING = "Reading and decoding", "The detector", "The embedding network"
MARKINGS, MATCHING, REST = "Describing the markings", "Matching and deciding", "The rest, with resizing"


class Stopwatch:
    """Each stage's CPU time, less that of the stages inside it."""

    def __init__(self):
        self.seconds = Counter()
        self._stages, self._since = [REST], time.process_time()

    def timing(self, function, stage_of):
        def timed(*arguments, **options):
            self.lap()
            self._stages.append(stage_of(*arguments[:1]))
            try:
                return function(*arguments, **options)
            finally:
                self.lap()
                self._stages.pop()

        return timed

    def lap(self):
        now = time.process_time()
        self.seconds[self._stages[-1]] += now - self._since
        self._since = now


@pytest.fixture
def split(benchmark, monkeypatch):
    def run(column, work, items, *, units=1, warm_up=True):
        for item in items if warm_up else ():
            work(item)
        watch = Stopwatch()
        for owner, names, stage_of in (
            (Picture, ["__init__", "crop", "rough_crop", "overview", "prepare", "check", "verify"], lambda _: DECODING),
            (Detector, ["detect"], lambda _: DETECTING),
            (Backend, ["infer"], lambda backend: DETECTING if backend.info.is_detector else EMBEDDING),
            (Markings, ["of"], lambda _: MARKINGS),
            (Recogniser, ["recognise"], lambda _: MATCHING),
        ):
            for name in names:
                monkeypatch.setattr(owner, name, watch.timing(getattr(owner, name), stage_of))
        benchmark.pedantic(lambda: [work(item) for item in items])
        watch.lap()
        seconds = {stage: watch.seconds[stage] for stage in (DECODING, DETECTING, EMBEDDING, MARKINGS, MATCHING, REST)}
        seconds["In all"] = watch.seconds.total()
        ms = {stage: 1e3 * value / (units * len(items)) for stage, value in seconds.items()}
        benchmark.extra_info.update(table="stages", column=column, ms=ms)

    return run


@pytest.fixture
def reid(prepared):
    with Identifier(prepared.gallery()) as opened:
        yield opened


def test_embedding(split, prepared):
    split("A crop to an embedding", Embedder().embed, prepared.crops("mpdd/query"))


@pytest.mark.parametrize(("size", "column"), [("camera", "A frame and a box"), ("720p", "At 720p")])
def test_boxed(split, prepared, reid, size, column):
    split(column, lambda boxed: reid.identify(*boxed), prepared.pasted_frames(size))


def test_raw(split, prepared, reid):
    split("A raw frame", reid.identify_frame, prepared.raw_frames())


def test_card(split, prepared):
    gallery = prepared.gallery()
    split("A card's frame", lambda card: identify(gallery, card), [prepared.card()], units=CARD_FRAMES, warm_up=False)


def test_naming(split, prepared, reid):
    split("A crop to a name", reid.identify, prepared.crops("atrw/query", every=12))
