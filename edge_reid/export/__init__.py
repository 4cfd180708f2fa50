"""Checkpoint to ONNX; ONNX to a precision and a target; verification."""

from edge_reid.core import extras

extras.require("export", "Export")

from edge_reid.export.pipeline import Exported, export  # noqa: E402

__all__ = ["Exported", "export"]
