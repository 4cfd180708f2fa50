"""Writing OpenVINO's .xml and .bin."""

import tempfile
from dataclasses import replace
from pathlib import Path

from onnx import ModelProto

from edge_reid.core import extras
from edge_reid.core.files import sha256_of
from edge_reid.core.model_info import METADATA_KEY, ModelInfo
from edge_reid.inference.backends.openvino import METADATA_SECTION


def write_openvino(graph: ModelProto, info: ModelInfo, path: Path) -> None:
    extras.require("openvino", "The openvino target")
    import openvino

    model = openvino.Core().read_model(graph.SerializeToString(), b"")
    # In a scratch folder, because OpenVINO cannot write to a path that is not UTF-8.
    with tempfile.TemporaryDirectory() as folder:
        xml, weights = Path(folder, "model.xml"), Path(folder, "model.bin")
        # The .xml holds the hash of the .bin, which is known only once that has been written.
        openvino.save_model(model, xml, compress_to_fp16=False)
        record = replace(info, payload_sha256=sha256_of(weights)).to_json()
        model.set_rt_info(record, [METADATA_SECTION, METADATA_KEY])
        openvino.save_model(model, xml, compress_to_fp16=False)
        path.with_suffix(".bin").write_bytes(weights.read_bytes())
        path.write_bytes(xml.read_bytes())
