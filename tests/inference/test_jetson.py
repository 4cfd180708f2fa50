"""What a Jetson's user is told, with its kernel, cores and libraries made up."""

import platform
import sys
from importlib import invalidate_caches

import pytest
from packaging.requirements import Requirement

from edge_reid import Embedder
from edge_reid.core.errors import DeviceError, MissingExtraError
from edge_reid.inference.backends import jetson, nvidia

KERNEL = "5.15.148-tegra"


@pytest.fixture
def on_jetson(monkeypatch):
    monkeypatch.setattr(platform, "release", lambda: KERNEL)
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")


@pytest.fixture
def install_tensorrt(tmp_path, monkeypatch):
    def install(source):
        (tmp_path / "tensorrt.py").write_text(source)
        invalidate_caches()

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "tensorrt", raising=False)
    yield install
    sys.modules.pop("tensorrt", None)


def test_the_tensorrt_of_jetpack_6_1_is_taken(on_jetson, install_tensorrt):
    install_tensorrt("__version__ = '10.3.0'")
    assert nvidia.load_tensorrt().__version__ == "10.3.0"


@pytest.mark.parametrize(
    ("source", "told"),
    [
        ("__version__ = '8.6.2'", "TensorRT 8.6.2 is too old.*JetPack 6.1"),
        ("raise ImportError('libnvdla_compiler.so: cannot open')", "does not load.*libnvdla_compiler"),
    ],
)
def test_an_older_or_broken_tensorrt_is_a_clear_error(source, told, on_jetson, install_tensorrt):
    install_tensorrt(source)
    with pytest.raises(MissingExtraError, match=told):
        nvidia.load_tensorrt()


def test_no_hint_names_a_wheel_that_a_jetson_cannot_use(on_jetson, monkeypatch):
    monkeypatch.setattr(nvidia, "find_spec", lambda name: None)
    with pytest.raises(MissingExtraError, match="--system-site-packages"):
        nvidia.load_tensorrt()
    with pytest.raises(MissingExtraError, match="export it again"):
        nvidia.load_tensorrt("tensorrt_rtx")
    with pytest.raises(DeviceError, match="cuda-bindings==12"):
        nvidia.Gpu()


@pytest.mark.parametrize(("kernel", "is_jetson"), [(KERNEL, True), ("6.8.0-45-generic", False)])
def test_the_trt_extra_leaves_jetpacks_tensorrt_alone(kernel, is_jetson, pytestconfig):
    tomllib = pytest.importorskip("tomllib")
    project = tomllib.loads((pytestconfig.rootpath / "pyproject.toml").read_text())["project"]
    listed = map(Requirement, project["optional-dependencies"]["trt"])
    needed = [each for each in listed if not each.marker or each.marker.evaluate({"platform_release": kernel})]
    takes_cuda_13 = all("13.0" in each.specifier for each in needed if each.name == "cuda-bindings")
    assert ("tensorrt" in [each.name for each in needed], takes_cuda_13) == (not is_jetson, not is_jetson)


@pytest.mark.parametrize(("online", "mended_in", "crashes"), [("0-3", 99, True), ("0-7", 99, False), ("0-3", 1, False)])
def test_an_onnxruntime_that_would_crash_is_not_imported(online, mended_in, crashes, on_jetson, tmp_path, monkeypatch):
    (tmp_path / "present").write_text("0-7\n")
    (tmp_path / "online").write_text(f"{online}\n")
    monkeypatch.setattr(jetson, "_CORES", tmp_path)
    monkeypatch.setattr(jetson, "_ONNXRUNTIME_MENDED", (mended_in, 0))
    if crashes:
        with pytest.raises(DeviceError, match=r"cores are turned off.*nvpmodel"):
            Embedder(backend="onnxruntime")
    else:
        assert Embedder(backend="onnxruntime").backend.name == "onnxruntime"
