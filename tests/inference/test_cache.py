import tempfile

import numpy as np
import pytest

from edge_reid import Embedder
from tests.helpers import shot


@pytest.mark.parametrize("runtime", ["onnxruntime", "openvino"])
def test_a_cached_damaged_or_unwritable_cache_gives_the_same_answers(runtime, tmp_path, monkeypatch):
    pytest.importorskip(runtime)

    def answer():
        return Embedder(backend=runtime).embed(shot(0))

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    compiled_now = answer()
    (file,) = tmp_path.rglob("*.compiled")
    written = file.stat().st_ino
    assert np.array_equal(answer(), compiled_now) and file.stat().st_ino == written
    content = file.read_bytes()
    file.write_bytes(content[:1_000_000] + bytes(500_000) + content[1_500_000:])
    assert np.array_equal(answer(), compiled_now)
    monkeypatch.setenv("XDG_CACHE_HOME", str(file))
    assert np.array_equal(answer(), compiled_now)
    monkeypatch.setattr(tempfile, "tempdir", str(file))
    assert np.array_equal(answer(), compiled_now)
