"""A metric fitted to the user's own animals: centre, then damp the directions in which one individual varies."""

from dataclasses import dataclass

import numpy as np

from edge_reid.core.arrays import Floats, Indices

_MOST_AXES = 128
_FEW_QUERIES = 32


def dots(queries: Floats, rows: Floats) -> Floats:
    """`queries @ rows.T`. A few stay away from BLAS, whose threads spin for a tenth of a second after each call."""
    return np.asarray(np.einsum("qd,rd->qr", queries, rows) if len(queries) <= _FEW_QUERIES else queries @ rows.T)


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6), np.float32)


@dataclass(frozen=True)
class Metric:
    centre: Floats
    axes: Floats
    """Orthonormal rows."""
    gains: Floats
    """How much of each axis is kept, from 0 to 1. All other directions are kept whole."""

    @classmethod
    def fit(cls, vectors: Floats, labels: Indices, shrinkage: float) -> "Metric":
        """Whitening by the covariance within individuals plus `shrinkage` times its mean eigenvalue."""
        means = np.zeros((labels.max() + 1, vectors.shape[1]), np.float32)
        np.add.at(means, labels, vectors)
        counts = np.bincount(labels)
        means /= np.maximum(counts, 1)[:, None]
        residuals = vectors - means[labels]
        variances, axes = np.linalg.eigh(residuals.T @ residuals)
        floor = shrinkage * variances.mean() + 1e-9
        gains = np.sqrt(floor / (variances[-_MOST_AXES:].clip(0) + floor))
        return cls(
            *(np.asarray(each, np.float32) for each in (means[counts > 0].mean(0), axes[:, -_MOST_AXES:].T, gains))
        )

    def apply(self, vectors: Floats) -> Floats:
        centred = np.atleast_2d(vectors - self.centre)
        return unit(centred + dots(dots(centred, self.axes) * (self.gains - 1), self.axes.T)).reshape(vectors.shape)
