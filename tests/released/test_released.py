"""What users stored with an earlier release must still open. Never regenerate the files or digests here."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from edge_reid import Identifier
from edge_reid.gallery import sightings


def test_a_gallery_of_format_1_opens_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript(Path(__file__).with_name("gallery-format-1.sql").read_text("utf-8"))
    with Identifier(tmp_path / "old.db") as reid:
        gallery = reid.gallery
        assert [(each.name, each.species, each.photos) for each in gallery.individuals()] == [
            ("007", None, 1),
            ("Zoë", "tiger", 1),
        ]
        (photo,) = gallery.photos("Zoë")
        assert photo.viewpoint == "left" and sightings.waiting(gallery) == 1
        first = reid.identify(gallery.crop(photo.id)).candidates[0]
        assert (first.identity, first.similarity) == ("Zoë", pytest.approx(1, abs=1e-3))
