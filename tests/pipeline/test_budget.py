from itertools import count

import pytest

from edge_reid import Gallery
from edge_reid.core.box import WHOLE
from edge_reid.core.sighting import Sighting
from edge_reid.gallery import sightings
from edge_reid.pipeline import budget
from edge_reid.store import log
from edge_reid.store.records import Cutout, picture_key

CROP_BYTES, BUDGET_BYTES = 100, 50_000
NUMBERS = count()


def log_crops(gallery, crops):
    with gallery.writing():
        for _ in range(crops):
            cutout = Cutout(picture_key(f"{next(NUMBERS):064x}", WHOLE), bytes(CROP_BYTES), 0)
            sightings.record(gallery, Sighting("", "new"), cutout)


@pytest.fixture
def full(tmp_path):
    with Gallery.new(tmp_path / "full.db") as gallery:
        log_crops(gallery, BUDGET_BYTES // CROP_BYTES)
        yield gallery


def test_a_full_log_stays_within_its_budget_and_is_seldom_counted(full, monkeypatch):
    counted, kept = [], budget.DiskBudget(BUDGET_BYTES / 1e6)
    monkeypatch.setattr(budget, "crop_bytes", lambda db: counted.append(visit) or log.crop_bytes(db))
    for visit in range(12):  # noqa: B007 (the lambda reads it)
        log_crops(full, 1)
        kept.keep(full)
        assert 0.99 * BUDGET_BYTES <= log.crop_bytes(full.db) <= BUDGET_BYTES
    assert set(counted) == {0, 6}


def test_another_programs_crops_count_too(full):
    kept = budget.DiskBudget(BUDGET_BYTES / 1e6)
    kept.keep(full)
    assert log.crop_bytes(full.db) == BUDGET_BYTES
    with Gallery(full.path) as other:
        log_crops(other, 20)
    kept.keep(full)
    assert log.crop_bytes(full.db) <= BUDGET_BYTES
