"""Rebuilding a query's embedding from a few photos. What all of them share, such as a pose, is split among them."""

import numpy as np

from edge_reid.core.arrays import Floats
from edge_reid.matching.metric import dots

# Compared on held-out dogs and on the training splits of tigers and cattle.
_RIDGE = 0.3


def blend_weights(vectors: Floats, similarity: Floats) -> Floats:
    """How much of each photo's vector comes closest to the query, of which `similarity` gives the cosines."""
    alike = dots(vectors, vectors) + _RIDGE * np.eye(len(vectors), dtype=np.float32)
    return np.asarray(np.linalg.solve(alike, similarity), np.float32)
