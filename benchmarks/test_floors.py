"""What no tuning of ours could remove."""

import numkong
import numpy as np
import pytest
import simplejpeg

from benchmarks import workloads
from edge_reid import Embedder
from edge_reid.images.band import Scan


def test_the_network_at_the_peak_int8_rate(measure):
    side, repeats = 256, 200
    matrix = np.ones((side, side), np.int8)
    packed, macs = numkong.dots_pack(matrix, dtype="int8"), sum(part["macs"] for part in Embedder().info.costs.values())
    measure(
        "floors",
        "The built-in model's MACs, at one core's INT8 rate on a matrix product that fits its cache",
        "ms",
        lambda: [numkong.dots_packed(matrix, packed) and None for _ in range(repeats)],
        rounds=9,
        items=repeats * side**3 / macs,
    )


@pytest.mark.parametrize("kind", ["real", "pasted"])
@pytest.mark.parametrize("rows", ["all rows", "the rows that a box needs"])
def test_entropy_decoding(measure, data, tmp_path, kind, rows):
    """An eighth of the scale, in which a block is one pixel, leaves next to nothing else to do."""
    tigers = workloads.read_photos(data / "atrw/train").photos[:32]
    frames = workloads.real_frames(data) if kind == "real" else workloads.pasted_frames(data, tigers, tmp_path)
    scans = [(Scan.of(path.read_bytes()), box) for path, box in frames]

    def decode(scan, box):
        if rows == "all rows":
            return simplejpeg.decode_jpeg(scan.data, min_height=1, min_width=1, strict=False)
        span = box.window(scan.height, scan.width)[0]
        return scan.decode(range(span.start, span.stop), 8)

    row = f"Entropy decoding of a {kind} frame, {rows}"
    measure("floors", row, "ms", lambda: [decode(*each) for each in scans], rounds=5, items=len(scans))
