"""Tell which individual animal is in a photo, on a small computer in the field."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

# The runtimes read these when they are imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", OPENVINO_TELEMETRY_OPTOUT="1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__version__ = "0.1.0"

# Names load on first use, so that `edge-reid --help` and a waking device import only what they need.
_HOMES = {
    "Box": "images",
    "Candidate": "gallery.result",
    "EdgeReidError": "errors",
    "Embedder": "runtime.embedder",
    "Gallery": "gallery.store",
    "Identifier": "runtime.identifier",
    "Result": "gallery.result",
    "Sighting": "formats.sighting",
    "demo": "workflows.demo",
    "enroll": "workflows.enroll",
    "evaluate": "evaluation.protocol",
    "from_bgr": "images",
    "identify": "workflows.identify",
    "profile": "profiling.profiler",
    "review": "report.review",
    "watch": "workflows.watch",
}
__all__ = [
    "Box",
    "Candidate",
    "EdgeReidError",
    "Embedder",
    "Gallery",
    "Identifier",
    "Result",
    "Sighting",
    "demo",
    "enroll",
    "evaluate",
    "from_bgr",
    "identify",
    "profile",
    "review",
    "watch",
]

if TYPE_CHECKING:
    from edge_reid.errors import EdgeReidError
    from edge_reid.evaluation.protocol import evaluate
    from edge_reid.formats.sighting import Sighting
    from edge_reid.gallery.result import Candidate, Result
    from edge_reid.gallery.store import Gallery
    from edge_reid.images import Box, from_bgr
    from edge_reid.profiling.profiler import profile
    from edge_reid.report.review import review
    from edge_reid.runtime.embedder import Embedder
    from edge_reid.runtime.identifier import Identifier
    from edge_reid.workflows.demo import demo
    from edge_reid.workflows.enroll import enroll
    from edge_reid.workflows.identify import identify
    from edge_reid.workflows.watch import watch
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'edge_reid' has no attribute '{name}'")
        return getattr(import_module(f"edge_reid.{_HOMES[name]}"), name)
