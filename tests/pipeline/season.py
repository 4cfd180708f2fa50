"""A small season for the runs that are spread out, and what must be the same after each."""

from dataclasses import replace
from datetime import datetime, timedelta

from edge_reid import Gallery, Reviewer, identify
from edge_reid.gallery import sightings
from tests.helpers import save, shot, walk, write_clip

BURSTS = (1, 3, 2, 11, 4, 1, 5, 3, 34, 2, 7, 3, 1, 1, 8, 3, 5, 2, 9, 4, 3, 6, 2, 5, 3, 4)


def write_season(folder):
    """Bursts of many lengths from two cameras, of known animals and strangers; a frame, a clip and a broken file."""
    for number, length in enumerate(BURSTS):
        for place in range(length):
            time = datetime(2024, 5, 1) + timedelta(hours=number, seconds=place)
            path = folder / f"camera-{number // 13}/{number:02}-{place:02}.jpg"
            save(path, shot(number % 10, 100 * number + place), time=f"{time:%Y:%m:%d %H:%M:%S}")
    save(folder / "camera-0/04-99.jpg", b"not a photo")
    save(folder / "camera-1/14-frame.jpg", walk(2)[4])
    write_clip(folder / "camera-1/15-clip.avi", walk(3, steps=3))
    return folder


def rule_on_one(gallery, season):
    """A person rejects a stranger of the season, which every later run must repeat."""
    identify(gallery, season / "camera-0/09-00.jpg", log=True)
    with Reviewer(gallery) as reviewer:
        reviewer.reject(reviewer.next())


def log_of(gallery):
    """Each sighting in the order of logging, with its crop."""
    with Gallery(gallery) as opened:
        crops = opened.db.rows("SELECT * FROM sighting_crops ORDER BY sighting")
        vectors = opened.db.rows("SELECT * FROM sighting_vectors ORDER BY sighting")
        bases = opened.db.values("SELECT basis FROM sightings ORDER BY number")
        return [replace(each, decided_at=None) for each in sightings.each(opened)], crops, vectors, bases
