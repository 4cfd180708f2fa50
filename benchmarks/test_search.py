"""Searching, opening and adding to galleries of clustered vectors."""

from functools import cache
from itertools import count

import faiss
import numpy as np
import pytest

from benchmarks.workloads import PHOTOS_EACH, Clusters
from edge_reid import Embedder, Identifier
from edge_reid.formats import read_photos
from edge_reid.gallery.loading import load_index
from edge_reid.matching.decision import CANDIDATES
from edge_reid.matching.shortlist import shortlist
from edge_reid.media import Picture

SIZES = (1000, 10_000, 100_000)
QUERIES, CHECKED_QUERIES = 30, 1000


@pytest.fixture(scope="module")
def clusters(data):
    photos = read_photos(data / "mpdd/train").photos
    return Clusters(Embedder().embed(photo.path for photo in photos), [photo.identity for photo in photos])


@pytest.fixture(scope="module")
def file_of(clusters, data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    crops = [Picture(photo.path).crop() for photo in read_photos(data / "mpdd/train").photos[::4]]
    yield cache(lambda photos: clusters.write_gallery(photos, folder / f"{photos}.db", crops))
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
        index = load_index(reid.gallery)  # with no metric, as FAISS has none
        compare(
            "One query against 100,000 vectors",
            lambda: [shortlist(index, query) for query in queries[:QUERIES]],
            "FAISS `IndexFlatIP`",
            lambda: [flat.search(query[None], CANDIDATES) for query in queries[:QUERIES]],
            QUERIES,
            target=4,
        )
        nearest = (dict.fromkeys(index.labels[shortlist(index, query).rows].tolist()) for query in queries)
        ours = [[int(index.names[label]) for label in labels][:CANDIDATES] for labels in nearest]
    theirs = [
        list(dict.fromkeys(row // PHOTOS_EACH))[:CANDIDATES]
        for row in flat.search(queries, CANDIDATES * PHOTOS_EACH)[1]
    ]
    same = np.mean([set(mine) == set(other) for mine, other in zip(ours, theirs, strict=True)])
    benchmark.extra_info["work"] += f"; same top 5 for {same:.2%}"
    assert same >= 0.999


@pytest.mark.parametrize("photos", SIZES)
@pytest.mark.parametrize("step", ["Open", "Search", "Identify a stranger", "Enrol one more", "Then identify"])
def test_scale(measure, clusters, file_of, crop, data, photos, step):
    path, cell = file_of(photos), ("search", f"{photos:,}", step)
    queries = clusters.queries(photos, QUERIES)
    with Identifier(path) as reid:
        if step == "Open":
            measure(*cell, reid.recogniser.matcher)
            return
        index = reid.recogniser.matcher().index

        def enrol(shifts=count()):  # noqa: B008
            assert reid.enroll(step, np.roll(crop, (len(step), next(shifts)), (0, 1))) == 1

        if step == "Enrol one more":
            measure(*cell, enrol, rounds=5)
        elif step == "Then identify":
            measure(*cell, lambda: reid.identify(crop), setup=enrol, rounds=5)
        elif step == "Search":
            measure(*cell, lambda: [shortlist(index, query) for query in queries], items=QUERIES)
        else:
            strangers = [Picture(photo.path).crop() for photo in read_photos(data / "mpdd/query").photos[:QUERIES]]
            measure(*cell, lambda: [reid.identify(each) for each in strangers], items=QUERIES)
