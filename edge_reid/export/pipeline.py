"""The export command: convert, write, reload, compare, and only then keep."""

from dataclasses import dataclass, replace
from pathlib import Path

from onnx import ModelProto

from edge_reid import builtin
from edge_reid.core.errors import ExportError
from edge_reid.core.files import PathLike, staged
from edge_reid.core.model_info import ModelInfo
from edge_reid.export import tensorrt
from edge_reid.export.calibration import measure_ranges
from edge_reid.export.costs import count_costs
from edge_reid.export.fp16 import to_fp16
from edge_reid.export.graph import Editor
from edge_reid.export.int8 import to_int8
from edge_reid.export.openvino import write_openvino
from edge_reid.export.options import SUFFIXES, Options, choose_options
from edge_reid.export.samples import load_samples, rounding_crops
from edge_reid.export.source import load_source, with_info
from edge_reid.export.verify import StandIn, Verification, verify
from edge_reid.inference.backends import installed_backends, is_builtin, model_path
from edge_reid.inference.backends.tensorrt import metadata_path


@dataclass(frozen=True)
class Exported:
    path: Path
    target: str
    precision: str
    verified: bool
    """False for an engine that was built where it could not run. It then checks itself when it is loaded."""
    verifications: list[Verification]
    """One for each back end that ran the file or, for such an engine, its ONNX graph."""

    def __fspath__(self) -> str:
        return str(self.path)


def export(
    model: PathLike | None = None,
    target: str | None = None,
    precision: str | None = None,
    *,
    samples: PathLike | None = None,
    out: PathLike | None = None,
    config: PathLike | None = None,
    max_batch: int | None = None,
    threads: int | None = None,
) -> Exported:
    """Write a checkpoint or an FP32 ONNX model for a target, or raise `ExportError` and leave no file."""
    options = choose_options(config, out, target=target, precision=precision, max_batch=max_batch)
    origin = model_path(model, builtin.MASTER)
    path = _destination(Path(builtin.NAME) if is_builtin(model) else origin, out, options)
    source = load_source(origin, threads)
    crops = load_samples(samples, source.info.input_size)
    info = replace(source.info, precision=options.precision, costs=count_costs(source.graph))
    if samples is not None and options.precision == "int8":
        info = replace(info, activation_ranges=measure_ranges(source.graph, crops.crops))
    graph = _convert(source.graph, info, options)
    runnable = options.target != "trt" or tensorrt.gpu_name() is not None
    with staged(metadata_path(path) if options.target == "trt" else path) as last:
        draft = last.with_name(path.name)
        if options.target == "trt":
            tensorrt.write_engine(graph, info, source, options.max_batch, draft)
        elif options.target == "openvino":
            write_openvino(graph, info, draft)
        checked = draft if runnable else draft.with_suffix(".onnx")
        if checked.suffix.lower() == ".onnx":
            checked.write_bytes(with_info(graph, info).SerializeToString())
        able = installed_backends(checked) if runnable else [StandIn]
        backends = (each(checked, each.devices[0], threads) for each in able)
        verifications = verify(source, backends, graph, crops)
        for verification in verifications:
            verification.check(options.precision)
        if not runnable:
            checked.unlink()
    return Exported(path, options.target, options.precision, runnable, verifications)


def _destination(origin: Path, out: PathLike | None, options: Options) -> Path:
    suffix = SUFFIXES[options.target]
    name = f"{origin.stem.removesuffix('.fp32')}.{options.precision}{suffix}"
    path = origin.with_name(name) if out is None else Path(out)
    if path.is_dir() or not path.suffix:
        path /= name
    if path.suffix.lower() != suffix:
        raise ExportError(f"the {options.target} target writes a {suffix} file, so it cannot write {path}")
    if path.resolve() == origin.resolve():
        raise ExportError(f"the export would replace its own source, {origin}: choose another --out")
    sidecar = metadata_path(path)
    if options.target == "trt" and sidecar.exists() and b'"embedding_space"' not in sidecar.read_bytes():
        raise ExportError(f"the engine's metadata would replace {sidecar}, which is another file: choose another --out")
    return path


def _convert(graph: ModelProto, info: ModelInfo, options: Options) -> ModelProto:
    if options.precision == "int8":
        return to_int8(
            graph, info.activation_ranges, rounding_crops(info.input_size), symmetric=options.target == "trt"
        )
    return to_fp16(graph) if options.precision == "fp16" else Editor(graph).finish()
