import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

import edge_reid
import edge_reid.builtin
from tests.helpers import TINY_RECIPE, write_herd

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        # The ImageNet weights stay where they are, so that they are downloaded once.
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("EDGE_REID_DATA"):
        pytest.skip("needs real photos: set EDGE_REID_DATA")
    return Path(os.environ["EDGE_REID_DATA"])


@pytest.fixture(scope="session")
def embedder():
    return edge_reid.Embedder()


@pytest.fixture(scope="session")
def float_embedder():
    return edge_reid.Embedder(edge_reid.builtin.MASTER)


@pytest.fixture(scope="session")
def known(tmp_path_factory):
    """Eight drawn animals, drawn-0 to drawn-7, with four photos each."""
    return write_herd(tmp_path_factory.mktemp("known"), 8, 4, seed=0)


@pytest.fixture(scope="session")
def passing(tmp_path_factory):
    """Other shots of the same eight, and of two strangers."""
    return write_herd(tmp_path_factory.mktemp("passing"), 10, 1, seed=1)


@pytest.fixture(scope="session")
def _enrolled(tmp_path_factory, known):
    path = tmp_path_factory.mktemp("gallery") / "herd.db"
    edge_reid.enroll(path, known)
    return path


@pytest.fixture
def gallery(_enrolled, tmp_path):
    """A gallery of `known` that the test may change."""
    return Path(shutil.copy(_enrolled, tmp_path / "herd.db"))


@pytest.fixture
def reid(gallery):
    with edge_reid.Identifier(gallery) as opened:
        yield opened


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory, known):
    """A small DARA student, trained from ImageNet weights on the drawn herd."""
    from edge_reid.train import train

    folder = tmp_path_factory.mktemp("run")
    (folder / "tiny.toml").write_text(TINY_RECIPE)
    return train(known, folder, config=folder / "tiny.toml", progress=False).path


@pytest.fixture(scope="session")
def other_model(checkpoint):
    """An ONNX model in another embedding space than the built-in one."""
    from edge_reid.export import export

    return export(checkpoint, "onnx", "fp32").path
