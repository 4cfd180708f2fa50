import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_reid.matching import glance
from edge_reid.matching.correspondence import QueryPoints
from edge_reid.matching.markings import Markings
from edge_reid.matching.poses import TURNS, Pose
from edge_reid.matching.search import Search
from edge_reid.matching.spots import SIDE_PX, SQUARE
from edge_reid.media import resize
from tests.helpers import shot

MIDDLE = (SIDE_PX - 1) / 2


def points_of(crop):
    markings = Markings.of(crop)
    return QueryPoints(markings, np.ones(markings.count))


def turned(crop, degrees):
    """Anticlockwise."""
    return cv2.warpAffine(resize(crop, SQUARE), cv2.getRotationMatrix2D((MIDDLE, MIDDLE), degrees, 1), SQUARE)


@pytest.fixture(scope="module")
def herd():
    return [Markings.of(shot(number, 1)) for number in range(12)]


@given(st.integers(-360, 360), st.integers(0, 99))
def test_a_turn_and_its_reverse_change_nothing(degrees, seed):
    rng = np.random.default_rng(seed)
    pose = Pose(rng.uniform(0, SIDE_PX, (5, 2)).astype(np.float32), rng.integers(-60, 60, (5, 64), np.int8))
    again = pose.turned(degrees).turned(-degrees)
    assert again.degrees == 0 and again.places == pytest.approx(pose.places, abs=1e-3)
    assert abs(again.descriptors - pose.descriptors).max() <= 1


def test_a_glance_picks_out_the_same_animal(herd):
    assert [glance.promise(points_of(shot(number)).as_seen, herd).argmax() for number in (2, 5, 9)] == [2, 5, 9]


@pytest.mark.parametrize("degrees", [60, 90, 150, 180, 270])
def test_a_glance_finds_the_animal_and_its_heading(degrees, herd):
    promise = glance.promise_at_each_turn(points_of(turned(shot(2), degrees)).as_seen, herd)
    photo, turn = np.unravel_index(promise.argmax(), promise.shape)
    assert (photo, TURNS[turn]) == (2, degrees)


def test_a_photo_that_is_tried_in_several_poses_keeps_its_best(herd):
    search = Search(points_of(turned(shot(5), 90)))
    as_seen = search.run(herd, search.as_seen(range(12)))
    best = search.run(herd, search.promising_if_turned(herd))
    assert best.places.tolist() == list(range(12)) and best.degrees[5] == 90
    assert best.found.agreement[5].sum() > 5 * as_seen.found.agreement.sum(1).max()


def test_an_animal_that_is_shorter_in_its_box_fits_once_it_is_stretched(herd):
    short = cv2.copyMakeBorder(cv2.resize(shot(5), (116, 164)), 6, 6, 30, 30, cv2.BORDER_REPLICATE)
    search = Search(points_of(short))
    as_seen = search.run(herd, search.as_seen(range(12)))
    best = search.run(herd, search.promising_if_stretched(herd, short))
    assert best.found.agreement[5].sum() > 2 * as_seen.found.agreement[5].sum()


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_an_animal_at_another_heading_is_named_and_a_stranger_is_not(quarters, reid):
    results = reid.identify_many([np.rot90(shot(number), quarters) for number in range(20)])
    assert sum(each.identity == f"drawn-{number}" for number, each in enumerate(results)) >= 6
    assert all(each.identity in (None, f"drawn-{number}") for number, each in enumerate(results))


def test_the_points_of_a_turned_animal_are_shown_where_they_are(reid):
    (photo, *_) = reid.gallery.photos("drawn-2")
    upside_down = cv2.imdecode(np.frombuffer(reid.gallery.crop(photo.id), np.uint8), cv2.IMREAD_COLOR_RGB)[::-1, ::-1]
    points = np.array(reid.identify(upside_down).candidates[0].points)
    assert np.median(points[:, :2] + points[:, 2:], 0) == pytest.approx([1, 1], abs=0.01)
