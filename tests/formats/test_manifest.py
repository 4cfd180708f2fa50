import json
from datetime import datetime, timedelta, timezone

import openpyxl
import pytest

from edge_reid.core.box import PixelBox
from edge_reid.core.errors import InputError
from edge_reid.formats import read_photos


@pytest.fixture
def read(tmp_path):
    def photos(text):
        (tmp_path / "m.csv").write_text(text, encoding="utf-8")
        return read_photos(tmp_path / "m.csv").photos

    return photos


@pytest.mark.parametrize(
    "text",
    [
        "filename,width,height,xmin,ymin,xmax,ymax\n1.jpg,4000,3000,1010,20.5,1040,60.5",
        "path,bbox_x1,bbox_y1,bbox_x2,bbox_y2\n1.jpg,1.01e3,20.5,1040,60.5",
        'path,left,top,width,height\n1.jpg,"1,010",20.5,30 px,40',
        "path;x;y;w;h\n1.jpg;1.010;20,5;30;40",
        "path,x_center,y_center,w,h\n1.jpg,1025,40.5,30,40",
        'path,bbox\n1.jpg,"[np.float64(1010.0), np.float64(20.5), np.int64(30), np.int64(40)]"',
        '"path" "bbox"\n"1" "1.jpg" "c(1010, 20.5, 30, 40)"',
    ],
)
def test_each_way_to_write_a_box(text, read):
    (photo,) = read(text)
    assert (photo.path.name, photo.region) == ("1.jpg", PixelBox(1010, 20.5, 30, 40))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("path,name\n1.jpg,____\n2.jpg,nan\n3.jpg,#N/A\n4.jpg,Nan\n5.jpg,NA", [None, None, None, "Nan", "NA"]),
        ('"","path","identity"\n"1","1.jpg",NA\n"2","2.jpg","NA"', [None, "NA"]),
        ("path,identity,sex\n1.jpg,NA,NA\n2.jpg,Raja,m", [None, "Raja"]),
        (",path,identity\n0,1.jpg,7.0\n1,2.jpg,", ["7", None]),
    ],
)
def test_each_way_to_write_no_name(text, names, read):
    assert [photo.identity for photo in read(text)] == names


@pytest.mark.parametrize(
    ("columns", "zone"),
    [
        ("date\n1.jpg,2024:02:01 15:30:00", None),
        ("Date,Time\n1.jpg,01/02/2024,3:30 PM\n2.jpg,25/02/2024,", None),
        ("timestamp\n1.jpg,2/1/24 15:30\n2.jpg,2/25/24 1:00", None),
        ("date\n1.jpg,1 Feb 2024 15:30", None),
        ("date\n1.jpg,45323.645833333", None),
        ("time\n1.jpg,2024-02-01T15:30:00+03:00", timezone(timedelta(hours=3))),
    ],
)
def test_each_way_to_write_a_time(columns, zone, read):
    assert read(f"path,{columns}")[0].time == datetime(2024, 2, 1, 15, 30, tzinfo=zone)


def test_other_columns_are_kept_and_one_that_could_be_a_name_is_mentioned(read, caplog):
    (photo,) = read('Unnamed: 0,path,label,Ear tag,notes,date\n0,1.jpg,Raja,0042,"two\nlines",2024-02-01')
    assert photo.fields == {"label": "Raja", "Ear tag": "0042", "notes": "two\nlines", "date": "2024-02-01"}
    assert photo.time is None and "no name is read from 'label'" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path,date\n1.jpg,01/02/2024 10:00", "line 2: the date '01/02/2024' could start with the day or the month"),
        ("path,x,y,w\n1.jpg,1,2,3", "'x', 'y', 'w' could be a box"),
        ("path,where\n1.jpg,[10 20 30 40]", "'where' could be a box"),
        ("path,x,y,w,h,theta\n1.jpg,1,2,30,40,45", "looks like degrees"),
        ("path,x,y,w,h,angle\n1.jpg,1,2,30,40,45", "could turn the boxes"),
        ("path;x;y;w;h\n1.jpg;1,010;20;30;40", "decimal mark or a thousands mark"),
        ('path,notes\n1.jpg,"open\n2.jpg,a', "line 2: .* never closed"),
    ],
)
def test_what_is_ambiguous_is_refused(text, cause, read):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Survey"], ["path", "identity", "date"], ["1.jpg", 7, datetime(2024, 2, 1, 15, 30)]):
        book.active.append(row)
    book.active["B3"].number_format = "000"
    book.save(tmp_path / "m.xlsx")
    (photo,) = read_photos(tmp_path / "m.xlsx").photos
    assert (photo.identity, photo.time) == ("007", datetime(2024, 2, 1, 15, 30))
    (tmp_path / "m.xlsx").write_text("not a workbook")
    with pytest.raises(InputError, match="as a workbook"):
        read_photos(tmp_path / "m.xlsx")


def test_a_list_and_nested_json_are_refused(tmp_path):
    with pytest.raises(InputError, match="not as a list"):
        read_photos(["a.jpg"])
    for text, cause in (("[" * 200_000, "nested too deeply"), (json.dumps({"resources": 1}), "not a Camtrap DP")):
        (tmp_path / "datapackage.json").write_text(text)
        with pytest.raises(InputError, match=cause):
            read_photos(tmp_path)
