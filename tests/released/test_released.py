"""What users stored with an earlier release must still open. Never regenerate the files or digests here."""

import hashlib
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from edge_reid import Identifier
from edge_reid.core.model_info import ModelInfo
from edge_reid.gallery import sightings
from edge_reid.models.config import NetworkConfig
from edge_reid.models.network import Network


def test_a_gallery_of_format_1_opens_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript(Path(__file__).with_name("gallery-format-1.sql").read_text("utf-8"))
    with Identifier(tmp_path / "old.db") as reid:
        gallery = reid.gallery
        assert [(each.name, each.species, each.photos) for each in gallery.individuals()] == [
            ("007", None, 1),
            ("Zoë", "tiger", 1),
        ]
        (photo,) = gallery.photos("Zoë")
        assert photo.viewpoint == "left" and sightings.waiting(gallery) == 1
        first = reid.identify(gallery.crop(photo.id)).candidates[0]
        assert (first.identity, first.similarity) == ("Zoë", pytest.approx(1, abs=1e-3))


def test_a_model_record_of_format_1_describes_the_same_tensors():
    record = """{"format_version": 1, "embedding_space": "0", "input_size": [176, 176], "embedding_dim": 512,
        "network": {"backbone": "mobilenetv2_100.ra_in1k", "height": 176, "width": 176, "embedding_dim": 512,
        "pool_stages": true, "dara": {"stage4_rank": 8, "stage5_rank": 4, "experts": 3, "top_k": 2, "routed": true}}}"""
    tensors = Network(NetworkConfig.from_dict(ModelInfo.from_json(record, Path()).network)).state_dict()
    layout = repr(sorted((name, tuple(tensor.shape)) for name, tensor in tensors.items()))
    assert hashlib.sha256(layout.encode()).hexdigest()[:16] == "c464eea793dca311"
