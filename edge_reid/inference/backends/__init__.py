"""Choosing and loading a back end."""

from importlib.util import find_spec
from pathlib import Path

from edge_reid import builtin
from edge_reid.core.errors import InputError, ModelError
from edge_reid.core.files import PathLike
from edge_reid.core.timm_names import is_timm_name
from edge_reid.inference.backends.base import Backend, Describe, describe_ours
from edge_reid.inference.backends.choosing import faster_runtime, is_int8_graph, pinned_runtime
from edge_reid.inference.backends.onnxruntime import OnnxRuntimeBackend
from edge_reid.inference.backends.openvino import OpenVinoBackend
from edge_reid.inference.backends.pytorch import TorchBackend
from edge_reid.inference.backends.tensorrt import TensorRtBackend

BACKENDS: dict[str, type[Backend]] = {
    each.name: each for each in (OnnxRuntimeBackend, OpenVinoBackend, TensorRtBackend, TorchBackend)
}
MAX_THREADS = 1024
# With VNNI, OpenVINO saves about 2 ms of a raw frame and far less of a crop, and wakes 0.25 s later.
_PICTURES_THAT_REPAY_OPENVINO = 200


def is_builtin(model: PathLike | None) -> bool:
    return model is None or str(model) == builtin.NAME


def model_path(model: PathLike | None, default: Path | None = None, kind: str = "model") -> Path:
    """The file that a MODEL argument names. A training run's folder names its checkpoint."""
    if model is None or is_builtin(model):
        return default or builtin.INT8
    if is_timm_name(model):
        raise ModelError(f"{model} must be exported first: edge-reid export {model}")
    path = builtin.DETECTOR if str(model) == builtin.DETECTOR_NAME else Path(model)
    if path.is_dir():
        path /= "model.safetensors"
    if not path.is_file():
        raise ModelError(f"the {kind} {path} does not exist")
    return path


def backends_for(path: Path) -> list[type[Backend]]:
    """The back ends that open this kind of file, fastest first."""
    able = [each for each in BACKENDS.values() if path.suffix.lower() in each.suffixes]
    if not able:
        raise ModelError(f"{path} is not a model file: expected .onnx, .xml, .engine or .safetensors")
    if len(able) > 1:
        first = pinned_runtime() or faster_runtime(path)
        able.sort(key=lambda each: each.name != first)
    return able


def backend_for_job(backend: str, model: PathLike | None, device: str | None, *, pictures: int | None) -> str:
    """What `auto` becomes for a job of this many pictures, or None if it has no end in sight.

    The length matters where OpenVINO runs INT8 faster. Ask once for a job, since the two round it differently.
    """
    if backend != "auto" or device not in (None, "auto", "cpu") or pinned_runtime():
        return backend
    path = model_path(model)
    is_int8 = path.suffix.lower() in OnnxRuntimeBackend.suffixes and is_int8_graph(path)
    if not is_int8 or faster_runtime(path) != OpenVinoBackend.name:
        return backend
    is_long = pictures is None or pictures >= _PICTURES_THAT_REPAY_OPENVINO
    return OpenVinoBackend.name if is_long else OnnxRuntimeBackend.name


def installed_backends(path: Path) -> list[type[Backend]]:
    able = backends_for(path)
    return [each for each in able if find_spec(each.name)] if len(able) > 1 else able


def options_that_suit(path: Path, backend: str, device: str | None) -> tuple[str, str | None]:
    """The back end and the device that were chosen for another model, as far as they can run this file."""
    able = backends_for(path)
    if backend not in BACKENDS:
        return backend, device if any(device and device.lower() in each.devices for each in able) else None
    if BACKENDS[backend] not in able:
        return "auto", None
    return backend, device


def load_backend(
    path: Path,
    backend: str = "auto",
    device: str | None = None,
    threads: int | None = None,
    describe: Describe = describe_ours,
) -> Backend:
    if threads is not None and not 1 <= threads <= MAX_THREADS:
        raise InputError(f"threads must be from 1 to {MAX_THREADS}, not {threads}")
    able = backends_for(path)
    if backend != "auto":
        if backend not in BACKENDS:
            raise InputError(f"there is no back end '{backend}': choose from auto, {', '.join(BACKENDS)}")
        if BACKENDS[backend] not in able:
            raise InputError(f"the {backend} back end does not open {path.suffix} files")
        able = [BACKENDS[backend]]
    if device is None or device == "auto":
        return able[0](path, able[0].devices[0], threads, describe)
    for each in able:
        if device.lower() in each.devices:
            return each(path, device.lower(), threads, describe)
    offers = "; ".join(f"{each.name} has {', '.join(each.devices)}" for each in able)
    raise InputError(f"there is no device '{device}' for {path.name}: {offers}")
