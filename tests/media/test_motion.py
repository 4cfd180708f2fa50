import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_reid import from_bgr
from edge_reid.media import Picture, resize
from edge_reid.media.motion import Motion
from tests.helpers import encode, shot

GROUND = resize(shot(0), (720, 1280)) // 2 + 40


@pytest.mark.parametrize("noise", [0, 3, 12])
def test_noise_and_compression_are_no_change(noise):
    rng, motion = np.random.default_rng(0), Motion()
    noisy = [(GROUND + rng.normal(0, noise, (720, 1280, 1))).clip(0, 255).astype(np.uint8) for _ in range(5)]
    frames = [Picture(encode(frame, quality=75 + number)).crop() for number, frame in enumerate(noisy)]
    assert [motion.changed(frame) for frame in frames] == [True] + [False] * 4


@given(st.integers(0, 708), st.integers(0, 1268), st.integers(0, 2))
def test_a_small_faint_animal_is_a_change_anywhere_and_in_any_colour(top, left, colour):
    motion, frame = Motion(), GROUND.copy()
    motion.changed(frame)
    frame[top : top + 12, left : left + 12, colour] += 20
    assert motion.changed(frame) and not motion.changed(frame)


def test_a_slow_animal_shows_before_it_has_moved_half_its_length():
    motion, looks = Motion(), []
    for left in range(100, 160):
        frame = GROUND.copy()
        frame[300:324, left : left + 24] += 20
        looks += [left] * motion.changed(frame)
    assert np.diff([*looks, 160]).max() <= 12


def test_a_whole_new_picture_or_size_is_a_change_and_a_bgr_view_is_not():
    motion = Motion()
    frames = GROUND, from_bgr(GROUND[..., ::-1].copy()), GROUND + 30, GROUND[:300]
    assert [motion.changed(frame) for frame in frames] == [True, False, True, True]
