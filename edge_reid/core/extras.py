"""One line that says what to install, in place of an import error."""

from importlib.util import find_spec

from edge_reid.core.errors import MissingExtraError

_MODULES = {
    "export": ("onnx", "onnxscript"),
    "train": ("torch", "timm", "safetensors", "onnx", "onnxscript"),
    "openvino": ("openvino",),
    "plot": ("matplotlib",),
    "cluster": ("ray",),
}


def require(extra: str, purpose: str) -> None:
    if not all(find_spec(module) for module in _MODULES[extra]):
        raise MissingExtraError(f"{purpose} needs the {extra} extra: pip install 'edge-reid[{extra}]'")
