import json
import tracemalloc
from collections.abc import Iterator

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edge_reid.core.detection import Detection
from edge_reid.core.errors import InputError
from edge_reid.formats import json_stream
from edge_reid.formats.frame import to_frames
from edge_reid.formats.json_stream import read_members
from edge_reid.formats.megadetector import apply_detections
from tests.helpers import LEFT, detections

leaves = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
values = st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)


def read(file):
    members = read_members(file, ["images"])
    return {key: list(value) if isinstance(value, Iterator) else value for key, value in members}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.fixed_dictionaries({"before": values, "images": st.lists(values), "after": values}),
    st.sampled_from([None, 1]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.integers(1, 9),
)
def test_it_reads_what_json_does_wherever_a_read_ends(tmp_path, monkeypatch, document, indent, encoding, read_size):
    monkeypatch.setattr(json_stream, "_CHARACTERS_A_READ", read_size)
    (tmp_path / "d.json").write_text(json.dumps(document, indent=indent, ensure_ascii=False), encoding)
    assert read(tmp_path / "d.json") == document


def test_a_file_that_is_cut_anywhere_or_goes_on_is_refused(tmp_path):
    whole = b'{"images": [{"file": "a"}, 12.5e1], "info": {"a": "\xc3\xa9"}}'
    nested = b'{"images": [' + b"[" * 100_000
    for text in (*(whole[:end] for end in range(len(whole))), whole + b"{}", b'{"images": [1,]}', b"{1: 2}", nested):
        (tmp_path / "d.json").write_bytes(text)
        with pytest.raises(InputError, match="not valid JSON"):
            read(tmp_path / "d.json")


def test_other_photos_entries_are_not_held(tmp_path, monkeypatch):
    monkeypatch.setattr(json_stream, "_CHARACTERS_A_READ", 4096)
    file = detections(tmp_path / "d.json", {f"{number}.jpg": [LEFT] for number in range(20_000)})
    frames = to_frames([Detection(tmp_path / "4999.jpg")])
    tracemalloc.start()
    try:
        apply_detections(frames, tmp_path, file)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert frames[0].content == "animal" and peak_bytes < file.stat().st_size / 3
