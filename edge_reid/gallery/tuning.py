"""Fitting the metric on the device, and keeping it only if cross-validation gains."""

from dataclasses import astuple, dataclass

import numpy as np

from edge_reid.core.arrays import Floats, Indices
from edge_reid.core.errors import GalleryError, RefusedError
from edge_reid.core.files import PathLike
from edge_reid.gallery.catalogue import Gallery
from edge_reid.gallery.loading import load_index
from edge_reid.matching.evidence import ABSENT, distance
from edge_reid.matching.index import Index
from edge_reid.matching.metric import Metric
from edge_reid.metrics.ranking import score
from edge_reid.store.derived import store_metric

FEWEST_INDIVIDUALS, FEWEST_PHOTOS_EACH = 6, 3
SHRINKAGES = (8.0, 2.0)
_FOLDS = 6
# In mAP. Less can come by chance.
_LEAST_GAIN = 0.5
_MOST_PHOTOS, _MOST_QUERIES = 20_000, 400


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
    with Gallery(gallery) as opened:
        index = load_index(opened, tuned=False)
        metric, report = choose_metric(index)
        with opened.db.writing():
            if opened.db.meta()["revision"] != index.revision:
                raise GalleryError(f"{opened.path} was changed during tuning: tune it again")
            store_metric(opened.db, metric)
    return report


def reset(gallery: PathLike) -> None:
    with Gallery(gallery) as opened:
        store_metric(opened.db, None)


def choose_metric(index: Index) -> tuple[Metric | None, Tuned]:
    counts = np.bincount(index.labels)
    if (counts >= FEWEST_PHOTOS_EACH).sum() < FEWEST_INDIVIDUALS:
        raise RefusedError(
            f"tuning needs at least {FEWEST_INDIVIDUALS} individuals with {FEWEST_PHOTOS_EACH} photos each"
        )
    # Of a very large gallery, the individuals with the most photos say enough.
    richest = np.argsort(-counts, kind="stable")
    chosen = richest[: max(int((counts[richest].cumsum() <= _MOST_PHOTOS).sum()), FEWEST_INDIVIDUALS)]
    used = np.isin(index.labels, chosen)
    vectors, labels = index.vectors[used], np.unique(index.labels[used], return_inverse=True)[1]
    before = _cross_validate(vectors, labels, None)
    trials = {shrinkage: _cross_validate(vectors, labels, shrinkage) for shrinkage in SHRINKAGES}

    def gains(quality: Quality) -> bool:
        no_worse = quality.rank1 >= before.rank1 and quality.open_set >= before.open_set
        return no_worse and quality.mAP >= before.mAP + _LEAST_GAIN

    best = max(trials, key=lambda shrinkage: (gains(trials[shrinkage]), sum(astuple(trials[shrinkage]))))
    report = Tuned(gains(trials[best]), before, trials[best])
    return Metric.fit(vectors, labels, best) if report.kept else None, report


def _cross_validate(vectors: Floats, labels: Indices, shrinkage: float | None) -> Quality:
    """Each fold holds out a sixth of the individuals as strangers, and a third of each other one's photos.

    A third is a run of neighbours in the order of enrolment, so that near-duplicate frames stay together.
    """
    order = np.argsort(labels, kind="stable")
    counts = np.bincount(labels)
    places = np.empty(len(labels), int)
    places[order] = np.arange(len(labels)) - (counts.cumsum() - counts)[labels[order]]
    thirds = np.where(counts[labels] > 1, 3 * places // counts[labels], -1)
    figures, known_leads, new_leads = [], [], []
    for fold in range(_FOLDS):
        strangers = labels % _FOLDS == fold
        held = ~strangers & (thirds == fold % 3)
        fitted = ~strangers & ~held
        if not held.any():
            continue
        space = vectors if shrinkage is None else Metric.fit(vectors[fitted], labels[fitted], shrinkage).apply(vectors)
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
    return distance(second) - distance(similarity.max(1)), first
