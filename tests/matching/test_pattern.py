import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_reid.matching import pattern

SIDE = 176


def coat(seed):
    blotches = cv2.resize(np.random.default_rng(seed).random((30, 30)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    return np.dstack([np.where(blotches > 0.5, 220, 30).astype(np.uint8)] * 3)


def on_ground(animal, ground, radius=80):
    return np.where(cv2.circle(np.zeros((SIDE, SIDE, 1), np.uint8), (88, 88), radius, 1, -1), animal, ground)


def agreement(query, enrolled):
    return pattern.Query(query, lambda number: pattern.enrolled_patches(pattern.thumbnail(enrolled)))([0])[0]


@given(st.integers(0, 99), st.floats(-8, 8), st.floats(0.92, 1.08), st.floats(0.2, 1))
def test_a_coat_agrees_with_itself_when_turned_scaled_and_dim_and_not_with_another(seed, degrees, scale, light):
    moved = cv2.warpAffine(coat(seed), cv2.getRotationMatrix2D((70, 90), degrees, scale), (SIDE, SIDE))
    query = (light * on_ground(moved, coat(100))).astype(np.uint8)
    assert agreement(query, on_ground(coat(seed), coat(101))) > 0.3
    assert agreement(query, on_ground(coat(seed + 200), coat(101))) < 0.1


def test_the_same_ground_under_another_animal_counts_for_nothing():
    assert agreement(on_ground(coat(1), coat(0), 40), on_ground(coat(2), coat(0), 40)) == 0


@pytest.mark.parametrize("level", [0, 255])
def test_a_flat_picture_agrees_with_nothing(level):
    flat = np.full((SIDE, SIDE, 3), level, np.uint8)
    assert agreement(flat, flat) == agreement(flat, coat(0)) == agreement(coat(0), flat) == 0
