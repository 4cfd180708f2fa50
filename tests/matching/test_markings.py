from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_reid.matching.blend import blend_weights
from edge_reid.matching.correspondence import QueryPoints
from edge_reid.matching.markings import LEVELS, POINTS, Markings
from edge_reid.matching.metric import unit
from edge_reid.matching.scores import RARE, RARE_IN_PLACE, score
from edge_reid.matching.spots import SQUARE
from edge_reid.media import resize
from tests.helpers import shot


def points_of(crop):
    markings = Markings.of(crop)
    return QueryPoints(markings, np.ones(markings.count))


def scores(query, photos):
    points = points_of(query)
    found = points.find_in([Markings.of(photo) for photo in photos])
    vectors = np.eye(len(photos), dtype=np.float32)
    return score(points, found, np.arange(len(photos)), vectors, np.zeros(len(photos), np.float32)).values


def test_markings_fit_one_page_and_come_back_as_they_were():
    markings = Markings.of(shot(2))
    stored = markings.to_bytes()
    again = Markings.from_bytes(stored)
    assert len(stored) < 16_000 and again.count == markings.count == POINTS
    assert np.array_equal(again.points, markings.points) and np.array_equal(again.descriptors, markings.descriptors)
    assert abs(np.linalg.norm(markings.descriptors, axis=1) - LEVELS).max() < 2
    assert [Markings.from_bytes(each) for each in (None, stored[:-1], b"else" + stored[4:])] == [None] * 3


def test_light_and_contrast_do_not_change_the_markings():
    found = points_of(shot(2)).find_in([Markings.of(shot(2) // 2 + 60)])
    assert np.median(found.similarity) > 0.98 and np.median(found.agreement) > 0.8


def test_a_pattern_that_every_individual_has_counts_for_nothing():
    own = scores(shot(2), [shot(2, 1), shot(5), shot(8), shot(11)])
    shared = scores(shot(2), [shot(2, 1)] * 4)
    assert own[:, RARE].argmax() == own[:, RARE_IN_PLACE].argmax() == 0
    assert shared[0, RARE_IN_PLACE] < own[1:, RARE_IN_PLACE].max() < own[0, RARE_IN_PLACE] - 2


def test_the_same_spots_in_another_arrangement_do_not_agree():
    markings = Markings.of(shot(2))
    shuffled = replace(markings, points=np.random.default_rng(0).permutation(markings.points))
    found = points_of(shot(2)).find_in([markings, shuffled])
    assert found.agreement[0].mean() > 0.95 and found.agreement[1].mean() < 0.05


def test_a_neighbour_in_the_corner_of_a_photo_counts_for_nothing():
    query, crowded = resize(shot(2), SQUARE), resize(shot(5), SQUARE).copy()
    crowded[:70, :70] = query[70:140, 70:140]
    points, photos = points_of(query), [Markings.of(crowded), Markings.of(shot(2, 1))]
    anywhere, in_place = (find(photos).agreement.sum(1) for find in (points.find_in, points.find_on_same_animal))
    assert in_place[0] < anywhere[0] / 4 and in_place[1] > 0.95 * anywhere[1]


def test_a_pose_that_two_individuals_share_gives_neither_the_blend():
    pose, one, other, third = np.eye(4, dtype=np.float32)
    photos = unit(np.array([2 * pose + one, 2 * pose + other, third]))
    stranger, known = (blend_weights(photos, photos @ unit(query)) for query in (pose, pose + one))
    assert stranger[0] == pytest.approx(stranger[1]) and known[0] > 5 * abs(known[1])


@given(st.integers(8, 300), st.integers(8, 300), st.integers(0, 40))
def test_any_crop_gives_finite_scores(height, width, specks):
    crop = np.zeros((height, width, 3), np.uint8)
    crop.reshape(-1, 3)[np.random.default_rng(specks).integers(height * width, size=specks)] = 255
    assert np.isfinite(scores(crop, [crop, crop * 0])).all()
