from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_reid import Gallery, Identifier
from edge_reid.core.detection import Detection
from edge_reid.core.errors import GalleryError
from edge_reid.gallery import tuning
from edge_reid.gallery.check import check
from edge_reid.gallery.loading import load_index
from edge_reid.matching.decision import Judge
from edge_reid.matching.evidence import Evidence
from edge_reid.matching.index import Index
from edge_reid.matching.metric import Metric, unit
from edge_reid.media import resize
from edge_reid.media.drawn import varied_crops
from edge_reid.store.records import Cutout
from tests.helpers import encode, scene, shot


def species(seed, kinship=1.0, noise=0.5, individuals=30, shots=6, poses=0.0):
    """Vectors (individuals, shots, 96): a shared direction, an individual one, noise, and a few strong poses."""
    rng = np.random.default_rng(seed)
    own = kinship * rng.normal(size=96) + rng.normal(size=(individuals, 1, 96))
    pose = poses * rng.normal(size=(individuals, shots, 4)) @ rng.normal(size=(4, 96))
    return unit(own + pose + noise * rng.normal(size=(individuals, shots, 96)))


def index_of(vectors):
    return Index.of(
        vectors.reshape(-1, vectors.shape[2]), [f"{i:02d}" for i in range(len(vectors)) for _ in vectors[0]]
    )


@pytest.mark.parametrize("kinship", [0, 1, 2.5])
def test_the_bar_follows_the_species(kinship):
    vectors = species(0, kinship)
    judge = Judge(index_of(vectors[:15, :5]))
    assert [judge.decide(each[None]).identity for each in vectors[:15, 5]] == [f"{i:02d}" for i in range(15)]
    strangers = [judge.decide(each[None]).status for each in vectors[15:, 5]]
    assert "match" not in strangers and strangers.count("new") >= 10
    assert not any(judge.decide(each[None]).identity for each in species(1, kinship)[:, 0])


@pytest.mark.parametrize("copies", [1, 3], ids=["plain", "with-near-duplicates"])
def test_a_species_that_cannot_be_told_apart_is_uncertain_and_says_why(copies):
    vectors = species(0, kinship=5, noise=4).repeat(copies, axis=1)
    vectors = unit(vectors + 0.01 * np.random.default_rng(0).normal(size=vectors.shape))
    result = Judge(index_of(vectors)).decide(vectors[0, :1])
    assert result.status == "uncertain" and "cannot tell" in result.reason


def test_near_duplicates_alone_are_no_evidence():
    bursts = species(0, noise=0.02)
    assert Evidence.of(index_of(bursts)).rank1 == Evidence.of(index_of(bursts[:, :1])).rank1


def test_one_animal_under_two_names_is_not_named():
    vectors = species(0, shots=9)
    result = Judge(index_of(np.concatenate([vectors[:, :4], vectors[:1, 4:8]]))).decide(vectors[0, 8:])
    assert result.status == "uncertain" and {each.identity for each in result.candidates[:2]} == {"00", "30"}


@given(st.integers(0, 1000), st.integers(1, 9), st.integers(1, 4))
def test_candidates_are_the_best_distinct_individuals(seed, individuals, shots):
    vectors = species(seed, noise=2, individuals=individuals, shots=shots + 1)
    result = Judge(index_of(vectors[:, 1:])).decide(vectors[0, :1])
    best = sorted(((max(each[1:] @ vectors[0, 0]), f"{i:02d}") for i, each in enumerate(vectors)), reverse=True)[:5]
    assert [each.identity for each in result.candidates] == [name for _, name in best]
    assert [each.similarity for each in result.candidates] == pytest.approx([value for value, _ in best], abs=1e-5)
    assert (result.status == "uncertain") == bool(result.reason)


def test_an_empty_gallery_and_a_lone_individual(tmp_path):
    Gallery.new(tmp_path / "g.db").close()
    with Identifier(tmp_path / "g.db") as reid:
        assert reid.identify(shot(0)).status == "new"
        reid.enroll("Raja", [shot(0, 1), shot(0, 2)])
        assert "only one individual" in reid.identify(shot(0)).reason
        assert reid.identify(shot(0, 1)).identity == "Raja"


def test_blank_frames_and_empty_scenes_never_match(reid):
    for image in (np.zeros((200, 300, 3), np.uint8), np.full((200, 300, 3), 255, np.uint8), scene()):
        assert reid.identify(image).status != "match"


def test_species_and_viewpoint_limit_matching_only_where_both_sides_state_one(reid):
    reid.enroll("Raja", [shot(12, seed) for seed in range(3)], species="Tiger", viewpoint="left")
    for stated in ({}, {"species": "tiger"}, {"viewpoint": "LEFT"}):
        assert reid.identify(shot(12), **stated).identity == "Raja"
    for stated in ({"species": "zebra"}, {"viewpoint": "right"}):
        assert "Raja" not in [each.identity for each in reid.identify(shot(12), **stated).candidates]
    assert reid.identify(shot(12), viewpoint="right").status == "uncertain"
    assert reid.identify(shot(1), species="zebra", viewpoint="right").identity == "drawn-1"


def stored(path, vectors):
    with Gallery(path, create=True) as gallery, gallery.db.writing():
        gallery.db.set_meta(embedding_dim=vectors.shape[2])
        for i, k in np.ndindex(vectors.shape[:2]):
            gallery.add(Detection(Path(f"{i}/{k}"), f"{i:02d}"), Cutout(f"{i}/{k} 0 0 1 1", b""), vectors[i, k])
    return path


def test_the_metric_is_whitening_with_shrinkage():
    index = index_of(species(0, poses=0.5))
    residuals = index.vectors - index.vectors.reshape(30, 6, 96).mean(1)[index.labels]
    covariance = residuals.T @ residuals
    centred = index.vectors - index.vectors.mean(0)
    products = centred @ np.linalg.inv(covariance + 2 * np.trace(covariance) / 96 * np.eye(96)) @ centred.T
    found = Metric.fit(index.vectors, index.labels, 2).apply(index.vectors)
    assert np.allclose(found @ found.T, products / np.sqrt(np.outer(*[products.diagonal()] * 2)), atol=1e-3)


def test_tuning_is_kept_when_it_gains_and_leaves_the_vectors_as_they_were(tmp_path):
    vectors = species(0, poses=1)
    tuned = tuning.tune(stored(tmp_path / "g.db", vectors))
    assert tuned.kept and tuned.after.rank1 > tuned.before.rank1 + 10 and tuned.after.open_set > tuned.before.open_set
    with Gallery(tmp_path / "g.db") as gallery:
        assert load_index(gallery).metric is not None
        tuning.reset(gallery.path)
        assert np.array_equal(load_index(gallery).vectors, vectors.reshape(-1, 96))


def test_tuning_is_dropped_when_it_does_not_gain_and_refused_on_too_little(tmp_path):
    assert not tuning.tune(stored(tmp_path / "g.db", species(0, kinship=0, noise=0.1))).kept
    with pytest.raises(GalleryError, match="at least 6 individuals"):
        tuning.tune(stored(tmp_path / "few.db", species(0, individuals=4)))


def test_check_finds_the_mislabelled_photo_and_says_what_to_do(tmp_path):
    vectors = species(0, noise=0.8, shots=7)
    vectors[3, 2] = vectors[8, 6]
    found = check(stored(tmp_path / "g.db", vectors[:, :6]))
    assert found.separation == "good" and "gallery move" in found.advice[0]
    assert [(each.source, each.identity, each.looks_like) for each in found.suspects] == [("3/2", "03", "08")]
    poor = check(stored(tmp_path / "poor.db", species(0, noise=5)))
    assert poor.separation.startswith("too poor") and "edge-reid train" in poor.advice[-1]


def test_whole_frames_are_not_named_for_their_scenery(tmp_path):
    def frame(scenery, animal=None, left=40):
        pixels = resize(scenery, (720, 960)).copy()
        if animal is not None:
            pixels[400:592, left : left + 256] = shot(animal)
        return pixels

    crops = varied_crops((240, 320), 12)[1::3]
    views = [
        (crop * np.roll([1, 0.6, 0.3], number) ** (number < 3)).astype(np.uint8) for number, crop in enumerate(crops)
    ]
    with Identifier(tmp_path / "g.db") as reid:
        for number, view in enumerate(views):
            reid.enroll(f"n{number}", [frame(view, number), frame(view, number, 300)])
        for other in (frame(views[0]), frame(views[0], 7), frame(views[0], 1, 500)):
            assert reid.identify(other).status != "match"
        assert any("scenery" in reid.identify(frame(view)).reason for view in views)
        assert reid.identify(encode(frame(views[0], 0))).identity == "n0"


@pytest.mark.parametrize(
    ("first", "second", "status"), [(0.6, 0, "match"), (0.6, 0.6, "uncertain"), (0, 0, "uncertain")]
)
def test_markings_settle_a_doubt_only_if_they_fit_the_first_candidate_alone(first, second, status):
    vectors = species(0, noise=1.2)
    judge = Judge(index_of(vectors[:, :5]))
    query = next(each[None] for each in vectors[:, 5] if 0.6 < judge.decide(each[None]).confidence < 0.85)
    leader = int(judge.decide(query).candidates[0].identity)
    result = judge.decide(
        query, markings=lambda numbers: np.array([first if n // 5 == leader else second for n in numbers])
    )
    assert result.status == status


def test_a_clear_answer_takes_no_second_look():
    vectors = species(0)
    result = Judge(index_of(vectors[:, :5])).decide(vectors[0, 5:], markings=lambda numbers: pytest.fail("it looked"))
    assert result.identity == "00"
