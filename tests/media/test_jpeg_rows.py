from functools import cache

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_reid import Box, Identifier, enroll, identify
from edge_reid.core.errors import ImageError
from edge_reid.media import Picture, jpeg_rows, load_crop, picture
from tests.helpers import detections, encode, save

KINDS = {
    "444": {},
    "422": {"subsampling": 1},
    "420": {"subsampling": 2},
    "420, a restart each row": {"subsampling": 2, "restart_marker_rows": 1},
    "422, restarts inside rows": {"subsampling": 1, "restart_marker_blocks": 24},
    "444, a restart each unit": {"restart_marker_blocks": 1},
    "grey": {"mode": "L", "restart_marker_blocks": 7},
}
TOP = Box(0.1, 0.05, 0.3, 0.2)


@cache
def frame(kind="422", orientation=None):
    options = dict(KINDS[kind])
    pixels = cv2.resize(np.random.default_rng(0).integers(0, 256, (150, 200, 3), np.uint8), (901, 683))
    image = PIL.Image.fromarray(pixels).convert(options.pop("mode", "RGB"))
    return encode(image, orientation=orientation, quality=80, **options)


@pytest.fixture
def no_whole_decode(monkeypatch):
    monkeypatch.setattr(picture, "decode", lambda *arguments: pytest.fail("the whole frame was decoded"))


@settings(max_examples=150)
@given(
    st.sampled_from(list(KINDS)),
    st.integers(1, 8),
    st.builds(Box, st.floats(0, 0.85), st.floats(0, 0.85), st.floats(0.15, 1), st.floats(0.15, 1)),
    st.sampled_from([1, 2, 4, 8]),
)
def test_a_band_has_exactly_the_pixels_of_a_whole_decode(kind, orientation, box, shrink):
    content = frame(kind, orientation)
    whole = picture.decode(content, picture.read_header(content), shrink)
    side = min(each.stop - each.start for each in box.window(*Picture(content).size)) // shrink
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(picture, "decode", None)
        assert np.array_equal(Picture(content, quick=True).crop(box, (side, side)), whole[box.window(*whole.shape[:2])])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda whole: whole[: len(whole) * 6 // 10], id="cut"),
        pytest.param(lambda whole: whole[:-300], id="cut-late"),
        pytest.param(lambda whole: whole[: len(whole) * 6 // 10] + b"\xff\xd9", id="cut-and-closed"),
        pytest.param(lambda whole: whole[: len(whole) * 6 // 10].ljust(len(whole), b"\xff"), id="erased"),
        pytest.param(lambda whole: whole[: len(whole) * 6 // 10] + whole, id="another-file-follows"),
    ],
)
def test_a_frame_that_is_cut_below_the_box_is_an_error(kind, damage):
    with pytest.raises(ImageError, match="truncated"):
        Picture(damage(frame(kind)), quick=True).crop(TOP)


@pytest.mark.parametrize(("mode", "options"), [("CMYK", {}), ("RGB", {"progressive": True})])
def test_other_jpegs_are_decoded_whole(mode, options):
    content = encode(PIL.Image.fromarray(Picture(frame()).crop()).convert(mode), **options)
    assert np.array_equal(Picture(content, quick=True).crop(TOP), Picture(content).crop(TOP))


@pytest.mark.parametrize("kind", KINDS)
def test_odd_endings_give_the_clean_crop(kind):
    whole = frame(kind)
    for content in (whole[:-2], whole + b"trailing \xff\xd0" * 9, whole[:-2] + bytes(40) + whole[-2:]):
        assert np.array_equal(Picture(content, quick=True).crop(TOP), Picture(whole).crop(TOP))


@settings(max_examples=150)
@given(st.sampled_from(list(KINDS)), st.integers(0, 700), st.integers(0, 255))
def test_any_changed_header_byte_gives_pixels_or_a_clear_error(kind, place, value):
    content = frame(kind)[:place] + bytes([value]) + frame(kind)[place + 1 :]
    try:
        found = Picture(content, quick=True).crop(TOP)
    except ImageError as error:
        assert str(error)
    else:
        assert np.array_equal(found, Picture(content, quick=True).crop(TOP))


def test_a_frame_is_decoded_once_for_all_boxes_and_an_empty_one_never(gallery, tmp_path, monkeypatch, no_whole_decode):
    for name in ("two.jpg", "none.jpg"):
        save(tmp_path / "card" / name, frame())
    boxes = detections(tmp_path / "md.json", {"two.jpg": [[0, 0, 0.5, 0.6], [0.6, 0.6, 0.2, 0.2]], "none.jpg": []})
    monkeypatch.setattr(Picture, "verify", lambda self: None)  # an answer that is no match reads the whole file
    calls, real = [], jpeg_rows.Scan.decode
    monkeypatch.setattr(jpeg_rows.Scan, "decode", lambda *arguments: calls.append(None) or real(*arguments))
    rows = identify(gallery, tmp_path / "card", detections=boxes).sightings
    assert [row.status in ("uncertain", "new", "other") for row in rows] == [False, True, True] and len(calls) == 1


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize(("needed", "smallest_box"), [((80, 80), 0.5), ((160, 160), 0.25), ((330, 330), 0.25)])
def test_an_overview_is_the_plain_one_and_spares_a_second_decode(needed, smallest_box, orientation, monkeypatch):
    opened = Picture(frame("420", orientation), quick=True)
    overview, plain = opened.overview(needed), Picture(frame("420", orientation), quick=True).crop(None, needed)
    assert np.allclose(overview.shape, plain.shape, atol=1) and abs(overview.mean() - plain.mean()) < 1
    monkeypatch.setattr(jpeg_rows.Scan, "decode", lambda *arguments: pytest.fail("it was decoded again"))
    assert min(opened.crop(Box(0.2, 0.2, smallest_box, smallest_box), (80, 80)).shape[:2]) >= 80


def test_enrolment_finds_a_late_cut_that_was_closed(tmp_path):
    closed = save(tmp_path / "known/Raja/1.jpg", frame()[:-3000] + b"\xff\xd9")
    (tmp_path / "known.csv").write_text("path,identity,x,y,w,h\nknown/Raja/1.jpg,Raja,0.1,0.05,0.3,0.2\n")
    assert "truncated" in enroll(tmp_path / "g.db", tmp_path / "known.csv").errors[0]
    with Identifier(tmp_path / "g.db") as reid, pytest.raises(ImageError, match="truncated"):
        reid.enroll("Raja", [closed], [TOP])


def test_real_frames_take_the_quick_way(data, monkeypatch):
    box, paths = Box(0.3, 0.3, 0.2, 0.2), sorted((data / "camera-trap/frames").rglob("*.*"))
    expected = [Picture(path).crop(box) for path in paths]
    monkeypatch.setattr(picture, "decode", None)
    assert len(paths) == 16
    for path, pixels in zip(paths, expected, strict=True):
        assert np.array_equal(Picture(path, quick=True).crop(box), pixels)


def test_the_scale_does_not_depend_on_how_a_frame_was_saved():
    box, size = Box(0, 0, 0.5, 0.5), (150, 150)
    assert np.array_equal(load_crop(frame()[:-2], size, box), load_crop(frame(), size, box))


@pytest.mark.parametrize(("side", "expected_px"), [(0.3, 103), (0.15, 51), (0.08, 55)])
def test_a_rough_crop_gives_up_at_most_half_of_the_scale_to_spare_a_decode(side, expected_px):
    opened, box = Picture(frame(), quick=True), Box(0, 0, side, side)
    opened.overview((160, 160) if side > 0.1 else (80, 80))  # at a half and a quarter, or a quarter and an eighth
    assert len(opened.rough_crop(box, (80, 80))) == expected_px
