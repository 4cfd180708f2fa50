from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge_reid.cli import options
from edge_reid.cli.console import print_json, print_table, say

_MODEL = (
    "A model file, a training run's folder, or a timm model: timm:NAME, hf-hub:OWNER/NAME or local-dir:FOLDER. "
    "The default is the built-in model."
)


def command(
    model: Annotated[Path | None, Argument(help=_MODEL)] = None,
    target: Annotated[str | None, Option(help="onnx (the default), openvino or trt.")] = None,
    precision: Annotated[str | None, Option(help="fp32 (the default), fp16 or int8.")] = None,
    samples: Annotated[Path | None, Option(help="Photos to verify on, and to recalibrate INT8 on.")] = None,
    out: Annotated[Path | None, Option(help="A file or a folder. The default is beside the model.")] = None,
    config: Annotated[Path | None, Option(help="A device profile, which the other options override.")] = None,
    size: Annotated[str | None, Option(help="A timm model's input in pixels, as 224 or 256x128 (high x wide).")] = None,
    max_batch: Annotated[int | None, Option(help="The largest batch of a TensorRT engine. The default is 16.")] = None,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Write a model, or 'builtin-detector', for a runtime, and check it against its source."""
    arguments = {name: value for name, value in locals().items() if name != "json"}
    from edge_reid.export import export

    exported = export(**arguments)
    if json:
        return print_json(exported)
    checks = exported.verifications
    say(f"Wrote {exported.path} ({exported.precision.upper()}, {'verified' if exported.verified else 'unverified'}).")
    if not exported.verified:
        say("No GPU here can run the engine, so it will check itself when loaded. Its ONNX graph passed:")
    kind = "generated crops (--samples checks on your photos)" if checks[0].generated else "crops of your photos"
    say(f"Compared with its source on {checks[0].crops} {kind}, half of them degraded.")
    figures = [check.figures() for check in checks]
    rows = [(label, *(each[label] for each in figures)) for label in figures[0]]
    print_table(("", *(check.backend for check in checks)), rows)
