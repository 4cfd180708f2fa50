"""One builder for TensorRT 10, 11 and TensorRT-RTX."""

import base64
from dataclasses import replace
from pathlib import Path
from typing import Any

from onnx import ModelProto, TensorProto

from edge_reid.core.errors import DeviceError, ExportError
from edge_reid.core.files import sha256_of
from edge_reid.core.graph_io import INPUT
from edge_reid.core.model_info import ModelInfo
from edge_reid.export.graph import Editor
from edge_reid.export.source import Source
from edge_reid.inference.backends import nvidia
from edge_reid.inference.backends.tensorrt import metadata_path
from edge_reid.inference.references import digests, reference_crops
from edge_reid.media.crop import to_jpeg
from edge_reid.media.drawn import varied_crops

_REFERENCES = 6
_MEAN_COSINE = {"fp32": 0.9995, "fp16": 0.995, "int8": 0.975}
# For the other outputs, whose single values are noisier than an embedding, which is a mean of many.
_DIGEST_COSINE = {"fp32": 0.9995, "fp16": 0.99, "int8": 0.9}


def gpu_name() -> str | None:
    try:
        return nvidia.Gpu().name
    except DeviceError:
        return None


def cast_first(graph: ModelProto) -> ModelProto:
    """TensorRT 10 can do nothing with uint8 but cast it, not even read its shape.

    Only its graphs get this, because a CPU is faster on the pixels as they are.
    """
    editor = Editor(graph)
    floats = editor.add("Cast", [INPUT], "crops.float", to=TensorProto.FLOAT)
    editor.redirect(INPUT, floats)
    return editor.finish()


def _gpu_to_build_on(trt: Any) -> str | None:
    """Its name. TensorRT-RTX builds without one."""
    if trt.__name__ == "tensorrt_rtx":
        return gpu_name()
    try:
        return nvidia.Gpu().name
    except DeviceError as error:
        raise ExportError(f"an engine is built on the device that will run it, and {error}") from None


def write_engine(graph: ModelProto, info: ModelInfo, source: Source, max_batch: int, path: Path) -> None:
    trt = nvidia.load_tensorrt()
    gpu = _gpu_to_build_on(trt)
    # A user's detector already starts with the cast, and has an operator set of its own.
    buildable = graph if info.is_users_detector else cast_first(graph)
    path.write_bytes(_build(trt, buildable, info.input_size, max_batch))
    # Generated, so that no photo of the user's travels with the engine.
    drawn = varied_crops(info.input_size, _REFERENCES)
    encoded = [base64.b64encode(to_jpeg(crop)).decode() for crop in drawn]
    outputs = source.run(reference_crops(encoded, info.input_size))
    engine = {
        "edition": trt.__name__,
        "version": trt.__version__,
        "gpu": gpu,
        "max_batch": max_batch,
        "outputs": {port.name: values.shape[1:] for port, values in zip(graph.graph.output, outputs, strict=True)},
        "reference_crops": encoded,
        **{name: values.astype(float).round(6).tolist() for name, values in digests(info, outputs).items()},
        "mean_cosine": _MEAN_COSINE[info.precision],
        "digest_cosine": _DIGEST_COSINE[info.precision],
    }
    metadata_path(path).write_text(replace(info, engine=engine, payload_sha256=sha256_of(path)).to_json())


def _build(trt: Any, graph: ModelProto, size: tuple[int, int], max_batch: int) -> bytes:
    logger = nvidia.recording_logger(trt)
    builder = trt.Builder(logger)
    # The graph's own types set the precision: TensorRT 11 has no flags for it.
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse(graph.SerializeToString()):
        raise ExportError(f"TensorRT refuses the graph: {parser.get_error(0)}")
    profile = builder.create_optimization_profile()
    profile.set_shape(INPUT, (1, *size, 3), (1, *size, 3), (max_batch, *size, 3))
    config = builder.create_builder_config()
    config.add_optimization_profile(profile)
    # TF32 is on by default, and would give the FP32 parts only FP16's ten bits.
    config.clear_flag(trt.BuilderFlag.TF32)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise ExportError(f"TensorRT could not build the engine: {'; '.join(logger.errors) or 'it gave no reason'}")
    return bytes(plan)
