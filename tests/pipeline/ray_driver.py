"""The command, with things that happen to it after some batches: `ray_driver.py EVENTS ARGUMENTS...`.

EVENTS is JSON. `kill_workers` and `kill_driver` give a number of batches. `holder` is the process whose descendants
are the cluster, by default this one. What it sees is printed as JSON Lines.
"""

import json
import os
import signal
import sys
from contextlib import suppress

import psutil

from edge_reid.cli.app import main
from edge_reid.pipeline import cluster
from edge_reid.pipeline.journal import Journal

WORKER_TITLES = ("ray::IDLE", "ray::_answer_on_worker")

events, add, batches = json.loads(sys.argv.pop(1)), Journal.add, 0


def processes():
    holder = psutil.Process(events.get("holder"))
    return [holder, *holder.children(recursive=True)]


def look():
    seen = {"listening": [], "workers": []}
    for process in processes():
        with suppress(psutil.Error):
            seen["listening"] += [each.laddr.ip for each in process.net_connections() if each.status == "LISTEN"]
            seen["workers"] += [process.pid] * "".join(process.cmdline()).startswith(WORKER_TITLES)
    print(json.dumps(seen), file=sys.__stdout__, flush=True)
    return seen


def add_and_act(self, frames, rows):
    global batches
    add(self, frames, rows)
    batches += 1
    if batches == 1:
        look()
    if batches == events.get("kill_workers"):
        for pid in look()["workers"]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    if batches == events.get("kill_driver"):
        os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    Journal.add = add_and_act
    cluster._BATCHES_AHEAD_A_WORKER = 2  # so that a short run still has batches to send after each event
    main()
