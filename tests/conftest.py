import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import edge_reid
import edge_reid.builtin
from tests.helpers import TINY_RECIPE, TINY_SCL, save, shot, write_herd

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
# `auto` goes by the processor, and no test may. The commands that tests start inherit this.
os.environ.setdefault("EDGE_REID_BACKEND", "onnxruntime")
# Mirrors of the hub ask for a very long wait, and its client (httpcore2 2.19) overflows on one of more than 24 days.
os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(os.environ.get("HF_HUB_ETAG_TIMEOUT", 10)), 86_400))
_LONGEST_FILES = ("tests/train/", "tests/export/", "tests/test_", "tests/pipeline/")


def pytest_collection_modifyitems(items):
    """The long files go first, so that two workers end together."""
    items.sort(key=lambda item: not item.nodeid.startswith(_LONGEST_FILES))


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


@pytest.fixture(scope="session")
def other_species(tmp_path_factory):
    """Eight other animals, with the same names as those of `known`."""
    folder = tmp_path_factory.mktemp("other")
    for number in range(32):
        save(folder / f"drawn-{number % 8}/{number}.jpg", shot(100 + number % 8, number))
    return folder


@pytest.fixture(scope="session")
def scl_run(tmp_path_factory, known, other_species):
    """The folder of a small SCL run on two processes, with its export as fp32.onnx."""
    from edge_reid.export import export

    folder = tmp_path_factory.mktemp("scl")
    (folder / "scl.toml").write_text(TINY_SCL)
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    arguments = ["train", known, other_species, "--out", folder, "--config", folder / "scl.toml", "--device", "cpu"]
    done = subprocess.run(
        [*torchrun, Path(__file__).parent / "train/witness.py", *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    (folder / "stdout.txt").write_text(done.stdout)
    export(folder, "onnx", "fp32", out=folder / "fp32.onnx")
    return folder
