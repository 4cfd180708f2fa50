import io
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_reid import Box
from edge_reid.core.errors import InputError
from edge_reid.formats import read_photos
from edge_reid.formats.table import inert, write_table
from edge_reid.formats.table_read import read_table
from edge_reid.media import PixelBox


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_a_card_is_listed_whole_in_a_stable_order(tmp_path):
    photos = ["a.jpg", "s1/c1/b.JPG", "s1/c2/b.JPG", "s2/c.jpeg", "s2/d.png", "s2/e.tif", "s2/f.webp", "ខ្លា/老虎 1.jpg"]
    touch(tmp_path, *reversed(photos), "s1/._b.JPG", ".DS_Store", "Thumbs.db", ".Trashes/x.jpg", "s2/v.MP4", "s2/r.CR2")
    (tmp_path / "s1/c1/up").symlink_to(tmp_path)
    (tmp_path / "s1/out").symlink_to(tmp_path.parent)
    (tmp_path / "self").symlink_to(tmp_path / "self")
    found = read_photos(tmp_path)
    assert [photo.path for photo in found.photos] == [tmp_path / name for name in photos]
    assert [photo.identity for photo in found.photos] == [None, "s1", "s1", "s2", "s2", "s2", "s2", "ខ្លា"]
    assert [path.name for path in found.not_read] == ["r.CR2", "v.MP4"]


def test_one_name_typed_several_ways_is_one_individual(tmp_path):
    touch(
        tmp_path,
        "Zoë/1.jpg",
        unicodedata.normalize("NFD", "Zoë") + "/2.jpg",
        "F12 /1.jpg",
        "F12/1.jpg",
        "Unknown/1.jpg",
    )
    assert {photo.identity for photo in read_photos(tmp_path).photos} == {"Zoë", "F12", None}


CLEAN = 'path,identity,bbox\na/1.jpg,007,"[10, 20, 30, 40]"\na/2.jpg,NA,\nb/1.jpg,unknown,\n'


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Path;IDENTITY;BBox\na\\1.jpg;007;[10, 20, 30, 40]\n\n;;\na\\2.jpg; NA ;\nb\\1.jpg;;\n",
        "Tigers of the reserve,,\nFile,survey.csv,\n,,\n" + CLEAN,
        "sep=;\n;path;identity;bbox\n0;a/1.jpg;007;[10 20 30 40]\n1;a/2.jpg;NA;nan\n2;b/1.jpg;Unknown;\n",
        "file_path\tname\tx\ty\tw\th\na/1.jpg\t007\t10,0\t20\t30\t40\na/2.jpg\tNA\t\t\t\t\nb/1.jpg\n",
    ],
)
def test_a_manifest_as_spreadsheets_save_it(text, tmp_path):
    (tmp_path / "m.csv").write_bytes(text.encode())
    assert [(p.path, p.identity, p.region) for p in read_photos(tmp_path / "m.csv").photos] == [
        (tmp_path / "a/1.jpg", "007", PixelBox(10, 20, 30, 40)),
        (tmp_path / "a/2.jpg", "NA", None),
        (tmp_path / "b/1.jpg", None, None),
    ]


def test_a_manifest_may_give_fractions(tmp_path):
    (tmp_path / "m.csv").write_text('path,bbox\n1.jpg,"[0.1, 0.2, 0.3, 0.4]"\n')
    assert read_photos(tmp_path / "m.csv").photos[0].region == Box(0.1, 0.2, 0.3, 0.4)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no header row with a 'path'"),
        (b"snap,identity\n1.jpg,a\n", "no header row with a 'path'"),
        (b"path,identity,Identity\n1.jpg,a,b\n", "two columns named 'identity'"),
        ("path,identity\n1.jpg,Zoë\n".encode("cp1252"), "not UTF-8"),
        (b"path,identity\n1.jpg,Smith, John\n", "line 2: the row has more cells"),
        (b'path,identity\n1.jpg,"Raja\n2.jpg,Rani\n', "quote that is never closed"),
        (b"path,identity,bbox\n1.jpg,a,[1 2 3]\n", "line 2: the box"),
        (b"path,identity\n,a\n", "line 2: the path is empty"),
        (b"path,identity\n1.jpg,unknown\n", "no photo in .* has a name"),
    ],
)
def test_an_ambiguous_manifest_names_the_cause(content, cause, tmp_path):
    (tmp_path / "m.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_photos(tmp_path / "m.csv", named=True)


@given(st.text("'=+-@,;\"NA 0é<", min_size=1).map(str.strip).filter(bool))
def test_text_round_trips_through_a_table_and_is_no_formula(tmp_path_factory, name):
    stream, file = io.StringIO(), tmp_path_factory.getbasetemp() / "round-trip.csv"
    write_table(stream, ("path", "identity"), [{"path": "1.jpg", "identity": name}])
    file.write_text(stream.getvalue(), encoding="utf-8")
    assert read_table(file, {"path": ("path",), "identity": ("identity",)}).column("identity") == [name]
    assert inert(name)[0] not in "=+-@"


@pytest.mark.parametrize(
    ("files", "source", "expected"),
    [
        (["MPDD/pytorch/query/146_c1_s3_1.jpg", "MPDD/pytorch/query/7_c2s1_0.jpg"], "MPDD/pytorch/query", ["146", "7"]),
        (["2yizcfbkuv4352pzc32n54371r/1/1.jpg", "2yizcfbkuv4352pzc32n54371r/2/1.jpg"], "", ["1", "2"]),
        (["stars/Anau01/a.png", "stars/Asru02/a.png"], "", ["Anau01", "Asru02"]),
        (["atrw_reid_train/train/000384.jpg"], "atrw_anno_reid_train/reid_list_train.csv", ["250"]),
        (["atrw_reid_test/test/000004.jpg"], "eval_script/main/annotations/gt_test_plain.json", ["12"]),
    ],
)
def test_published_layouts(files, source, expected, tmp_path):
    touch(tmp_path, *files)
    labels = {
        ".csv": "250,000384.jpg\n",
        ".json": '[{"imgid": 4, "entityid": 12, "query": "sing", "frame": [1, 2, 3]}]',
    }
    if text := labels.get((tmp_path / source).suffix):
        touch(tmp_path, source)
        (tmp_path / source).write_text(text)
    found = read_photos(tmp_path / source).photos
    assert [(photo.path, photo.identity) for photo in found] == list(
        zip(map(tmp_path.joinpath, files), expected, strict=True)
    )
