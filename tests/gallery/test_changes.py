import shutil
from dataclasses import replace

import pytest

from edge_reid import Gallery, identify
from edge_reid.core.errors import GalleryError, InputError
from edge_reid.gallery import sightings, verdicts
from edge_reid.gallery.changes import current_mark, write_changes
from edge_reid.gallery.sync import Merged, merge_from
from edge_reid.media import resize
from tests.gallery.made import add, embed, make, see, state
from tests.helpers import cli, save, shot


@pytest.fixture
def pair(tmp_path):
    base = make(tmp_path / "base.db", A="ab", B="c")
    return base, shutil.copy(base, tmp_path / "station.db")


def test_a_day_with_ten_visits_is_under_200_kb_and_whole_crops_can_follow(gallery, tmp_path):
    station, out = shutil.copy(gallery, tmp_path / "station.db"), tmp_path / "day.changes"
    mark = cli("gallery", "mark", station).stdout.strip()
    for number in range(10):
        save(tmp_path / f"card/{number}.jpg", resize(shot(number), (600, 800)))
    identify(station, tmp_path / "card", log=True)
    assert cli("gallery", "changes", station, out, "--since", mark).stdout.strip() == current_mark(station) != mark
    assert out.stat().st_size < 200_000
    assert merge_from(gallery, out) == Merged(sightings_added=10)
    assert state(gallery) == state(station)
    with Gallery(gallery) as base, Gallery(station) as source:
        last = list(sightings.each(base))[-1]
        assert 0 < len(sightings.crop(base, last.id)) < len(sightings.crop(source, last.id))
        merge_from(gallery, station)
        assert sightings.crop(base, last.id) == sightings.crop(source, last.id)


def test_changes_travel_both_ways(pair, tmp_path):
    (base, station), start, file = pair, current_mark(pair[0]), tmp_path / "changes"
    with Gallery(station) as opened:
        seen = see(opened, "s")
    write_changes(station, file, since=start)
    merge_from(base, file)
    with Gallery(base) as opened:
        verdicts.give_name(opened, [seen], "Nova", embed)
        opened.remove("B")
    sent = write_changes(base, file, since=start)
    merge_from(station, file)
    assert state(station) == state(base) and merge_from(station, file) == Merged()
    assert replace(write_changes(base, file, since=sent.mark), size_bytes=0) == type(sent)(sent.mark, 0, 0, 0)


def test_a_file_whose_predecessor_was_missed_is_refused_until_that_comes(pair, tmp_path):
    (base, station), mark = pair, current_mark(pair[0])
    for day in ("monday", "tuesday"):
        with Gallery(station) as opened:
            add(opened, "A", day)
        mark = write_changes(station, tmp_path / day, since=mark).mark
    with pytest.raises(GalleryError, match="Merge the earlier file first"):
        merge_from(base, tmp_path / "tuesday")
    assert [merge_from(base, tmp_path / day) for day in ("monday", "tuesday")] == [Merged(photos_added=1)] * 2


def test_mistakes_are_refused_and_replace_nothing(pair, tmp_path):
    base, station = pair
    before = station.read_bytes()
    with pytest.raises(InputError, match="will not be replaced"):
        write_changes(base, station)
    with pytest.raises(InputError, match="not a mark"):
        write_changes(base, tmp_path / "changes", since="yesterday")
    write_changes(base, tmp_path / "changes")
    with pytest.raises(GalleryError, match="holds only changes"):
        Gallery(tmp_path / "changes")
    (tmp_path / "cut").write_bytes((tmp_path / "changes").read_bytes()[:-2000])
    with pytest.raises(GalleryError, match="malformed"):
        merge_from(station, tmp_path / "cut")
    assert station.read_bytes() == before
