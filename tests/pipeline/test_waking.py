import subprocess
import sys

from tests.helpers import save, scene

NOT_NEEDED = {"edge_reid.formats.read", "edge_reid.formats.manifest", "PIL.GifImagePlugin", "rich", "typer", "torch"}


def test_naming_a_raw_frame_imports_nothing_that_only_other_work_needs(gallery, tmp_path):
    code = (
        "import sys, edge_reid\n"
        "(row,) = edge_reid.Identifier(sys.argv[1]).identify_frame(sys.argv[2])\n"
        "print(row.identity, *sys.modules)"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", code, gallery, save(tmp_path / "1.jpg", scene(2))], text=True
    )
    name, *imported = printed.split()
    assert name == "drawn-2" and not NOT_NEEDED & set(imported)
