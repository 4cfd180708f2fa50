"""A failing card damages stored values. What can be made again is; the rest is an error that says so."""

import shutil
import sqlite3
from contextlib import closing, suppress

import pytest

from edge_reid import EdgeReidError, Gallery, Identifier
from edge_reid.core.errors import GalleryError
from edge_reid.gallery import sightings, space, verdicts
from edge_reid.gallery.check import check
from edge_reid.gallery.loading import load_index
from edge_reid.gallery.sync import merge_from
from edge_reid.store import derived
from tests.gallery.made import add, embed, make, see, state
from tests.helpers import shot

VECTOR_DAMAGE = {
    "erased": "UPDATE vectors SET vector = CAST(substr(vector, 513) || x'" + "ff" * 512 + "' AS BLOB)",
    "zeroed": "UPDATE vectors SET vector = CAST(substr(vector, 513) || zeroblob(512) AS BLOB)",
    "cut": "UPDATE vectors SET vector = substr(vector, 1, 101)",
    "lost": "DELETE FROM vectors",
}


def damage(path, sql):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(sql)


@pytest.mark.parametrize("sql", VECTOR_DAMAGE.values(), ids=VECTOR_DAMAGE)
def test_damaged_vectors_are_made_again_from_their_crops(sql, gallery, embedder, caplog):
    damage(gallery, f"{sql} WHERE photo <= 4")
    before = gallery.read_bytes()
    with Identifier(gallery, embedder) as reid:
        assert reid.identify(shot(0)).identity == "drawn-0"
        assert "gallery reembed" in caplog.text and gallery.read_bytes() == before
        with pytest.raises(GalleryError, match="gallery reembed"):
            check(gallery)
        space.reembed(reid.gallery, embedder)
    assert check(gallery).photos == 32


def test_a_damaged_crop_is_named_with_the_command_that_removes_it(gallery, embedder):
    damage(gallery, "UPDATE crops SET jpeg = substr(jpeg, 1, 900) WHERE photo = 3")
    with Gallery(gallery) as opened:
        with pytest.raises(GalleryError, match="gallery remove") as refusal:
            space.reembed(opened, embedder)
        opened.remove_photo(str(refusal.value).split()[-1])
        assert space.reembed(opened, embedder) == 31


def test_damaged_markings_weights_and_metric_read_as_missing(tmp_path):
    with Gallery(make(tmp_path / "g.db", A="ab")) as gallery:
        with gallery.writing():
            derived.store_markings(gallery.db, 1, b"stripes")
            derived.store_fit(gallery.db, b"weights")
        assert (derived.markings(gallery.db, 1), derived.fit(gallery.db)) == (b"stripes", b"weights")
        assert derived.photos_without_markings(gallery.db) == [2]
        damage(gallery.path, "UPDATE markings SET data = x'00'")
        damage(gallery.path, "UPDATE fit SET data = x'00'")
        damage(gallery.path, "INSERT INTO metric VALUES (zeroblob(16), zeroblob(16), x'ffffffff')")
        assert derived.markings(gallery.db, 1) is derived.fit(gallery.db) is load_index(gallery).metric is None


def use_in_every_way(path, empty):
    def opened(work):
        with Gallery(path) as gallery:
            work(gallery)

    uses = (
        lambda: state(path),
        lambda: merge_from(empty, path),
        lambda: opened(load_index),
        lambda: opened(lambda gallery: verdicts.undo(gallery, verdicts.actions(gallery)[0].id, embed)),
        lambda: opened(lambda gallery: (see(gallery, "t", "B"), gallery.merge("B", "A"), gallery.remove("A"))),
    )
    for use in uses:
        with suppress(EdgeReidError):
            use()


def test_junk_in_any_column_is_at_worst_an_error_of_ours(tmp_path):
    sound, empty = make(tmp_path / "sound.db", A="ab"), make(tmp_path / "empty.db")
    with Gallery(sound) as gallery:
        add(gallery, "B", "c", fields={"tag": "1"})
        verdicts.give_name(gallery, [see(gallery, "s", fields={"tag": "2"})], "A", embed)
        see(gallery, "t", "A")
        assert sightings.count(gallery) == 2
        columns = gallery.db.rows(
            """SELECT tables.name AS "table", columns.name FROM sqlite_master AS tables, pragma_table_info(tables.name)
            AS columns WHERE tables.type = 'table' AND NOT pk AND tables.name NOT IN ('sqlite_sequence', 'metric')"""
        )
    for column in columns:
        if (column["table"], column["name"]) == ("verdicts", "decided_by"):
            continue  # it would leave `use_in_every_way` no action to undo
        damaged = shutil.copy(sound, tmp_path / "damaged.db")
        damage(damaged, f"UPDATE OR IGNORE {column['table']} SET {column['name']} = x'ff00fe'")
        use_in_every_way(damaged, shutil.copy(empty, tmp_path / "target.db"))
