import struct
from datetime import datetime

import numpy as np
import PIL.Image
import pytest
from PIL.ExifTags import IFD, Base

from edge_reid.media import Picture
from edge_reid.media.picture import read_taken_at
from tests.helpers import encode, shot

TIME, TEXT, LATER = datetime(2024, 5, 11, 6, 30, 9), "2024:05:11 06:30:09", "2025:01:01 00:00:00"


def taken_at(main=None, **tags):
    exif = PIL.Image.Exif()
    exif.update({Base[name]: value for name, value in (main or {}).items()})
    exif[IFD.Exif] = {Base[name]: value for name, value in tags.items()}
    return Picture(encode(shot(0)[:16, :16], exif=exif)).taken_at


@pytest.mark.parametrize(
    ("signature", "place", "time"),
    [
        (b"\x01\xf1\x03", 22, struct.pack("<6H", 9, 30, 6, 5, 11, 2024)),
        (b"\x01\xf1\x03", 22, struct.pack(">6H", 9, 30, 6, 5, 11, 2024)),
        (b"RECONYXUF", 59, struct.pack("<5BH", 9, 30, 6, 11, 5, 2024)),
        (b"RECONYXH2", 62, struct.pack("<6H", 9, 30, 6, 5, 11, 2024)),
        (b"RECONYXMF", 78, struct.pack("<6H", 9, 30, 6, 5, 11, 2024)),
        (b"RECONYXHF4K", 47, struct.pack("<5BH", 9, 30, 6, 11, 5, 2024)),
    ],
)
def test_reconyx_maker_notes(signature, place, time):
    note = signature.ljust(place, b"\0") + time
    assert taken_at(MakerNote=note, DateTimeOriginal="0000:00:00 00:00:00") == TIME
    assert taken_at(MakerNote=note, DateTimeOriginal=LATER).year == 2025
    assert taken_at(MakerNote=note[:-3]) is None


def test_other_tags_count_only_where_an_editor_did_not_set_them():
    assert taken_at({"DateTime": LATER}, DateTimeDigitized=TEXT) == TIME
    assert taken_at({"DateTime": TEXT, "Make": "Trap"}) == taken_at({"DateTimeOriginal": TEXT}) == TIME
    assert taken_at({"DateTime": LATER, "Make": "Trap", "Software": "Editor"}) is None
    assert taken_at({"DateTime": LATER}) is None


def test_ways_to_write_a_time():
    assert {taken_at(DateTimeOriginal=text) for text in (TEXT, "2024/5/11 6:30:09", "2024-05-11T06:30:09Z")} == {TIME}
    assert {taken_at(DateTimeOriginal=text) for text in ("2024:05:11", "    :  :  ", "2024:13:11 06:30:09")} == {None}


def test_real_maker_notes_agree_with_exif(data):
    agreed = 0
    for path in [*data.glob("camera-trap/frames/*"), *data.glob("camtrap-dp/example/media/*")]:
        with PIL.Image.open(path) as image:
            tags = image.getexif().get_ifd(IFD.Exif)
        if Base.MakerNote in tags and (time := taken_at(MakerNote=tags[Base.MakerNote])):
            assert time == Picture(path).taken_at
            agreed += Base.DateTimeOriginal in tags
    assert agreed == 12


@pytest.mark.parametrize("long_segments", [0, 3])
def test_the_time_from_the_head_of_a_file_is_the_pictures(tmp_path, long_segments):
    noise = np.random.default_rng(0).integers(0, 256, (400, 400, 3), np.uint8)
    content, comment = encode(noise, time=TEXT), b"\xff\xfe\xff\xff" + b" " * 0xFFFD
    (path := tmp_path / "frame.jpg").write_bytes(content[:2] + comment * long_segments + content[2:])
    assert read_taken_at(path) == Picture(path).taken_at == TIME
