"""Tell which individual animal is in a photo, on a small computer in the field."""

import os

import lazy_loader

# The runtimes read these when they are imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", OPENVINO_TELEMETRY_OPTOUT="1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__version__ = "0.1.0"

# The names in __init__.pyi load on first use, so that `--help` and a waking device import only what they need.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
