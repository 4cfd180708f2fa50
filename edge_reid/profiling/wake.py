"""Run in a new process: load a model, embed one crop, and print the peak memory in bytes."""

import json
import sys
from pathlib import Path

import numpy as np

from edge_reid.inference.embedder import Embedder


def peak_memory_bytes() -> int | None:
    # Linux's getrusage would report the parent's peak, which a child inherits.
    status = Path("/proc/self/status")
    if status.exists():
        return 1024 * int(status.read_text().split("VmHWM:")[1].split()[0])
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return None


if __name__ == "__main__":
    embedder = Embedder(**json.loads(sys.argv[1]))
    embedder.embed(np.zeros((*embedder.info.input_size, 3), np.uint8))
    print(json.dumps(peak_memory_bytes()), flush=True)
