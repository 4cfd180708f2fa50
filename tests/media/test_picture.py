import io
import re
import struct
import tracemalloc
import zlib

import numpy as np
import PIL.Image
import PIL.ImageFile
import PIL.ImageOps
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_reid import Box, from_bgr
from edge_reid.core.errors import ImageError
from edge_reid.media import Picture, PixelBox, is_blank, load_crop, resize
from tests.helpers import encode, save, shot

PIXELS = shot(0)
JPEG = encode(PIXELS)


def difference(one, other):
    assert one.shape == other.shape
    return abs(one.astype(int) - other).mean()


@pytest.mark.parametrize("lenient_host", [False, True])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param(JPEG[: len(JPEG) * 6 // 10], "truncated", id="cut"),
        pytest.param(JPEG[:-40], "truncated", id="cut-late"),
        pytest.param(JPEG[:300], "truncated|damaged", id="cut-header"),
        pytest.param(JPEG[: len(JPEG) // 2] + b"\xff\xd9", "truncated", id="cut-and-closed"),
        pytest.param(JPEG[: len(JPEG) // 2].ljust(2 * len(JPEG), b"\0"), "truncated", id="preallocated"),
        pytest.param(encode(PIXELS, progressive=True)[:9000], "truncated", id="progressive"),
        pytest.param(encode(PIXELS, "PNG")[:30000], "truncated", id="png"),
        pytest.param(encode(PIXELS, "WEBP")[:3000], "truncated|damaged", id="webp"),
        pytest.param(encode(PIXELS, "TIFF")[:90000], "truncated|damaged", id="tiff"),
        pytest.param(b"", "empty", id="empty"),
        pytest.param(b"notes about the tiger", "not a JPEG", id="text"),
    ],
)
def test_damaged_files_are_errors_even_with_a_box_above_the_cut(content, cause, lenient_host, monkeypatch):
    monkeypatch.setattr(PIL.ImageFile, "LOAD_TRUNCATED_IMAGES", lenient_host)
    with pytest.raises(ImageError, match=cause):
        Picture(content).crop(Box(0, 0, 0.5, 0.2))


@pytest.mark.parametrize(
    "content",
    [JPEG + b"trailing \xff\xda bytes" * 50, JPEG[:-2], JPEG[:-1], JPEG[:-2] + bytes(40) + JPEG[-2:]],
    ids=["trailing", "no-end-marker", "half-a-marker", "padding-before-the-end"],
)
def test_a_whole_jpeg_with_an_odd_ending_is_the_clean_picture(content):
    assert np.array_equal(Picture(content).crop(), Picture(JPEG).crop())


def test_a_progressive_jpeg_is_whole_only_with_all_of_its_scans():
    content = encode(PIXELS, progressive=True)
    assert np.array_equal(Picture(content[:-2]).crop(), Picture(content).crop())
    for marker in re.finditer(b"\xff[\xc4\xda]", content):
        for cut in range(marker.start(), marker.start() + 12):
            with pytest.raises(ImageError, match=r"truncated|damaged"):
                Picture(content[:cut]).crop()


@given(st.integers(0, len(JPEG) - 1), st.integers(0, 255))
def test_any_changed_byte_gives_pixels_or_a_clear_error(place, value):
    try:
        assert load_crop(JPEG[:place] + bytes([value]) + JPEG[place + 1 :], (32, 32)).shape == (32, 32, 3)
    except ImageError as error:
        assert str(error)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_and_boxes_refer_to_the_upright_picture(orientation, format):
    inverse = {6: 8, 8: 6}.get(orientation, orientation)
    stored = PIL.ImageOps.exif_transpose(PIL.Image.open(io.BytesIO(encode(PIXELS, "PNG", orientation=inverse))))
    content = encode(
        np.asarray(stored), format, orientation=orientation, **({"lossless": True} if format == "WEBP" else {})
    )
    for image in (content, PIL.Image.open(io.BytesIO(content))):
        assert difference(Picture(image).crop(), PIXELS) < 4
        assert difference(Picture(image).crop(PixelBox(64, 48, 128, 48)), PIXELS[48:96, 64:192]) < 4


GREY = np.asarray(PIL.Image.fromarray(PIXELS).convert("L"))
IMAGE = PIL.Image.fromarray(PIXELS)


@pytest.mark.parametrize(
    ("image", "format", "options", "expected"),
    [
        (IMAGE.convert("L"), "JPEG", {}, np.dstack([GREY] * 3)),
        (IMAGE.convert("CMYK"), "JPEG", {}, PIXELS),
        (IMAGE.convert("CMYK"), "TIFF", {}, PIXELS),
        (IMAGE, "JPEG", {"progressive": True}, PIXELS),
        (IMAGE.quantize(256), "PNG", {}, PIXELS),
        (IMAGE.convert("RGBA"), "PNG", {}, PIXELS),
        (IMAGE.convert("LA"), "PNG", {}, np.dstack([GREY] * 3)),
        (PIL.Image.fromarray(GREY.astype(np.uint16) * 257), "PNG", {}, np.dstack([GREY] * 3)),
        (PIL.Image.fromarray(GREY.astype(np.uint16) * 257), "TIFF", {}, np.dstack([GREY] * 3)),
        (IMAGE, "BMP", {}, PIXELS),
    ],
)
def test_colour_modes(image, format, options, expected):
    assert difference(Picture(encode(image, format, **options)).crop(), expected) < 4
    assert difference(Picture(image).crop(), expected) < 4


def test_every_way_in_gives_the_same_pixels(tmp_path):
    path = save(tmp_path / "ខ្លា 老虎 \udce9.png", PIXELS, "PNG")
    for image in (path, str(path), path.read_bytes(), PIL.Image.open(path), from_bgr(PIXELS[..., ::-1].copy())):
        assert np.array_equal(load_crop(image, (100, 300)), resize(PIXELS, (100, 300)))


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (PIXELS / 255, "uint8"),
        (PIXELS.transpose(2, 0, 1), "channels last"),
        (np.zeros((0, 0, 3), np.uint8), "too small"),
        (None, "not NoneType"),
        ("no-such-file.jpg", "cannot be read"),
    ],
)
def test_wrong_inputs_name_their_cause(image, cause):
    with pytest.raises(ImageError, match=cause):
        load_crop(image, (32, 32))


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ((0.2, 0.2, 0, 0.5), "no area"),
        ((1.2, 0.2, 0.3, 0.5), "outside"),
        ((0.2, 0.2, 0.01, 0.5), "too small"),
        ((40, 30, 100, 80), "pixels"),
        ((0.1, float("nan"), 0.5, 0.5), "finite"),
    ],
)
def test_bad_boxes_name_their_cause(values, cause):
    with pytest.raises(ImageError, match=cause):
        Picture(PIXELS).crop(Box(*values))


def test_a_box_that_is_partly_outside_is_clipped():
    assert np.array_equal(Picture(PIXELS).crop(Box(-0.25, 0.5, 0.75, 0.9)), PIXELS[96:, :128])
    assert np.array_equal(Picture(PIXELS).crop(PixelBox(-64, 96, 600, 500)), PIXELS[96:])


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_a_picture_past_the_pixel_limit_is_refused_from_its_header(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    content = b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"
    with pytest.raises(ImageError, match="more than 120,000,000 pixels"):
        Picture(content)


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(400_000_001)
    with pytest.raises(ImageError, match="larger than 400 MB"):
        Picture(tmp_path / "huge.jpg")


@pytest.mark.parametrize("size", [(64, 64), (300, 64)], ids=["shrunk", "stretched-one-way"])
def test_fine_stripes_do_not_alias(size):
    stripes = np.broadcast_to(np.array([0, 255, 255, 0] * 64, np.uint8)[None, :, None], (256, 256, 3))
    assert abs(resize(stripes, size).astype(int) - 128).max() <= 1


def test_a_large_frame_is_decoded_smaller_with_the_same_embedding(float_embedder):
    content = encode(resize(PIXELS, (1536, 2048)))
    assert Picture(content).crop(None, float_embedder.info.input_size).shape[0] < 1536
    reduced, full = float_embedder.embed([content, Picture(content).crop()])
    assert reduced @ full > 0.99


def test_blank_frames():
    night = np.zeros((176, 176, 3), np.uint8)
    night[:4] = 255
    assert is_blank(night) and is_blank(255 - night)
    assert not is_blank(PIXELS // 12)


@pytest.mark.parametrize("shape", [(16, 65_000, 3), (65_000, 16, 3)])
def test_a_sliver_is_resized_in_bounded_memory(shape):
    content = encode(np.full(shape, 90, np.uint8))
    tracemalloc.start()
    crop = load_crop(content, (176, 176))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert crop.shape == (176, 176, 3) and (crop == 90).all() and peak_bytes < 200_000_000


@pytest.mark.parametrize(("frame", "cause"), [(None, "OpenCV"), ([[0, 0, 0]], "not list"), (PIXELS / 255, "uint8")])
def test_from_bgr_names_what_is_wrong(frame, cause):
    with pytest.raises(ImageError, match=cause):
        from_bgr(frame)
