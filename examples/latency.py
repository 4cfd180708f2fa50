"""Time a model on each back end that is installed.

python examples/latency.py [MODEL]
"""

import sys

from edge_reid import profile

if __name__ == "__main__":
    for timing in profile(*sys.argv[1:], runs=100).timings:
        print(f"{timing.backend}: {timing.p50_ms:.2f} ms a crop, and {timing.cold_start_ms:.0f} ms to wake")
