import re
from contextlib import suppress

import numpy as np
import PIL.Image
import pytest

from edge_reid import Box
from edge_reid.core.errors import ImageError
from edge_reid.media import Picture, picture, resize
from tests.helpers import encode, shot

PIXELS = resize(shot(0), (720, 960)) + np.random.default_rng(0).integers(0, 8, (720, 960, 3), np.uint8)
KINDS = {"plain": {}, "restarts": {"restart_marker_rows": 1}, "optimised": {"optimize": True, "quality": 70}}
FILES = {kind: encode(PIXELS, **{"subsampling": 1} | options) for kind, options in KINDS.items()}
FILES["progressive"] = encode(PIXELS, progressive=True)


def with_sector(content, sector):
    """The file with each of about 20 sectors replaced in turn."""
    places = range(1024, len(content) - 2 * len(sector), len(content) // 20)
    return [content[:place] + sector + content[place + len(sector) :] for place in places]


def is_refused(content):
    try:
        Picture(content, quick=True).verify_whole()
    except ImageError:
        return True
    return False


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("sector", [bytes(512), bytes(4096), b"\xff" * 512], ids=["zeroed", "zeroed-4k", "erased"])
def test_a_blank_sector_anywhere_fails_a_crop(kind, sector):
    for content in with_sector(FILES[kind], sector):
        with pytest.raises(ImageError, match="damaged"):
            Picture(content, quick=True).crop(Box(0.1, 0.1, 0.3, 0.2))


@pytest.mark.parametrize("kind", FILES)
def test_most_sectors_of_another_photo_are_found(kind):
    foreign = encode(resize(shot(1), (720, 960)))[20_000:24_096]
    assert np.mean([is_refused(content) for content in with_sector(FILES[kind], foreign)]) >= 0.85


@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}, {"restart_marker_blocks": 84}])
@pytest.mark.parametrize("box", [Box(0.1, 0.1, 0.3, 0.2), Box(0.5, 0.4, 0.4, 0.25)])
def test_a_crop_that_is_verified_is_the_clean_one_wherever_a_whole_decode_finds_damage(options, box):
    clean = encode(PIXELS, subsampling=1, **options)
    foreign = encode(resize(shot(1), (720, 960)))[20_000:20_512]
    places = range(1024, len(clean) - 1024, len(clean) // 60)
    damaged = [clean[:place] + foreign + clean[place + len(foreign) :] for place in places]
    expected, changed = Picture(clean, quick=True).crop(box), 0
    for content in filter(is_refused, damaged):
        opened = Picture(content, quick=True)
        with suppress(ImageError):
            if np.array_equal(opened.crop(box), expected):
                continue
        changed += 1
        with pytest.raises(ImageError, match="damaged"):
            opened.crop(box)
            opened.verify()
    assert changed >= 8


@pytest.mark.parametrize(
    ("options", "box"),
    [({"restart_marker_blocks": 84}, Box(0.1, 0.3, 0.3, 0.2)), ({}, Box(0.1, 0.6, 0.3, 0.25))],
    ids=["with restart markers", "low in the picture"],
)
def test_verifying_a_crop_needs_no_second_decode(options, box, monkeypatch):
    monkeypatch.setattr(picture, "decode", lambda *arguments: pytest.fail("it was decoded again"))
    opened = Picture(encode(PIXELS, **options), quick=True)
    assert opened.crop(box).size
    opened.verify()


def test_a_lost_end_that_zeros_stand_in_for_is_found():
    assert is_refused(FILES["plain"][:-20_000] + bytes(200_000) + b"\xff\xd9")


@pytest.mark.parametrize("options", [{}, {"optimize": True}, {"progressive": True}])
@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("shade", [0, 128, 255])
def test_flat_pictures_are_no_damage(options, mode, shade):
    flat = np.full_like(PIXELS, shade)
    flat[-16:, :64] = PIXELS[-16:, :64]
    opened = Picture(encode(PIL.Image.fromarray(flat).convert(mode), **options), quick=True)
    assert abs(int(opened.crop(Box(0, 0, 0.5, 0.5)).max()) - shade) <= 1
    opened.verify()


def before(marker, extra):
    return lambda content: content.replace(marker, extra + marker, 1)


ODDITIES = {
    "zeros after the start": before(b"\xff\xe0", bytes(9)),
    "zeros between segments": before(b"\xff\xdb", bytes(608)),
    "text before the scan": before(b"\xff\xda", b"camera 7"),
    "fill before the scan": before(b"\xff\xda", b"\xff" * 600),
    "another JFIF revision": lambda content: content.replace(b"JFIF\0\1\1", b"JFIF\0\2\7", 1),
    "an unknown Adobe transform": before(b"\xff\xdb", b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\x09"),
    "a broken colour profile": before(b"\xff\xdb", b"\xff\xe2\0\x0eICC_PROFILE\0"),
    "broken EXIF": before(b"\xff\xdb", b"\xff\xe1\0\x10Exif\0\0nonsense"),
    "no scan parameters": lambda content: content.replace(b"\x03\x11\0\x3f\0", b"\x03\x11\0\0\0", 1),
    "zeros before the end": before(b"\xff\xd9", bytes(3000)),
    "fill before the end": before(b"\xff\xd9", b"\xff" * 3000),
    "zeros after the end": lambda content: content + bytes(3000),
    "zeros before each restart": lambda content: re.sub(b"(?=\xff[\xd0-\xd7])", bytes(20), content),
}


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("oddity", ODDITIES)
def test_an_oddity_changes_no_pixel_and_hides_no_cut(kind, oddity):
    odd, box = ODDITIES[oddity](FILES[kind]), Box(0.1, 0.5, 0.3, 0.2)
    assert np.array_equal(Picture(odd, quick=True).crop(box), Picture(FILES[kind]).crop(box))
    assert not is_refused(odd) and is_refused(odd[: len(odd) // 2] + b"\xff\xd9")


@pytest.mark.parametrize("kind", KINDS)
def test_stray_bytes_before_the_end_are_no_damage(kind):
    assert not is_refused(before(b"\xff\xd9", b"frame 12 of camera 7, " * 9)(FILES[kind]))


def test_verifying_is_free_after_a_whole_decode(monkeypatch):
    opened = Picture(FILES["plain"], quick=True)
    opened.crop()
    opened.release()
    decodes = []
    monkeypatch.setattr(picture, "decode", lambda *arguments: decodes.append(None))
    opened.verify()
    opened.verify_whole()
    assert not decodes


def test_real_frames_are_whole(data):
    paths = [*data.glob("camera-trap/frames/*"), *data.glob("caltech/*/*")]
    assert len(paths) == 46 and not any(is_refused(path.read_bytes()) for path in paths)
