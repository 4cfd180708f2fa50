import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge_reid.matching.appearance import Appearance
from edge_reid.matching.choosing import choose_to_enrol
from edge_reid.matching.grouping import LEAST_LOG_ODDS, Groups
from edge_reid.matching.links import Links
from edge_reid.matching.markings import Markings
from edge_reid.matching.spots import blur
from tests.helpers import shot


def links(*triples):
    first, second, log_odds = np.array(triples, float).reshape(-1, 3).T
    return Links(first.astype(int), second.astype(int), log_odds)


@given(
    st.lists(st.tuples(st.integers(0, 7), st.sampled_from([None, "left", "right"])), min_size=12, max_size=12),
    st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11), st.floats(-5, 15)), max_size=40),
)
def test_no_chain_of_links_joins_two_animals_of_a_frame_or_two_flanks(photos, linked):
    groups = Groups([frame for frame, _ in photos], [{"flank": flank} for _, flank in photos])
    groups.join_alike(photo % 3 or None for photo in range(12))
    groups.join_linked(links(*linked))
    assert sorted(photo for members in groups.members() for photo in members) == list(range(12))
    for members in groups.members():
        assert len({photos[photo][0] for photo in members}) == len(members)
        assert len({photos[photo][1] for photo in members} - {None}) <= 1


def test_a_weak_link_adds_a_photo_at_the_end_but_does_not_join_two_groups():
    groups, weak = Groups(range(7), [{}] * 7), LEAST_LOG_ODDS + 0.5
    groups.join_alike([None, "a", "a", "a", "b", "b", "b"])
    groups.join_linked(links((0, 1, weak), (3, 4, weak)))
    assert groups.members() == [[1, 2, 3, 0], [4, 5, 6]]


def test_one_sharp_crop_of_each_view_is_enrolled():
    sharp, views = shot(0), np.eye(3, dtype=np.float32)
    blurred = blur(sharp, 6)
    seen = [(blurred, 0), (sharp, 0), (sharp, 0), (sharp, 1), (sharp, 1), (blurred, 2)]
    crops = [Appearance(crop, views[view], None, Markings.of(crop)) for crop, view in seen]
    assert choose_to_enrol(crops, views[:0]) == [1, 3]
    assert choose_to_enrol(crops, views[:1]) == [3]
