"""What to export, from arguments and from a device profile."""

from dataclasses import dataclass, replace
from pathlib import Path

from edge_reid.core.errors import InputError
from edge_reid.core.files import PathLike
from edge_reid.formats.settings import build, reading_toml

SUFFIXES = {"onnx": ".onnx", "openvino": ".xml", "trt": ".engine"}
PRECISIONS = ("fp32", "fp16", "int8")
MAX_BATCH = 1024


@dataclass(frozen=True)
class Options:
    target: str = "onnx"
    precision: str = "fp32"
    max_batch: int = 16

    def __post_init__(self) -> None:
        if self.target not in SUFFIXES:
            raise InputError(f"the target must be one of {', '.join(SUFFIXES)}, not '{self.target}'")
        if self.precision not in PRECISIONS:
            raise InputError(f"the precision must be one of {', '.join(PRECISIONS)}, not '{self.precision}'")
        if not 1 <= self.max_batch <= MAX_BATCH:
            raise InputError(f"max_batch must be from 1 to {MAX_BATCH}, not {self.max_batch}")


def choose_options(config: PathLike | None, out: PathLike | None, **given: str | int | None) -> Options:
    """Arguments come first, then the profile, then the target that the output's name implies."""
    if config is None:
        implied = [target for target, suffix in SUFFIXES.items() if Path(out or "").suffix.lower() == suffix]
        options = Options(implied[0]) if implied else Options()
    else:
        with reading_toml(Path(config)) as table:
            options = build(Options, table)
    return replace(options, **{name: value for name, value in given.items() if value is not None})  # type: ignore[arg-type]
