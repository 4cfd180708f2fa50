"""What a long queue costs, in CPU time. `python -m benchmarks.study_scale` writes the table into docs/reviewer.md.

The log is made cheaply: drawn shots of 100 animals, each used many times. Only its first block is really grouped,
since every block is the same work, and the others are put into groups as that would have left them.
"""

import resource
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import simplejpeg

from benchmarks.tables import write_table
from edge_reid import Embedder, Gallery, Reviewer
from edge_reid.core.box import WHOLE
from edge_reid.gallery import space
from edge_reid.media.drawn import Animal
from edge_reid.pipeline.review.grouper import BLOCK
from edge_reid.store import groups, log
from edge_reid.store.log import Filter
from edge_reid.store.records import picture_key

ANIMALS, SHOTS_EACH, QUESTIONS = 100, 3, 5
HEADER = (
    *("Waiting", "Grouping, ms a sighting", "First question, ms"),
    *("Later questions, ms", "A verdict, ms", "Peak memory, MB"),
)


def fill(path: Path, count: int, embedder: Embedder) -> None:
    rng = np.random.default_rng(0)
    shots = [Animal.drawn(number % ANIMALS).shot(rng) for number in range(ANIMALS * SHOTS_EACH)]
    jpegs = [simplejpeg.encode_jpeg(np.ascontiguousarray(shot), quality=60) for shot in shots]
    vectors = embedder.embed(jpegs)
    waits = {"answer": "new", "status": "new", "waiting": True, "answered_at": "", "stamp": 0, "frame_pixels": 0}
    with Gallery.new(path) as gallery, gallery.writing():
        space.claim(gallery, embedder)
        for place in range(count):
            number = log.store(gallery.db, picture_key(f"{place:064x}", WHOLE), waits)
            # The last bytes make each crop another file, so that none is found in a cache.
            log.store_crop(gallery.db, number, jpegs[place % len(jpegs)] + place.to_bytes(4, "big"))
            log.store_vector(gallery.db, number, vectors[place % len(jpegs)])


def group_the_rest(gallery: Gallery, first: int) -> None:
    together = defaultdict(list)
    for number in range(first + 1, log.count(gallery.db, Filter()) + 1):
        together[(number - 1) // BLOCK, (number - 1) % ANIMALS].append(number)
    with gallery.writing():
        for numbers in together.values():
            groups.store(gallery.db, numbers, None)


def cpu_ms(work: Callable[[], object]) -> float:
    start_s = time.process_time()
    work()
    return 1000 * (time.process_time() - start_s)


def measure(count: int) -> list[object]:
    embedder = Embedder(threads=1)
    with tempfile.TemporaryDirectory() as folder:
        fill(path := Path(folder, "study.db"), count, embedder)
        with Reviewer(path, embedder) as reviewer:
            grouping_ms = 0.0
            while not (grouped := count - groups.count_ungrouped(reviewer.gallery.db)):
                grouping_ms += cpu_ms(lambda: reviewer.group(seconds=0.5))
            group_the_rest(reviewer.gallery, grouped)
        with Reviewer(path, embedder) as reviewer:
            questions, questions_ms, verdicts_ms = [], [], []
            for _ in range(QUESTIONS + 1):
                questions_ms.append(cpu_ms(lambda: questions.append(reviewer.next())))
                verdicts_ms.append(cpu_ms(lambda: reviewer.name(questions[-1], f"animal {len(questions)}")))
    times_ms = questions_ms[0], statistics.median(questions_ms[1:]), statistics.median(verdicts_ms)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return [f"{count:,}", round(grouping_ms / grouped, 1), *map(round, times_ms), peak_mb]


if __name__ == "__main__":
    rows = []
    for size in (5_000, 50_000):
        with ProcessPoolExecutor(1) as own_process:  # so that each has its own peak
            rows.append(own_process.submit(measure, size).result())
        print(*rows[-1], sep=" | ", flush=True)
    write_table("reviewer.md", "scale", HEADER, rows)
