"""Which of the two CPU runtimes `auto` takes for an ONNX file. docs/devices.md gives the reason for each rule."""

import os
import platform
from importlib.util import find_spec
from pathlib import Path

import numkong

from edge_reid.core.errors import InputError

VARIABLE = "EDGE_REID_BACKEND"
_RUNTIMES = ("onnxruntime", "openvino")
# NumKong's names for AVX-512 with VNNI, and for AVX-VNNI.
_VNNI = ("icelake", "alder")
# A graph's nodes come before its weights, and an INT8 graph starts rounding within its first few.
_HEAD_BYTES = 1 << 20


def instruction_sets() -> list[str]:
    return [name for name, present in numkong.get_capabilities().items() if present]


def is_int8_graph(path: Path) -> bool:
    """Told without a runtime, since importing one that is then not used would slow a waking device."""
    with path.open("rb") as file:
        return b"QuantizeLinear" in file.read(_HEAD_BYTES)


def pinned_runtime() -> str | None:
    name = os.environ.get(VARIABLE)
    if name and name not in _RUNTIMES:
        raise InputError(f"{VARIABLE} must be {' or '.join(_RUNTIMES)}, not '{name}'")
    return name or None


def faster_runtime(path: Path) -> str:
    """The one that is faster on this processor once it is running, or as fast and quicker to wake."""
    if platform.machine().lower() not in ("x86_64", "amd64") or not find_spec("openvino"):
        return "onnxruntime"
    has_vnni = any(name in _VNNI for name in instruction_sets())
    return "openvino" if has_vnni or not is_int8_graph(path) else "onnxruntime"
