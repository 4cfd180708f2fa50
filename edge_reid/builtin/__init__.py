"""The built-in model and detector. docs/model-card.md and docs/detector-card.md describe them."""

from pathlib import Path

NAME = "builtin"
"""What users type to name it where a path is expected."""

INT8 = Path(__file__).with_name("model.int8.onnx")
"""The export that runs by default."""

MASTER = Path(__file__).with_name("master.onnx")
"""The float model, from which every target exports and training can start."""

DETECTOR_NAME = "builtin-detector"
"""What users type to export the detector."""

DETECTOR = Path(__file__).with_name("detector.int8.onnx")
"""The detector, which is also the source of its other exports."""

MATCHER = Path(__file__).with_name("matcher.npz")
"""The weights with which markings are described and evidence is weighed, for any model."""
