"""The export command: convert, write, reload, compare, and only then keep."""

from dataclasses import dataclass, replace
from pathlib import Path

from onnx import ModelProto

from edge_reid import builtin
from edge_reid.core.errors import ExportError, InputError, ModelError
from edge_reid.core.files import PathLike, staged
from edge_reid.core.model_info import ModelInfo
from edge_reid.core.timm_names import Size, height_and_width, is_timm_name, short_name
from edge_reid.export import detector_int8, tensorrt
from edge_reid.export.calibration import measure_ranges
from edge_reid.export.costs import count_costs
from edge_reid.export.fp16 import to_fp16
from edge_reid.export.graph import Editor
from edge_reid.export.int8 import to_int8
from edge_reid.export.openvino import write_openvino
from edge_reid.export.options import SUFFIXES, Options, choose_options
from edge_reid.export.samples import FEWEST_FOR_RANGES, Samples, load_samples, rounding_crops
from edge_reid.export.source import Source, load_source, load_timm_source, with_info
from edge_reid.export.verify import Verification, verify
from edge_reid.export.verify_detector import DetectorVerification, verify_detector
from edge_reid.inference.backends import installed_backends, model_path
from edge_reid.inference.backends.base import Backend
from edge_reid.inference.backends.onnxruntime import StandIn
from edge_reid.inference.backends.tensorrt import metadata_path

_BUILTIN_NAMES = {builtin.MASTER: builtin.NAME, builtin.DETECTOR: builtin.DETECTOR_NAME}


@dataclass(frozen=True)
class Exported:
    path: Path
    target: str
    precision: str
    verified: bool
    """False for an engine that was built where it could not run. It then checks itself when it is loaded."""
    verifications: list[Verification] | list[DetectorVerification]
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
    size: Size | None = None,
    max_batch: int | None = None,
    threads: int | None = None,
) -> Exported:
    """Write a model for a runtime and check it against its source, or raise `ExportError` and leave no file.

    Args:
        model: A checkpoint, a run's folder, an FP32 .onnx file, "builtin-detector" or a detector of your own.
            None is the built-in model. "timm:NAME", "hf-hub:OWNER/NAME" and "local-dir:FOLDER" are timm models.
        target: onnx (the default), openvino or trt.
        precision: fp32 (the default), fp16 or int8.
        samples: Photos to verify on, and to recalibrate INT8 on. Without them, drawn crops are used to verify.
            A timm model needs them for INT8.
        out: A file or a folder. The default is beside the model, or the current folder for a built-in or timm one.
        config: A device profile, a TOML file. The other arguments override it.
        size: A timm model's input, in pixels: a side, or (height, width). The default is the size that it was
            published for, or 224 where that is above 384.
        max_batch: The largest batch of a TensorRT engine. The default is 16.
        threads: How many the verification may use. None is all.

    Example:
        >>> exported = export("runs/tigers", "onnx", "int8", samples="photos/", out="tigers.onnx")
        >>> exported.verifications[0].mean_cosine
        >>> export("timm:vit_small_patch14_dinov2.lvd142m", size=168, out="dinov2.onnx")
    """
    options = choose_options(config, out, target=target, precision=precision, max_batch=max_batch)
    origin, source = _open(model, size, options, samples, threads)
    if source.info.is_users_detector:
        options = _as_it_is(source.info, options)
    path = _destination(origin, out, options)
    crops = load_samples(samples, source.info.input_size, few=source.info.is_users_detector)
    info = _describe(source, options, crops)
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
        backends = (_reload(each, checked, threads) for each in able)
        checks = (
            verify_detector(source, backends, crops) if info.is_detector else verify(source, backends, graph, crops)
        )
        for verification in checks:
            verification.check(options.precision)
        if not runnable:
            checked.unlink()
    return Exported(path, options.target, options.precision, runnable, checks)


def _open(
    model: PathLike | None, size: Size | None, options: Options, samples: PathLike | None, threads: int | None
) -> tuple[Path, Source]:
    """The source, and the path that its export is named after."""
    if model is not None and is_timm_name(model):
        _require_photos_for_int8(options, samples)  # before a long download
        # Each size has its own embedding space, so one must not replace the file that a gallery uses.
        sides = "" if size is None else "-{}x{}".format(*height_and_width(size))
        return Path(f"{short_name(model)}{sides}.timm"), load_timm_source(model, size, threads)
    if size is not None:
        raise InputError("only a timm model takes a size: any other keeps the one that it was made with")
    origin = model_path(model, builtin.MASTER)
    source = load_source(origin, threads)
    if source.info.is_from_timm:
        _require_photos_for_int8(options, samples)
    return origin, source


def _require_photos_for_int8(options: Options, samples: PathLike | None) -> None:
    """Ranges that were measured on drawn crops would pass a check on drawn crops, whatever they did to photos."""
    if options.precision == "int8" and samples is None:
        raise ExportError(
            f"a timm model comes with no ranges for INT8: pass --samples with {FEWEST_FOR_RANGES} or more photos "
            "of your animals, or use fp32 or fp16"
        )


def _reload(backend: type[Backend], draft: Path, threads: int | None) -> Backend:
    try:
        return backend(draft, backend.devices[0], threads)
    except ModelError as error:
        cause = str(error).replace(str(draft), "it")
        raise ExportError(f"{backend.name} cannot load the export, so no file was written: {cause}") from None


def _as_it_is(info: ModelInfo, options: Options) -> Options:
    """A user's detector keeps its precision, and takes one frame at a time."""
    if options.precision not in ("fp32", info.precision):
        raise ExportError(f"your own detector is exported as it is, in {info.precision.upper()}: leave --precision out")
    return replace(options, precision=info.precision, max_batch=1)


def _describe(source: Source, options: Options, samples: Samples) -> ModelInfo:
    info = replace(source.info, precision=options.precision)
    if not info.is_detector:
        info = replace(info, costs=count_costs(source.graph, all_backbone=info.is_from_timm))
    if options.precision == "int8" and not samples.generated:
        measure = detector_int8.measure_detector_ranges if info.is_detector else measure_ranges
        crops = samples.for_first_ranges() if info.is_from_timm else samples.crops
        info = replace(info, activation_ranges=measure(source.graph, crops))
    return info


def _destination(origin: Path, out: PathLike | None, options: Options) -> Path:
    suffix = SUFFIXES[options.target]
    named = Path(_BUILTIN_NAMES.get(origin, origin))
    name = f"{named.stem.removesuffix('.fp32')}.{options.precision}{suffix}"
    path = named.with_name(name) if out is None else Path(out)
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
    if info.is_users_detector:
        return graph
    ranges, symmetric = info.activation_ranges, options.target == "trt"
    if options.precision == "int8" and info.is_detector:
        return detector_int8.with_rounded_activations(graph, ranges, symmetric=symmetric)
    if options.precision == "int8":
        return to_int8(graph, ranges, rounding_crops(info.input_size), symmetric=symmetric)
    if info.is_detector:
        graph = detector_int8.with_float_weights(graph)
    return to_fp16(graph) if options.precision == "fp16" else Editor(graph).finish()
