import json

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest

from edge_reid import Box
from edge_reid.core.box import StoredBox, as_box
from edge_reid.core.detection import Detection
from edge_reid.core.errors import InputError
from edge_reid.formats.frame import to_frames
from edge_reid.formats.megadetector import apply_detections
from edge_reid.media import PixelBox
from tests.helpers import LEFT, RIGHT, detections


def apply(root, names, file, threshold=None):
    frames = apply_detections(to_frames(Detection(root / name) for name in names), root, file, threshold)
    return [frame.failure or [animal.region for animal in frame.animals] for frame in frames]


def found(category, confidence, box):
    return {"category": category, "label": {"0": "animal"}.get(category, "human"), "conf": confidence, "bbox": box}


MIXED = [found("0", 0.9, LEFT), found("1", 0.9, RIGHT), found("0", 0.005, RIGHT), found("7", 0.9, RIGHT)]


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        (
            {
                "detection_categories": {"0": "animal", "1": "person"},
                "images": [{"file": "a.jpg", "failure": None, "max_detection_conf": "", "detections": MIXED}],
            },
            StoredBox(*LEFT),
        ),
        ({"predictions": [{"filepath": "/data/a.jpg", "detections": MIXED}]}, Box(*LEFT)),
        (
            {
                "annotations": [
                    {"img_id": "a.jpg", "bbox": [[1, 2, 31, 42]] * 2, "category": [0, 1], "confidence": [1, 1]}
                ]
            },
            PixelBox(1, 2, 30, 40, on_stored_pixels=True),
        ),
    ],
    ids=["timelapse", "speciesnet", "pytorch-wildlife"],
)
def test_only_confident_animals_are_kept(document, expected, tmp_path):
    (tmp_path / "d.json").write_text(json.dumps(document), encoding="utf-8-sig")
    assert apply(tmp_path, ["a.jpg"], tmp_path / "d.json") == [[expected]]


@pytest.mark.parametrize(
    ("info", "threshold", "kept"),
    [
        ({}, None, 1),
        ({}, 0.6, 0),
        ({"detector": "md_v4.1.0.pb"}, None, 0),
        ({"detector_metadata": {"typical_detection_threshold": 0.7}}, None, 0),
    ],
)
def test_the_threshold_suits_the_detector(info, threshold, kept, tmp_path):
    images = [{"file": "a.jpg", "detections": [found("1", 0.5, LEFT)]}]
    (tmp_path / "d.json").write_text(
        json.dumps({"info": info, "detection_categories": {"1": "animal"}, "images": images})
    )
    assert len(apply(tmp_path, ["a.jpg"], tmp_path / "d.json", threshold)[0]) == kept


def test_paths_from_another_machine_are_matched_to_the_folder(tmp_path):
    listed = {
        "D:\\card\\north\\c1\\1.JPG": [LEFT],
        "D:\\card\\south\\c1\\1.JPG": [RIGHT],
        "D:\\card\\north\\c2\\1.JPG": [],
    }
    file = detections(tmp_path / "d.json", listed)
    assert apply(tmp_path / "north", ["c1/1.JPG", "c2/1.JPG"], file) == [[Box(*LEFT)], []]
    assert apply(tmp_path, ["south/c1/1.JPG", "west/c1/1.JPG"], file) == [
        [Box(*RIGHT)],
        "the detections file does not list this photo",
    ]
    assert "2 entries" in apply(tmp_path / "renamed", ["c1/1.JPG"], file)[0]


def test_one_entry_is_not_shared_between_photos_of_one_name(tmp_path):
    file = detections(tmp_path / "d.json", {"1.JPG": [LEFT], "c1/2.JPG": [RIGHT]})
    unlisted = "the detections file does not list this photo"
    assert apply(tmp_path, ["c1/1.JPG", "c2/1.JPG", "c1/2.JPG", "2.JPG"], file) == [
        unlisted,
        unlisted,
        [Box(*RIGHT)],
        unlisted,
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"images": [', "not valid JSON"),
        ("[]", "not in MegaDetector's format"),
        ('{"detection_categories": {"1": "bird"}, "images": []}', "named 'animal'"),
        ('{"detection_categories": {"1": "animal"}, "images": [{"file": "z.jpg", "detections": []}]}', "none of the"),
    ],
)
def test_a_bad_file_names_the_cause(text, cause, tmp_path):
    (tmp_path / "d.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        apply(tmp_path, ["a.jpg"], tmp_path / "d.json")


@pytest.mark.parametrize(
    "document",
    [
        {
            "detection_categories": {"1": "unidentified animal", "2": "person", "4": "Panthera tigris"},
            "images": [{"file": "a.jpg", "detections": [found("4", 0.9, LEFT), found("2", 0.9, RIGHT)]}],
        },
        {
            "det_categories": {"0": "animal", "1": "person"},
            "clf_categories": {"0": "Panthera tigris"},
            "annotations": [
                {"img_id": "a.jpg", "bbox": [[1, 2, 31, 42]] * 2, "det_category": [1, 0], "det_confidence": [1, 0.9]}
                | {"clf_category": [0], "clf_confidence": [0.8]}
            ],
        },
        {
            "predictions": [
                {"filepath": "a.jpg", "detections": [found("0", 0.9, LEFT)], "prediction_score": 0.9}
                | {"prediction": "1;mammalia;carnivora;felidae;panthera;tigris;tiger"}
            ]
        },
    ],
    ids=["addaxai", "pytorch-wildlife", "speciesnet"],
)
def test_a_classifiers_species_is_kept_apart_from_the_users(document, tmp_path):
    (tmp_path / "d.json").write_text(json.dumps(document))
    (frame,) = apply_detections(to_frames([Detection(tmp_path / "a.jpg")]), tmp_path, tmp_path / "d.json")
    assert [(each.classified_as, each.species, each.confidence) for each in frame.animals] == [
        ("Panthera tigris", None, 0.9)
    ]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_box_on_the_stored_pixels_covers_the_same_ones_upright(orientation):
    stored = np.zeros((60, 100), np.uint8)
    stored[5:25, 10:40] = 255
    image = PIL.Image.fromarray(stored)
    image.getexif()[274] = orientation
    upright = np.asarray(PIL.ImageOps.exif_transpose(image))
    for region in (PixelBox(10, 5, 30, 20, on_stored_pixels=True), StoredBox(0.1, 5 / 60, 0.3, 20 / 60)):
        assert upright[as_box(region, *upright.shape, orientation).window(*upright.shape)].sum() == upright.sum()


@pytest.mark.parametrize(("second", "expected"), [(LEFT, [Box(*LEFT)]), (RIGHT, "the detections file has 2 entries")])
def test_a_photo_that_is_listed_twice_is_taken_if_the_entries_agree(second, expected, tmp_path):
    images = [{"file": "a.jpg", "detections": [found("1", 0.9, box)]} for box in (LEFT, second)]
    (tmp_path / "d.json").write_text(json.dumps({"images": images, "detection_categories": {"1": "animal"}}))
    assert apply(tmp_path, ["a.jpg"], tmp_path / "d.json")[0][: len(expected)] == expected


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ('"images": [{"file": "a.jpg", "detections": [{}]}]', "'conf' is missing, in the entry of a.jpg"),
        ('"images": [{"file": "a.jpg", "detections": [{"conf": 7}]}]', "not from 0 to 1, in the entry of a.jpg"),
        ('"images": [{"file": "b.jpg"}], "images": [{"file": "a.jpg"}]', "it has 'images' twice"),
    ],
)
def test_a_fault_is_named_with_its_place(members, cause, tmp_path):
    (tmp_path / "d.json").write_text(f'{{{members}, "detection_categories": {{"1": "animal", "2": null}}}}')
    with pytest.raises(InputError, match=cause):
        apply(tmp_path, ["a.jpg"], tmp_path / "d.json")
