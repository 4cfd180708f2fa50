"""NVIDIA's libraries: TensorRT in its two editions, and the CUDA driver."""

import ctypes
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_reid.core.errors import DeviceError, MissingExtraError, ModelError
from edge_reid.inference.backends import jetson

EDITIONS = ("tensorrt", "tensorrt_rtx")
# That of JetPack 6.1. JetPack 6.0 has 8.6, which has no strongly typed networks.
_OLDEST_TENSORRT = (10, 3)


def load_tensorrt(edition: str | None = None) -> Any:
    """The module of one edition, or of the first that is installed."""
    name = next((each for each in EDITIONS if edition in (None, each) and find_spec(each)), None)
    if name is None:
        raise MissingExtraError(_how_to_install(edition))
    try:
        trt = import_module(name)
    except (ImportError, OSError) as error:  # the bindings are there, and one of NVIDIA's libraries is not
        raise MissingExtraError(f"{name} is installed but does not load ({error})") from None
    if name == "tensorrt" and jetson.release_of(trt.__version__) < _OLDEST_TENSORRT:
        remedy = "upgrade to JetPack 6.1 or later" if jetson.is_jetson() else "pip install --upgrade tensorrt"
        raise MissingExtraError(f"TensorRT {trt.__version__} is too old, since edge-reid needs 10.3: {remedy}")
    return trt


def _how_to_install(edition: str | None) -> str:
    if not jetson.is_jetson():
        extra = "trt-rtx" if edition == "tensorrt_rtx" else "trt"
        return f"{edition or 'TensorRT'} is not installed: pip install 'edge-reid[{extra}]'"
    if edition == "tensorrt_rtx":
        return "the engine was built by TensorRT-RTX, which a Jetson cannot run: export it again on this device"
    return (
        "TensorRT is not in this Python. On a Jetson it comes with JetPack 6.1 or later, and not from pip: "
        "sudo apt install nvidia-jetpack, and make the environment with python3 -m venv --system-site-packages"
    )


def recording_logger(trt: Any) -> Any:
    """A logger that keeps errors in `.errors`, because TensorRT's calls fail by returning None or False."""

    class Recorder(trt.ILogger):  # type: ignore[misc]
        def __init__(self) -> None:
            trt.ILogger.__init__(self)
            self.errors: list[str] = []

        def log(self, severity: Any, message: str) -> None:
            if severity in (trt.ILogger.ERROR, trt.ILogger.INTERNAL_ERROR):
                self.errors.append(message)

    return Recorder()


class Gpu:
    """The first CUDA device, with one stream. It frees what it allocated when it is collected."""

    def __init__(self) -> None:
        if not (find_spec("cuda") and find_spec("cuda.bindings")):
            # JetPack 6's driver is too old for the newest bindings.
            package = "'cuda-bindings==12.*'" if jetson.is_jetson() else "cuda-bindings"
            raise DeviceError(f"TensorRT needs NVIDIA's CUDA bindings: pip install {package}")
        self._driver = import_module("cuda.bindings.driver")
        self._releases: list[tuple[str, Any]] = []
        try:
            self._call("cuInit", 0)
            device = self._call("cuDeviceGet", 0)
        except (ModelError, RuntimeError, OSError):
            raise DeviceError("there is no NVIDIA GPU and driver here to run a TensorRT engine") from None
        self.name: str = self._call("cuDeviceGetName", 128, device).split(b"\0")[0].decode()
        self._context = self._call("cuDevicePrimaryCtxRetain", device)
        self._releases.append(("cuDevicePrimaryCtxRelease", device))
        self.activate()
        self._stream = self._call("cuStreamCreate", self._driver.CUstream_flags.CU_STREAM_NON_BLOCKING)
        self._releases.append(("cuStreamDestroy", self._stream))

    def _call(self, function: str, *arguments: Any) -> Any:
        status, *results = getattr(self._driver, function)(*arguments)
        if int(status):
            raise ModelError(f"CUDA's {function} failed with {status.name}")
        return results[0] if results else None

    @property
    def stream(self) -> int:
        return int(self._stream)

    def activate(self) -> None:
        """A context is current for one thread only."""
        self._call("cuCtxSetCurrent", self._context)

    def allocate(self, shape: tuple[int, ...], dtype: type) -> tuple[NDArray[Any], int]:
        """A page-locked array on the host, and the address of as many bytes on the device."""
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        host = self._call("cuMemAllocHost", size)
        self._releases.append(("cuMemFreeHost", host))
        address = self._call("cuMemAlloc", size)
        self._releases.append(("cuMemFree", address))
        block = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(int(host)))
        return block.view(dtype).reshape(shape), int(address)

    def upload(self, host: NDArray[Any], address: int) -> None:
        self._call("cuMemcpyHtoDAsync", address, host.ctypes.data, host.nbytes, self._stream)

    def download(self, host: NDArray[Any], address: int) -> None:
        """Copy, and wait for all that the stream holds."""
        self._call("cuMemcpyDtoHAsync", host.ctypes.data, address, host.nbytes, self._stream)
        self._call("cuStreamSynchronize", self._stream)

    def __del__(self) -> None:
        for function, handle in reversed(getattr(self, "_releases", [])):
            getattr(self._driver, function)(handle)
