"""What differs on a Jetson: NVIDIA's libraries come with JetPack, and a power mode may turn cores off."""

import platform
from pathlib import Path

from edge_reid.core.errors import DeviceError

_CORES = Path("/sys/devices/system/cpu")
# On an emulated board with four of its eight cores off, 1.23.2, 1.25 and 1.26 abort at import, and 1.27 does not.
_ONNXRUNTIME_MENDED = (1, 27)


def is_jetson() -> bool:
    """By the kernel's name, as `pyproject.toml` tells it. That holds inside a container too."""
    return "tegra" in platform.release()


def release_of(version: str) -> tuple[int, ...]:
    """The first two numbers of a version: (8, 6) for 8.6.1.post1."""
    return tuple(int(part) for part in version.split(".")[:2])


def check_that_onnxruntime_starts() -> None:
    """Call it before the import, which would end the process with no word of the cause."""
    if platform.machine() != "aarch64" or not _has_cores_turned_off():
        return
    from importlib.metadata import distributions  # slow to import

    for installed in (*distributions(name="onnxruntime"), *distributions(name="onnxruntime-gpu")):
        if release_of(installed.version) < _ONNXRUNTIME_MENDED:
            remedy = "choose a power mode that has them all, with nvpmodel" if is_jetson() else "turn them on"
            raise DeviceError(
                f"ONNX Runtime {installed.version} crashes on Arm while some cores are turned off: {remedy}, "
                "or install onnxruntime 1.27 or later, which needs Python 3.11"
            )


def _has_cores_turned_off() -> bool:
    try:
        return (_CORES / "online").read_bytes() != (_CORES / "present").read_bytes()
    except OSError:  # a container may hide them
        return False
