"""Searching, opening and adding to galleries of clustered vectors."""

from functools import cache
from itertools import count

import faiss
import numpy as np
import pytest

from benchmarks.workloads import PHOTOS_EACH, Clusters
from edge_reid import Embedder, Identifier
from edge_reid.formats import read_photos
from edge_reid.matching.decision import CANDIDATES
from edge_reid.media import Picture

SIZES = (1000, 10_000, 100_000, 1_000_000)
QUERIES, CHECKED_QUERIES = 30, 2000


@pytest.fixture(scope="module")
def clusters(data):
    photos = read_photos(data / "mpdd/train").photos
    return Clusters(Embedder().embed(photo.path for photo in photos), [photo.identity for photo in photos])


@pytest.fixture(scope="module")
def file_of(clusters, tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    yield cache(lambda photos: clusters.write_gallery(photos, folder / f"{photos}.db"))
    for file in folder.iterdir():
        file.unlink()


@pytest.fixture(scope="module")
def crop(data):
    return Picture(read_photos(data / "mpdd/query").photos[0].path).crop()


def test_against_faiss(compare, benchmark, clusters, file_of):
    photos = 100_000
    flat = faiss.IndexFlatIP(512)
    for block in clusters.gallery(photos):
        flat.add(block)
    queries = clusters.queries(photos, CHECKED_QUERIES)
    with Identifier(file_of(photos)) as reid:
        rank = reid.recogniser.judge().rank
        compare(
            "One query against 100,000 vectors",
            lambda: [rank(query[None]) for query in queries[:QUERIES]],
            "FAISS `IndexFlatIP`",
            lambda: [flat.search(query[None], CANDIDATES) for query in queries[:QUERIES]],
            QUERIES,
            target=4,
        )
        ours = [[int(each.identity) for each in rank(query[None])] for query in queries]
    theirs = [
        list(dict.fromkeys(row // PHOTOS_EACH))[:CANDIDATES]
        for row in flat.search(queries, CANDIDATES * PHOTOS_EACH)[1]
    ]
    same = np.mean([set(mine) == set(other) for mine, other in zip(ours, theirs, strict=True)])
    benchmark.extra_info["work"] += f"; same top 5 for {same:.2%}"
    assert same >= 0.999


@pytest.mark.parametrize("photos", SIZES)
@pytest.mark.parametrize("step", ["Open", "Search", "Search and decide", "Enrol one more", "Then identify"])
def test_scale(measure, clusters, file_of, crop, photos, step):
    path, cell = file_of(photos), ("search", f"{photos:,}", step)
    queries = clusters.queries(photos, QUERIES)[:, None]
    with Identifier(path) as reid:
        if step == "Open":
            measure(*cell, reid.recogniser.judge)
            return
        judge = reid.recogniser.judge()

        def enrol(shifts=count()):  # noqa: B008
            assert reid.enroll(step, np.roll(crop, (len(step), next(shifts)), (0, 1))) == 1

        if step == "Enrol one more":
            measure(*cell, enrol, rounds=5)
        elif step == "Then identify":
            measure(*cell, lambda: reid.identify(crop), setup=enrol, rounds=5)
        else:
            ask = judge.rank if step == "Search" else judge.decide
            measure(*cell, lambda: [ask(query) for query in queries], items=QUERIES)
