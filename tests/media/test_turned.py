import math

import numpy as np
import pytest

from edge_reid.media import Picture, PixelBox
from tests.helpers import encode, scene


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_turned_box_is_cut_out_upright(quarters):
    upright = scene(0)[:480, :480]
    box = PixelBox(140, 190, 200, 100, turn_rad=quarters * math.pi / 2)
    assert np.array_equal(Picture(np.rot90(upright, -quarters)).crop(box), upright[190:290, 140:340])


def test_a_box_on_the_stored_pixels_follows_the_exif_orientation():
    stored = scene(0)
    picture = Picture(encode(stored, "PNG", orientation=3))
    crop = picture.crop(PixelBox(40, 120, 256, 192, on_stored_pixels=True))
    assert np.array_equal(crop, stored[120:312, 40:296][::-1, ::-1])
