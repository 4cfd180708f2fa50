"""The built-in model. docs/model-card.md describes it."""

from pathlib import Path

NAME = "builtin"
"""What users type to name it where a path is expected."""

INT8 = Path(__file__).with_name("model.int8.onnx")
"""The export that runs by default."""

MASTER = Path(__file__).with_name("master.onnx")
"""The float model, from which every target exports and training can start."""
