"""Asking whether the gallery's metric helps, by cross-validation, and turning it off or on."""

from dataclasses import astuple, dataclass

import numpy as np

from edge_reid.core.arrays import Floats, Indices
from edge_reid.core.errors import RefusedError
from edge_reid.core.files import PathLike
from edge_reid.gallery import calibrating
from edge_reid.gallery.catalogue import Gallery
from edge_reid.matching.metric import Metric
from edge_reid.matching.neighbours import ABSENT
from edge_reid.matching.scores import nearness
from edge_reid.matching.shortlist import ranks
from edge_reid.metrics.ranking import score
from edge_reid.store import catalogue, derived

FEWEST_INDIVIDUALS, FEWEST_PHOTOS_EACH = 6, 3
_FOLDS = 6
# In mAP. Less can come by chance.
_LEAST_GAIN = 0.5
_MOST_QUERIES = 400


@dataclass(frozen=True)
class Quality:
    """In percent, on photos and on whole individuals that the metric was not fitted to."""

    rank1: float
    mAP: float
    open_set: float
    """How often a known animal is named with a greater lead than a new animal gets."""


@dataclass(frozen=True)
class Tuned:
    kept: bool
    before: Quality
    after: Quality


def tune(gallery: PathLike) -> Tuned:
    """Cross-validate the metric that a gallery fits for itself, and leave it out while it gains nothing.

    A gallery needs no tuning by hand. This shows what its metric is worth, and undoes `reset`.

    Args:
        gallery: The gallery file.

    Example:
        report = tune("reserve.db")
        print(report.kept, report.before.mAP, report.after.mAP)
    """
    with Gallery(gallery) as opened:
        report = cross_validate(*calibrating.labelled_vectors(opened))
        photos, _ = catalogue.count_photos_and_owners(opened.db)
        _record(opened, None if report.kept else str(photos))
    return report


def reset(gallery: PathLike) -> None:
    """Use the model's own metric, however the gallery grows, until the next `tune`."""
    with Gallery(gallery) as opened:
        _record(opened, calibrating.OWN_METRIC_ALWAYS)


def _record(gallery: Gallery, metric_choice: str | None) -> None:
    with gallery.db.writing():
        gallery.db.set_meta(metric_choice=metric_choice)
        derived.store_fit(gallery.db, None)
    calibrating.store_if_builtin(gallery)


def cross_validate(vectors: Floats, labels: Indices) -> Tuned:
    if (np.bincount(labels) >= FEWEST_PHOTOS_EACH).sum() < FEWEST_INDIVIDUALS:
        raise RefusedError(
            f"tuning needs at least {FEWEST_INDIVIDUALS} individuals with {FEWEST_PHOTOS_EACH} photos each"
        )
    before, after = (_quality(vectors, labels, with_metric) for with_metric in (False, True))
    return Tuned(after.mAP >= before.mAP + _LEAST_GAIN and sum(astuple(after)) > sum(astuple(before)), before, after)


def _quality(vectors: Floats, labels: Indices, with_metric: bool) -> Quality:
    """Each fold holds out a sixth of the individuals as strangers, and a third of each other one's photos.

    A third is a run of neighbours in the order of enrolment, so that near-duplicate frames stay together.
    """
    counts = np.bincount(labels)
    _, places = ranks(labels)
    thirds = np.where(counts[labels] > 1, 3 * places // counts[labels], -1)
    figures, known_leads, new_leads = [], [], []
    for fold in range(_FOLDS):
        strangers = labels % _FOLDS == fold
        held = ~strangers & (thirds == fold % 3)
        fitted = ~strangers & ~held
        if not held.any():
            continue
        space = Metric.fit(vectors[fitted], labels[fitted]).apply(vectors) if with_metric else vectors
        known, new = (each[:: -(-len(each) // _MOST_QUERIES)] for each in map(np.flatnonzero, (held, strangers)))
        scores = score(space[known], labels[known].tolist(), space[fitted], labels[fitted].tolist())
        figures.append((scores.rank1, scores.mAP))
        leads, first = _leads(space[known], space[fitted], labels[fitted])
        known_leads.append(np.where(first == labels[known], leads, -np.inf))
        new_leads.append(_leads(space[new], space[fitted], labels[fitted])[0])
    ordered = np.sort(np.concatenate(new_leads))
    open_set = 100 * np.searchsorted(ordered, np.concatenate(known_leads)).mean() / len(ordered)
    rank1, mean_ap = np.mean(figures, axis=0).tolist()
    return Quality(rank1, mean_ap, float(open_set))


def _leads(queries: Floats, gallery: Floats, labels: Indices) -> tuple[Floats, Indices]:
    """How much nearer each query's first individual is than its second, and which is first."""
    similarity = queries @ gallery.T
    first = labels[similarity.argmax(1)]
    second = np.where(first[:, None] == labels, np.float32(ABSENT), similarity).max(1)
    return nearness(similarity.max(1)) - nearness(second), first
