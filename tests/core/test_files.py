"""What macOS and Windows need of a write, as far as it shows on any system."""

import sys
from contextlib import closing
from unittest import mock

import pytest

from edge_reid.core.files import staged
from edge_reid.store.opening import open_gallery


def test_the_scratch_folder_has_the_rights_of_any_other_and_never_stays(tmp_path):
    (tmp_path / "usual").mkdir()
    with staged(tmp_path / "out/rows.csv") as draft:
        assert draft.parent.stat().st_mode == (tmp_path / "usual").stat().st_mode
        draft.write_text("whole")
    with pytest.raises(KeyboardInterrupt), staged(tmp_path / "out/rows.csv") as draft:
        draft.write_text("ha")
        raise KeyboardInterrupt
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["rows.csv"]
    assert (tmp_path / "out/rows.csv").read_text() == "whole"


@pytest.mark.parametrize("failure", [None, OSError("not supported")])
def test_on_macos_a_file_is_sent_past_the_drives_cache(failure, tmp_path):
    fcntl = mock.Mock(**{"fcntl.side_effect": failure})
    with (
        mock.patch.object(sys, "platform", "darwin"),
        mock.patch.dict(sys.modules, fcntl=fcntl),
        staged(tmp_path / "rows.csv") as draft,
    ):
        draft.write_text("whole")
    fcntl.fcntl.assert_called_once_with(mock.ANY, fcntl.F_FULLFSYNC)
    assert (tmp_path / "rows.csv").read_text() == "whole"


def test_so_is_a_gallery(tmp_path):
    with closing(open_gallery(tmp_path / "g.db", create=True)) as db:
        assert db.value("PRAGMA fullfsync") == 1
