"""A metric fitted to the user's own animals: centre, then damp the directions in which one individual varies."""

from dataclasses import dataclass

import numpy as np

from edge_reid.core.arrays import Floats, Indices

_MOST_AXES = 128
_FEW_QUERIES = 32
# On the training splits of tigers and cattle, floors from 0.5 to 4 rank about equally well.
_FLOOR, _PRIOR_INDIVIDUALS = 1.5, 2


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
    def fit(cls, vectors: Floats, labels: Indices) -> "Metric":
        """Whitening by the covariance within individuals, plus a floor.

        The floor is a share of the whole gallery's variance, so the small differences between near-duplicate frames
        stay under it, and change nothing.
        """
        _, labels, counts = np.unique(labels, return_inverse=True, return_counts=True)
        means = np.zeros((len(counts), vectors.shape[1]), np.float32)
        np.add.at(means, labels, vectors)
        means /= counts[:, None]
        variances, axes = _main_axes(vectors - means[labels])
        variances /= max(len(vectors) - len(counts), 1)
        floor = _FLOOR * vectors.var(0).mean() + 1e-9
        # The mean of a few individuals is mostly those individuals, so less of it is taken away.
        centre = means.mean(0) * len(counts) / (len(counts) + _PRIOR_INDIVIDUALS)
        gains = np.sqrt(floor / (variances + floor))
        return cls(*(np.asarray(each, np.float32) for each in (centre, axes, gains)))

    def apply(self, vectors: Floats) -> Floats:
        centred = np.atleast_2d(vectors - self.centre)
        return unit(centred + dots(dots(centred, self.axes) * (self.gains - 1), self.axes.T)).reshape(vectors.shape)


def _main_axes(residuals: Floats) -> tuple[Floats, Floats]:
    """The sums of squares along the axes in which the rows vary most, and those axes."""
    if len(residuals) < residuals.shape[1]:  # then the rows' own products make the smaller problem
        squares, mixtures = np.linalg.eigh(residuals.astype(float) @ residuals.T)
        axes = mixtures.T @ residuals
    else:
        squares, columns = np.linalg.eigh(residuals.T @ residuals)
        axes = columns.T
    kept = np.flatnonzero(squares > 1e-6)[-_MOST_AXES:]
    return squares[kept], unit(axes[kept])
