"""`tune` and `check`, on made vectors whose faults are known."""

from pathlib import Path

import numpy as np
import pytest

from edge_reid import Gallery, Identifier
from edge_reid.core.detection import Detection
from edge_reid.core.errors import GalleryError
from edge_reid.gallery import tuning
from edge_reid.gallery.calibrating import choose_metric
from edge_reid.gallery.check import check
from edge_reid.gallery.loading import load_index
from edge_reid.matching.metric import Metric, unit
from edge_reid.store.records import Cutout
from tests.helpers import scene, shot


def species(seed, kinship=1.0, noise=0.5, individuals=30, shots=6, poses=0.0):
    """Vectors (individuals, shots, 96): a shared direction, an individual one, noise, and a few strong poses."""
    rng = np.random.default_rng(seed)
    own = kinship * rng.normal(size=96) + rng.normal(size=(individuals, 1, 96))
    pose = poses * rng.normal(size=(individuals, shots, 4)) @ rng.normal(size=(4, 96))
    return unit(own + pose + noise * rng.normal(size=(individuals, shots, 96)))


def stored(path, vectors):
    with Gallery(path, create=True) as gallery, gallery.db.writing():
        gallery.db.set_meta(embedding_dim=vectors.shape[2])
        for i, k in np.ndindex(vectors.shape[:2]):
            gallery.add(Detection(Path(f"{i}/{k}"), f"{i:02d}"), Cutout(f"{i}/{k} 0 0 1 1", b""), vectors[i, k])
    return path


@pytest.mark.parametrize("individuals", [8, 30])  # fewer photos than dimensions, and more
def test_the_metric_is_whitening_with_a_floor(individuals):
    shots = species(0, poses=0.5, individuals=individuals)
    vectors, labels = shots.reshape(-1, 96), np.repeat(np.arange(individuals), 6)
    residuals = vectors - shots.mean(1)[labels]
    covariance = residuals.T @ residuals / (len(vectors) - individuals) + 1.5 * vectors.var(0).mean() * np.eye(96)
    centred = vectors - vectors.mean(0) * individuals / (individuals + 2)
    products = centred @ np.linalg.inv(covariance) @ centred.T
    found = Metric.fit(vectors, labels).apply(vectors)
    assert np.allclose(found @ found.T, products / np.sqrt(np.outer(*[products.diagonal()] * 2)), atol=1e-3)


def test_near_duplicates_and_single_photos_teach_the_metric_nothing():
    singles = species(0)[:, 0]
    frames = unit(np.repeat(singles, 4, 0) + 1e-3 * np.random.default_rng(0).standard_normal((120, 96)))
    assert Metric.fit(frames, np.repeat(np.arange(30), 4)).gains.min() > 0.99
    assert np.isfinite(Metric.fit(singles, np.arange(30)).apply(singles)).all()


def test_the_metric_is_on_by_itself_off_after_a_reset_and_on_again_after_tuning(tmp_path):
    vectors = species(0, poses=1)
    with Gallery(stored(tmp_path / "g.db", vectors)) as gallery:
        assert choose_metric(gallery) is not None
        tuning.reset(gallery.path)
        assert choose_metric(gallery) is None
        tuned = tuning.tune(gallery.path)
        assert tuned.kept and tuned.after.rank1 > tuned.before.rank1 + 10
        assert choose_metric(gallery) is not None
        assert np.array_equal(load_index(gallery).vectors, vectors.reshape(-1, 96))


def test_a_metric_that_gains_nothing_is_left_out_and_not_advised(tmp_path):
    path = stored(tmp_path / "g.db", species(0, kinship=0, noise=0.1))
    assert not tuning.tune(path).kept
    with Gallery(path) as gallery:
        assert choose_metric(gallery) is None
    assert "tune" not in " ".join(check(path).advice)
    with pytest.raises(GalleryError, match="at least 6 individuals"):
        tuning.tune(stored(tmp_path / "few.db", species(0, individuals=4)))


def test_check_finds_the_mislabelled_photo_and_says_what_to_do(tmp_path):
    vectors = species(0, noise=0.8, shots=7)
    vectors[3, 2] = vectors[8, 6]
    found = check(stored(tmp_path / "g.db", vectors[:, :6]))
    assert found.separation == "good" and "gallery move" in found.advice[0]
    assert [(each.source, each.identity, each.looks_like) for each in found.suspects] == [("3/2", "03", "08")]
    poor = check(stored(tmp_path / "poor.db", species(0, noise=5)))
    assert poor.separation == "poor" and "edge-reid train" in poor.advice[-1]


def test_check_finds_junk_and_one_animal_under_two_names_and_nothing_in_a_sound_gallery(gallery):
    sound = check(gallery)
    assert not (sound.junk or sound.duplicates or sound.suspects)
    with Identifier(gallery) as reid:
        reid.enroll("twin", [shot(2, seed) for seed in range(3)])
        reid.enroll("drawn-5", scene())
        reid.enroll("drawn-6", shot(4))  # one wrong name, which does not make two animals one
        junk = reid.gallery.photos("drawn-5")[-1].id
    found = check(gallery)
    assert [each.photo for each in found.junk] == [junk]
    assert [(each.identity, each.other) for each in found.duplicates] == [("drawn-2", "twin")]
