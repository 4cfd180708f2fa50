"""Replace the built-in model with a checkpoint. Every copy stays in git, so do it rarely.

edge-reid train "$EDGE_REID_DATA/mpdd/train" --holdout 0 --out runs/builtin
python benchmarks/make_builtin.py runs/builtin/model.safetensors
"""

import sys
from pathlib import Path

from edge_reid import builtin
from edge_reid.export import export
from edge_reid.export.maps import with_maps
from edge_reid.export.source import to_master, with_info
from edge_reid.export.trace import trace
from edge_reid.models import checkpoint

if __name__ == "__main__":
    network, info = checkpoint.load(Path(sys.argv[1]))
    master = with_info(with_maps(to_master(trace(network)), info.input_size), info)
    builtin.MASTER.write_bytes(master.SerializeToString())
    print(export(builtin.MASTER, "onnx", "int8", out=builtin.INT8))
