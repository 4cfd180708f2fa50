import shutil

import pytest

from edge_reid import evaluate
from edge_reid.core.errors import InputError


def test_queries_with_no_match_and_unreadable_files_are_counted(known, passing, tmp_path):
    queries = shutil.copytree(passing, tmp_path / "queries")
    (queries / "drawn-0" / "broken.jpg").write_text("no")
    report = evaluate(known, queries)
    assert (report.queries, report.queries_left_out, report.gallery_photos, len(report.errors)) == (8, 2, 32, 1)
    assert report.clean.rank1 == 100 and report.corrupted is None


@pytest.mark.parametrize("side", ["query", "gallery", "both"])
def test_corruption_is_seeded_and_does_harm(known, passing, side):
    first, again, other = (
        evaluate(known, passing, corrupt="unseen", side=side, trials=3, seed=seed) for seed in (0, 0, 1)
    )
    assert first == again and first.corrupted != other.corrupted
    assert first.corrupted.mean.mAP < first.clean.mAP


def test_a_photo_never_finds_itself(known, passing, tmp_path):
    with pytest.raises(InputError, match="no query"):
        evaluate(passing, passing)
    assert evaluate(known, known).queries == 32
    (tmp_path / "some.csv").write_text(f"path,identity\n{known}/drawn-0/000.jpg,drawn-0\n")
    with pytest.raises(InputError, match="would find themselves"):
        evaluate(known, tmp_path / "some.csv")
