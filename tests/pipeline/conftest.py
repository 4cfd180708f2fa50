import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from edge_reid import identify
from tests.pipeline.season import log_of, rule_on_one, write_season


@pytest.fixture(scope="session")
def season(_enrolled, tmp_path_factory):
    """A season's photos, a gallery to copy, and the rows and the log that one thread gives."""
    folder = tmp_path_factory.mktemp("season")
    photos, gallery = write_season(folder / "photos"), Path(shutil.copy(_enrolled, folder / "before.db"))
    rule_on_one(gallery, photos)
    after = shutil.copy(gallery, folder / "after.db")
    identify(after, photos, out=folder / "rows.jsonl", log=True, threads=1)
    return SimpleNamespace(photos=photos, gallery=gallery, rows=(folder / "rows.jsonl").read_text(), log=log_of(after))
