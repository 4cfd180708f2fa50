"""The built-in model on real photos. The floors are the project's targets."""

from functools import cache

import numpy as np
import pytest

from edge_reid import Embedder, builtin, enroll, evaluate, identify
from edge_reid.evaluation.open_set import markings_among
from edge_reid.evaluation.protocol import embed_photos
from edge_reid.formats import read_photos
from edge_reid.matching.decision import Judge
from edge_reid.matching.index import Index

SPECIES = ("mpdd", "atrw", "opencows", "zebras")


@cache
def embedded(folder):
    return embed_photos(Embedder(), read_photos(folder).photos, thumbnails=True)


@pytest.fixture(scope="module")
def dogs(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("dogs") / "dogs.db"
    assert not enroll(path, data / "mpdd/gallery").errors
    return path


def test_dogs_are_named(dogs, data):
    rows = identify(dogs, data / "mpdd/query").sightings
    assert np.mean([f"/{row.candidates[0].identity}/" in row.path for row in rows]) >= 0.8


def test_int8_is_accurate_and_within_one_map_of_the_float_model(data):
    int8, fp32 = (
        evaluate(data / "mpdd/gallery", data / "mpdd/query", model, corrupt="seen") for model in (None, builtin.MASTER)
    )
    assert int8.clean.mAP >= max(82, fp32.clean.mAP - 1)
    assert int8.corrupted.mean.mAP >= max(72, fp32.corrupted.mean.mAP - 1)


def test_an_fp32_export_agrees_with_pytorch_at_batch_1_and_7(data, checkpoint, other_model):
    paths = [photo.path for photo in read_photos(data / "mpdd/query").photos[:7]]
    expected, exported = Embedder(checkpoint).embed(paths), Embedder(other_model, "onnxruntime")
    for batch in (1, 7):
        exported.backend.max_batch = batch
        assert (exported.embed(paths) * expected).sum(1).min() >= 0.9999


@pytest.mark.parametrize("name", SPECIES)
def test_matches_are_right_with_half_of_the_animals_enrolled(name, data):
    report = evaluate(data / name / "gallery", data / name / "query", corrupt="seen", open_set=True)
    assert all(each.mean.precision >= 95 for each in report.open_set.values())


@pytest.mark.parametrize("name", SPECIES)
def test_a_gallery_matches_no_animal_of_another_species(name, data):
    own = embedded(data / name / "gallery")
    judge, markings = Judge(Index.of(own.clean, own.names)), markings_among(own.thumbnails[0])
    for others in (embedded(data / other / "query") for other in SPECIES if other != name):
        for vector, small in zip(others.clean, others.thumbnails[0], strict=True):
            assert not judge.decide(vector[None], markings=markings(small)).identity


def test_camera_trap_frames(dogs, data):
    rows = identify(dogs, data / "camera-trap/frames", detections=data / "camera-trap/megadetector.json").sightings
    assert len({row.path for row in rows}) == 16 and len({row.path for row in rows if row.box}) == 7
    whole_frames = identify(dogs, data / "camera-trap/frames").sightings
    assert not {row.status for row in rows + whole_frames} & {"match", "error"}


def test_variants_of_one_frame(dogs, data, float_embedder):
    folder = data / "camera-trap/variants"
    assert [row.status == "error" for row in identify(dogs, folder)] == [False, False, False, True, False]
    names = ("", "_cmyk", "_with_exif_orientation", "_bw")
    plain, cmyk, turned, grey = float_embedder.embed([folder / f"african_elephants{name}.jpg" for name in names])
    assert min(plain @ cmyk, plain @ turned) > 0.99 and plain @ grey > 0.8
