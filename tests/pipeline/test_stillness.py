from datetime import datetime, timedelta
from pathlib import Path

from edge_reid.formats.frame import Frame
from edge_reid.media import Picture
from edge_reid.pipeline.stillness import Stillness
from tests.helpers import scene


def looked_at(shots):
    """The places of the frames that need a look, each given as its camera, its second and the animal in it."""
    stillness, start = Stillness(5), datetime(2024, 5, 1)
    frames = [
        (Frame(Path(), camera, time=start + timedelta(seconds=second)), Picture(scene(animal)))
        for camera, second, animal in shots
    ]
    return [place for place, frame in enumerate(frames) if not stillness.is_unchanged(*frame)]


def test_an_unchanged_scene_is_looked_at_again_after_five_frames():
    assert looked_at([("north", second, None) for second in range(14)]) == [0, 6, 12]


def test_an_animal_a_pause_and_another_camera_each_get_a_look():
    shots = [
        ("north", 0, None),
        ("north", 1, None),
        ("north", 2, 2),
        ("north", 3, 2),
        ("north", 60, 2),
        ("west", 61, 2),
    ]
    assert looked_at(shots) == [0, 2, 4, 5]
