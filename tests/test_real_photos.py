"""The built-in model on real photos."""

import numpy as np
import PIL.Image
import pytest

from benchmarks.darkness import darken_queries
from edge_reid import Embedder, Identifier, builtin, enroll, evaluate, identify
from edge_reid.formats import read_photos

SPECIES = ("mpdd", "atrw", "opencows", "zebras")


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
    assert int8.clean.mAP >= max(81, fp32.clean.mAP - 1)
    assert int8.corrupted.mean.mAP >= max(72, fp32.corrupted.mean.mAP - 1)


@pytest.mark.parametrize("name", ["mpdd", "atrw"])
def test_darkness_costs_under_a_tenth_of_the_map(name, data, tmp_path):
    darken_queries(data / name, tmp_path)
    by_day, in_the_dark = (evaluate(each / "gallery", each / "query").clean.mAP for each in (data / name, tmp_path))
    assert in_the_dark > 0.9 * by_day


def test_an_fp32_export_agrees_with_pytorch_at_batch_1_and_7(data, checkpoint, other_model):
    paths = [photo.path for photo in read_photos(data / "mpdd/query").photos[:7]]
    expected, exported = Embedder(checkpoint).embed(paths), Embedder(other_model, "onnxruntime")
    for batch in (1, 7):
        exported.backend.max_batch = batch
        assert (exported.embed(paths) * expected).sum(1).min() >= 0.9999


@pytest.mark.parametrize("name", SPECIES)
def test_a_gallery_matches_no_animal_of_another_species(name, data, tmp_path):
    others = [photo.path for other in SPECIES if other != name for photo in read_photos(data / other / "query").photos]
    with Identifier(tmp_path / "g.db") as reid:
        for folder in sorted((data / name / "gallery").iterdir())[:12]:
            reid.enroll(folder.name, sorted(folder.iterdir())[:4])
        assert not any(result.identity for result in reid.identify_many(others[::8]))


def test_camera_trap_frames(dogs, data):
    rows = identify(dogs, data / "camera-trap/frames", detections=data / "camera-trap/megadetector.json").sightings
    assert len({row.path for row in rows}) == 16 and len({row.path for row in rows if row.box}) == 7
    whole_frames = identify(dogs, data / "camera-trap/frames").sightings
    assert not {row.status for row in rows + whole_frames} & {"match", "error"}


def test_variants_of_one_frame(dogs, data, float_embedder):
    folder = data / "camera-trap/variants"
    for detector in ("auto", "none"):
        failed = [row.path for row in identify(dogs, folder, detector=detector) if row.status == "error"]
        assert failed == [str(sorted(folder.iterdir())[3])]
    names = ("", "_cmyk", "_with_exif_orientation", "_bw")
    plain, cmyk, turned, grey = float_embedder.embed([folder / f"african_elephants{name}.jpg" for name in names])
    with PIL.Image.open(folder / "african_elephants.jpg") as image:
        (made_grey,) = float_embedder.embed(image.convert("L"))
    assert min(plain @ cmyk, plain @ turned) > 0.99 and made_grey @ grey > 0.95
