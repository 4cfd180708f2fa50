"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_MODEL = "A model file, or a training run's folder. The default is the built-in model."

GalleryFile = Annotated[Path, Argument(metavar="GALLERY", help="The gallery file.")]
Photos = Annotated[Path, Argument(help="A folder, a manifest, a Camtrap DP package or one photo.")]
NamedPhotos = Annotated[Path, Argument(help="A folder with a folder for each individual, or a manifest.")]
ModelArgument = Annotated[Path | None, Argument(help=_MODEL)]
Model = Annotated[Path | None, Option(help=_MODEL)]
Backend = Annotated[str, Option(help="auto, onnxruntime, openvino, tensorrt or torch.")]
Device = Annotated[str | None, Option(help="cpu, cuda, gpu or npu. One that is missing is an error.")]
Threads = Annotated[int | None, Option(min=1, help="CPU threads. The default is every core.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Seed = Annotated[int, Option(help="The seed of everything random.")]
Detections = Annotated[Path | None, Option(help="MegaDetector's JSON for these photos.")]
Detector = Annotated[
    str, Option(metavar="auto|builtin|none|FILE", help="What finds the animals. auto leaves crops as they are.")
]
Threshold = Annotated[float | None, Option(help="The least confidence of a box. The default suits the detector.")]
BurstGap = Annotated[float, Option(help="The most seconds between frames of a burst. 0 judges each frame alone.")]
FalseMatchRate = Annotated[float, Option(help="The share of strangers that may get a name.")]
