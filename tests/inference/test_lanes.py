from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from edge_reid import Embedder
from edge_reid.inference.backends import openvino
from edge_reid.media.drawn import varied_crops

pytest.importorskip("openvino")


def test_crops_side_by_side_or_on_all_threads_get_the_vectors_that_they_get_alone(monkeypatch):
    embedder = Embedder(backend="openvino", threads=3)
    crops = varied_crops(embedder.info.input_size, 24)
    alone = Embedder(backend="openvino", threads=1).embed(crops)
    with ThreadPoolExecutor(6) as pool:
        assert np.allclose(np.concatenate(list(pool.map(embedder.embed, crops))), alone, atol=1e-5)
    assert np.allclose(embedder.embed(crops), alone, atol=1e-5) and len(embedder.backend._idle[1]) <= 3
    monkeypatch.setattr(openvino, "_STREAK", 0)
    assert np.allclose(embedder.backend.run(np.stack(crops)), alone, atol=1e-5) and embedder.backend._idle[3]
