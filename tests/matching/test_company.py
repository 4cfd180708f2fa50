import numpy as np
import pytest

from edge_reid.matching.appearance import Appearance
from edge_reid.matching.company import may_be_alone
from edge_reid.matching.index import Index
from edge_reid.matching.markings import Markings
from edge_reid.matching.matcher import Matcher, PhotosInMemory, calibrate
from edge_reid.matching.metric import unit
from tests.helpers import shot


def is_first_alone(individuals, shared_by_the_first, shared_by_the_rest):
    """Each vector is its individual's own direction, and some of one that a species has in common."""
    directions = np.eye(individuals + 1, dtype=np.float32)
    shares = np.array([shared_by_the_first] + [shared_by_the_rest] * (individuals - 1))
    vectors = unit(directions[1:] + shares[:, None] * directions[0])
    photos = PhotosInMemory(Appearance(shot(n), vector, None, Markings.of(shot(n))) for n, vector in enumerate(vectors))
    index = Index.of(vectors, list(range(individuals)))
    calibration = calibrate(index, photos, lambda numbers: [photos[number] for number in numbers])
    look = Matcher(index, photos, calibration).long_look(photos[0])
    return may_be_alone(look, look.scores.labels.tolist().index(0), calibration.kinship, photos.vector)


@pytest.mark.parametrize(
    ("individuals", "first", "rest", "expected"),
    [(8, 0.8, 0.8, False), (8, 0.4, 0.8, True), (8, 0.0, 0.0, True), (3, 0.8, 0.8, True)],
    ids=["among its kind", "among another kind", "in a species that the model knows", "among too few"],
)
def test_who_may_have_no_rival_of_its_kind(individuals, first, rest, expected):
    assert is_first_alone(individuals, first, rest) is expected
