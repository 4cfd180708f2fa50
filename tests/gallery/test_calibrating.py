"""A gallery measures itself when it has changed enough, and only writers store that."""

import sqlite3
from contextlib import closing

import pytest

from edge_reid import Gallery, Identifier
from edge_reid.gallery import calibrating, tuning
from edge_reid.matching.markings import Markings
from edge_reid.store import derived
from tests.helpers import shot


@pytest.fixture
def measurements(monkeypatch):
    """The size of the gallery each time that it is measured."""
    sizes, calibrate = [], calibrating.calibrate
    monkeypatch.setattr(calibrating, "calibrate", lambda *given: sizes.append(given[0].photos) or calibrate(*given))
    return sizes


def test_enrolling_stores_all_that_a_waking_device_needs(gallery, measurements):
    with Identifier(gallery) as reid:
        assert reid.identify(shot(1)).identity == "drawn-1"
        assert not derived.photos_without_markings(reid.gallery.db)
    assert measurements == []


def test_a_stored_calibration_answers_as_a_measured_one_and_identify_never_stores_it(gallery, measurements):
    shots = [shot(number) for number in (1, 9, 10)]
    with Identifier(gallery) as reid:
        expected = reid.identify_many(shots)
        derived.store_fit(reid.gallery.db, None)
    before = gallery.read_bytes()
    with Identifier(gallery) as reid:
        assert reid.identify_many(shots) == expected
    assert measurements == [32] and gallery.read_bytes() == before


def test_one_more_photo_never_waits_and_the_calibration_follows_growth(gallery, measurements):
    for number in range(8, 11):
        with Identifier(gallery) as reid:
            reid.enroll(f"drawn-{number}", shot(number, 1))
    assert measurements == []
    with Identifier(gallery) as reid:
        assert reid.identify(shot(8)).identity == "drawn-8"
        reid.enroll("drawn-8", shot(8, 2))
        reid.identify(shot(9))
    with Gallery(gallery) as opened:
        assert calibrating.stored_calibration(opened).individuals == 11
    assert measurements == [35]


def test_an_open_identifier_follows_a_reset_by_another(reid, gallery):
    assert reid.recogniser.matcher().index.metric is not None
    tuning.reset(gallery)
    assert reid.recogniser.matcher().index.metric is None
    assert reid.identify(shot(1)).identity == "drawn-1"


def test_damaged_markings_and_calibration_are_made_again(gallery):
    with closing(sqlite3.connect(gallery)) as raw, raw:
        raw.execute("UPDATE markings SET data = zeroblob(length(data))")
        raw.execute("UPDATE fit SET data = substr(data, 100)")
    with Identifier(gallery) as reid:
        assert [each.identity for each in reid.identify_many([shot(1), shot(9)])] == ["drawn-1", None]


def test_another_releases_markings_are_never_compared_and_a_writer_replaces_them(gallery):
    with Gallery(gallery) as opened, opened.writing():
        ours = [derived.markings(opened.db, number) for number in range(1, 33)]
        for number, stored in enumerate(reversed(ours), 1):
            derived.store_markings(opened.db, number, b"else" + stored[4:])
        opened.db.set_meta(markings_version=None)
    with Identifier(gallery) as reid:
        assert [each.identity for each in reid.identify_many([shot(1), shot(9)])] == ["drawn-1", None]
        reid.enroll("drawn-1", [shot(1, 8), shot(1, 9)])
        reid.recogniser.store_calibration()
        stored = [Markings.from_bytes(derived.markings(reid.gallery.db, number)) for number in range(1, 35)]
    assert None not in stored
