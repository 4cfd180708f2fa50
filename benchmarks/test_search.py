"""Searching, opening and adding to galleries of clustered vectors."""

import shutil
from itertools import count

import faiss
import numpy as np
import pytest

from benchmarks.prepared import SEARCH_SIZES
from benchmarks.workloads import PHOTOS_EACH
from edge_reid import Identifier
from edge_reid.gallery.loading import load_index
from edge_reid.gallery.recognition import Recogniser
from edge_reid.matching.decision import CANDIDATES
from edge_reid.matching.shortlist import shortlist

QUERIES, CHECKED_QUERIES = 30, 1000


def test_against_faiss(compare, prepared):
    photos, clusters = 100_000, prepared.clusters
    queries = clusters.queries(photos, CHECKED_QUERIES)
    flat = faiss.IndexFlatIP(queries.shape[1])
    for block in clusters.gallery(photos):
        flat.add(block)
    with Identifier(prepared.search_gallery(photos)) as reid:
        index = load_index(reid.gallery)  # with no metric, as FAISS has none
        figures = compare(
            "One query against 100,000 vectors",
            lambda query: shortlist(index, query),
            {"FAISS `IndexFlatIP`": lambda query: flat.search(query[None], CANDIDATES)},
            list(queries[:QUERIES]),
            target=4,
            rounds=3,
        )
        nearest = (dict.fromkeys(index.labels[shortlist(index, query).rows].tolist()) for query in queries)
        ours = [[int(index.names[label]) for label in labels][:CANDIDATES] for labels in nearest]
    theirs = [
        list(dict.fromkeys(row // PHOTOS_EACH))[:CANDIDATES]
        for row in flat.search(queries, CANDIDATES * PHOTOS_EACH)[1]
    ]
    same = np.mean([set(mine) == set(other) for mine, other in zip(ours, theirs, strict=True)])
    figures["work"] += f"; same top 5 for {same:.2%}"
    assert same >= 0.999


@pytest.fixture(scope="module")
def strangers(prepared):
    return prepared.crops("mpdd/query")[:QUERIES]


@pytest.fixture(scope="module", params=SEARCH_SIZES)
def opened(request, prepared, tmp_path_factory):
    """A copy, since photos are added to it."""
    path = shutil.copy(prepared.search_gallery(request.param), folder := tmp_path_factory.mktemp("search"))
    with Identifier(path) as reid:
        reid.recogniser.matcher()
        yield request.param, reid
    shutil.rmtree(folder)


@pytest.mark.parametrize("step", ["Open", "Search", "Identify a stranger", "Enrol one more", "Then identify"])
def test_scale(measure, prepared, opened, strangers, step):
    photos, reid = opened
    cell, shifts = ("search", f"{photos:,}", step), count()

    def enrol():
        assert reid.enroll(step, np.roll(strangers[0], (len(step), next(shifts)), (0, 1))) == 1

    if step == "Open":
        measure(*cell, Recogniser(reid.gallery, reid.embedder).matcher)
    elif step == "Search":
        index, queries = reid.recogniser.matcher().index, prepared.clusters.queries(photos, QUERIES)
        measure(*cell, lambda: [shortlist(index, query) for query in queries], items=QUERIES)
    elif step == "Identify a stranger":
        measure(*cell, lambda: [reid.identify(each) for each in strangers], items=QUERIES)
    elif step == "Enrol one more":
        measure(*cell, enrol, rounds=5)
    else:
        measure(*cell, lambda: reid.identify(strangers[0]), setup=enrol, rounds=5)
