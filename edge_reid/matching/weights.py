"""The matcher's fixed weights, which `python -m benchmarks.matcher.fit` makes."""

import zlib
from functools import cache

import numpy as np

from edge_reid import builtin
from edge_reid.core.arrays import Floats


@cache
def shipped() -> dict[str, Floats]:
    with np.load(builtin.MATCHER) as arrays:
        return dict(arrays)


@cache
def markings_version() -> int:
    """Stored markings compare only with those that the same network described."""
    return zlib.crc32(shipped()["descriptor.head"].tobytes())


@cache
def version() -> int:
    """A gallery's calibration holds only for the weights that it was measured with."""
    return zlib.crc32(builtin.MATCHER.read_bytes())
