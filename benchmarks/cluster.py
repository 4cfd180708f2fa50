"""Time `identify` on a Ray cluster of one worker and of two, and write the table of docs/cluster.md.

    python -m benchmarks.cluster [--frames N]

It needs an idle machine with two cores, and takes about two minutes. Each worker is a node of its own on loopback.
"""

import argparse
import os
import secrets
import shutil
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from benchmarks.prepared import Prepared
from benchmarks.tables import as_markdown, write_table
from edge_reid import identify
from edge_reid.pipeline.finding import write_log
from edge_reid.pipeline.ray_session import LOCAL_ENVIRONMENT

TARGET = 1.7
FEW_FRAMES = 50
WORKERS = (8, 32, 128)


@dataclass(frozen=True)
class Run:
    wall_s: float
    driver_s: float
    """The CPU time of the driver's one writing thread, and its waits for the log to reach the disk."""
    rows: str


def run(address: str, gallery: Path, card: Path) -> Run:
    """One whole call, in which the driver joins the cluster and new workers load the models."""
    waits_s = []

    def timed_write_log(*arguments: object) -> None:
        started_s = time.perf_counter() - time.thread_time()
        write_log(*arguments)
        waits_s.append(time.perf_counter() - time.thread_time() - started_s)

    with tempfile.TemporaryDirectory(dir=gallery.parent) as folder:  # on a disk, which /tmp may not be
        copy, rows = shutil.copy(gallery, folder), Path(folder, "rows.csv")
        os.sync()  # or the log would wait for whatever was written before
        with patch("edge_reid.pipeline.identify.write_log", timed_write_log):
            wall_s, cpu_s = time.perf_counter(), time.thread_time()
            identify(copy, card, out=rows, log=True, ray=address)
            wall_s, cpu_s = time.perf_counter() - wall_s, time.thread_time() - cpu_s
        return Run(wall_s, cpu_s + sum(waits_s), rows.read_text())


def measure(gallery: Path, short_card: Path, card: Path) -> tuple[Run, Run, Run]:
    """One worker on the short card, and then one and two on the long one."""
    os.environ.update(LOCAL_ENVIRONMENT, RAY_AUTH_TOKEN=secrets.token_hex())
    from ray.cluster_utils import Cluster  # which reads the environment

    cluster = Cluster()
    try:
        cluster.add_node(num_cpus=1, include_dashboard=False)
        run(cluster.address, gallery, short_card)  # so that no timed run fills a cache
        short, one = (run(cluster.address, gallery, each) for each in (short_card, card))
        cluster.add_node(num_cpus=1)
        run(cluster.address, gallery, short_card)  # while the new node finishes starting
        return short, one, run(cluster.address, gallery, card)
    finally:
        cluster.shutdown()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--frames", type=int, default=2000)
    frames = parser.parse_args().frames
    prepared = Prepared(Path(os.environ["EDGE_REID_DATA"]))
    short, one, two = measure(prepared.gallery(), prepared.card(FEW_FRAMES), prepared.card(frames))
    assert one.rows == two.rows
    ratio = one.wall_s / two.wall_s
    # Less the short run, which leaves out what is done only once.
    worker_ms = 1e3 * (one.wall_s - short.wall_s) / (frames - FEW_FRAMES)
    driver_ms = 1e3 * (one.driver_s - short.driver_s) / (frames - FEW_FRAMES)
    speeds = ", ".join(f"{worker_ms / (worker_ms / count + driver_ms):.0f}x" for count in WORKERS)
    rows = [
        (f"{frames:,} frames on one worker", f"{one.wall_s:.1f} s"),
        ("On two", f"{two.wall_s:.1f} s"),
        (f"Ratio, with a target of {TARGET}", f"**{ratio:.2f}**" + (", missed" if ratio < TARGET else "")),
        ("Of each run, to join and load the models", f"{short.wall_s - FEW_FRAMES * worker_ms / 1e3:.1f} s"),
        ("A worker's time for a frame, *w*", f"{worker_ms:.1f} ms"),
        ("The driver's, *d*", f"{driver_ms:.2f} ms"),
        (f"Worked out: {', '.join(map(str, WORKERS))} workers against one", speeds),
        ("Worked out: the limit", f"{worker_ms / driver_ms:.0f}x, or {3.6 / driver_ms:.1f} million frames an hour"),
    ]
    print(as_markdown(("Figure", "Value"), rows))
    write_table("cluster.md", "cluster", ("Figure", "Value"), rows)
    return 0


if __name__ == "__main__":
    sys.exit(main())
