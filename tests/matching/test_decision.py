import numpy as np
import pytest

from edge_reid import EdgeReidError, Gallery, Identifier
from edge_reid.evaluation.corruptions import corrupt
from edge_reid.matching.decision import FRAMES_DISAGREE, TOO_POOR, bar, decide
from edge_reid.media import load_crop, resize
from edge_reid.media.drawn import varied_crops
from tests.helpers import encode, scene, shot


def test_known_animals_match_and_strangers_do_not(reid):
    results = reid.identify_many([shot(number) for number in range(20)])
    assert [each.identity for each in results] == [f"drawn-{number}" for number in range(8)] + [None] * 12
    assert sum(each.status == "new" for each in results) >= 6
    assert min(each.confidence for each in results[:8]) > 0.9 > max(each.confidence for each in results[8:])
    for each in results:
        assert len({candidate.identity for candidate in each.candidates}) == 5
        assert (each.status == "uncertain") == bool(each.reason)


def test_a_batch_gives_the_answers_of_single_calls(reid):
    shots = [shot(number) for number in (1, 9, 4)]
    assert reid.identify_many(shots) == [reid.identify(each) for each in shots]
    assert reid.identify_many([]) == []


def test_a_candidate_carries_the_points_that_matched(reid):
    (photo, *_) = reid.gallery.photos("drawn-2")
    shifted = np.roll(load_crop(reid.gallery.crop(photo.id), (176, 176)), (5, 11), (0, 1))
    first = reid.identify(shifted).candidates[0]
    points = np.array(first.points)
    assert first.photo == photo.id and len(points) > 50
    assert np.median(points[:, :2] - points[:, 2:], 0) == pytest.approx([11 / 176, 5 / 176], abs=0.003)


@pytest.mark.parametrize("operator", ["defocus_blur", "gaussian_noise", "contrast"])
def test_a_crop_too_poor_to_tell_is_never_new(operator, reid):
    rng = np.random.default_rng(0)
    results = reid.identify_many([corrupt(shot(number), operator, 5, rng) for number in range(12)])
    assert "new" not in {each.status for each in results}
    assert TOO_POOR in {each.reason for each in results}


def test_frames_of_two_animals_get_neither_name(reid):
    frames = [reid.recogniser.describe(resize(shot(number), (176, 176))) for number in (1, 2)]
    assert decide(reid.recogniser.matcher(), frames).reason == FRAMES_DISAGREE
    assert decide(reid.recogniser.matcher(), frames[:1] * 3) == decide(reid.recogniser.matcher(), frames[:1])


def test_a_lower_false_match_rate_is_a_higher_bar(reid, gallery):
    bars = [bar(reid.recogniser.matcher().calibration, rate) for rate in (0.05, 0.01, 0.002)]
    assert bars == sorted(set(bars))
    for rate in (0, 1, 5, float("nan"), "1%", None):
        with pytest.raises(EdgeReidError, match="false-match rate"):
            Identifier(gallery, false_match_rate=rate)


def test_an_empty_gallery_and_a_lone_individual(tmp_path):
    Gallery.new(tmp_path / "g.db").close()
    with Identifier(tmp_path / "g.db") as reid:
        assert reid.identify(shot(0)).status == "new"
        reid.enroll("Raja", [shot(2, 1), shot(2, 2)])
        assert reid.identify(shot(2)).identity == "Raja"
        assert not any(reid.identify(shot(number)).identity for number in range(3, 24))


def test_blank_frames_and_empty_scenes_never_match(reid):
    for image in (np.zeros((200, 300, 3), np.uint8), np.full((200, 300, 3), 255, np.uint8), scene()):
        assert reid.identify(image).status != "match"


def test_species_and_viewpoint_limit_matching_only_where_both_sides_state_one(reid):
    reid.enroll("Raja", [shot(12, seed) for seed in range(3)], species="Tiger", viewpoint="left")
    for stated in ({}, {"species": "tiger"}, {"viewpoint": "LEFT"}):
        assert reid.identify(shot(12), **stated).identity == "Raja"
    for stated in ({"species": "zebra"}, {"viewpoint": "right"}):
        assert "Raja" not in [each.identity for each in reid.identify(shot(12), **stated).candidates]
    assert reid.identify(shot(12), viewpoint="right").status == "uncertain"
    assert reid.identify(shot(1), species="zebra", viewpoint="right").identity == "drawn-1"


def test_whole_frames_are_not_named_for_their_scenery(tmp_path):
    def frame(scenery, animal=None, left=40):
        pixels = resize(scenery, (720, 960)).copy()
        if animal is not None:
            pixels[400:592, left : left + 256] = shot(animal)
        return pixels

    crops = varied_crops((240, 320), 12)[1::3]
    views = [
        (crop * np.roll([1, 0.6, 0.3], number) ** (number < 3)).astype(np.uint8) for number, crop in enumerate(crops)
    ]
    with Identifier(tmp_path / "g.db") as reid:
        for number, view in enumerate(views):
            reid.enroll(f"n{number}", [frame(view, number), frame(view, number, 300)])
        for other in (frame(views[0]), frame(views[0], 7), frame(views[0], 1, 500)):
            assert reid.identify(other).status != "match"
        assert any("scenery" in reid.identify(frame(view)).reason for view in views)
        assert reid.identify(encode(frame(views[0], 0))).identity == "n0"
