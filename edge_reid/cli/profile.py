from pathlib import Path
from typing import Annotated

from typer import Option

import edge_reid
from edge_reid.cli import options
from edge_reid.cli.console import counted, print_json, print_table, say


def command(
    model: options.ModelArgument = None,
    backend: Annotated[str, Option(help="The default is each one that is installed.")] = "auto",
    device: options.Device = None,
    threads: options.Threads = None,
    batch: Annotated[int, Option(help="Crops in each timed call.")] = 1,
    runs: Annotated[int, Option(help="Timed calls.")] = 200,
    frame: Annotated[Path | None, Option(help="One of your frames, in place of a drawn 3-megapixel one.")] = None,
    detector: Annotated[Path | None, Option(help="A detector to time, in place of the built-in one.")] = None,
    plot: Annotated[Path | None, Option(help="Also write a plot: .png, .svg or .pdf.")] = None,
    json: options.Json = False,
) -> None:
    """Count the operations of a model and the detector, and time them on this machine."""
    arguments = {name: value for name, value in locals().items() if name not in ("plot", "json")}
    from edge_reid.report.profile_plot import check_plot_path, plot_profile

    if plot:
        check_plot_path(plot)
    report = edge_reid.profile(**arguments)
    if plot:
        plot_profile(report, plot)
    if json:
        return print_json(report)
    height, width = report.input_size
    threading = counted(report.threads, "thread")
    say(f"{report.model}: {report.precision.upper()}, {height} x {width}, batch {report.batch}, {threading}")
    counts = {part: list(cost.values()) for part, cost in report.costs.items()}
    if counts:
        counts["all"] = [sum(column) for column in zip(*counts.values(), strict=True)]
        counts |= {part: list(cost.values()) for part, cost in report.detector_costs.items()}
        print()
        print_table(
            ("", "parameters", "MACs", "FLOPs"), ((part, *(f"{n:,}" for n in row)) for part, row in counts.items())
        )
    timings = report.timings
    lines = (
        ("p50, ms", "p50_ms", 2),
        ("p95, ms", "p95_ms", 2),
        ("p99, ms", "p99_ms", 2),
        ("images a second", "images_per_s", 0),
        ("CPU time an image, ms", "cpu_ms_per_image", 2),
        ("cold start, ms", "cold_start_ms", 0),
        ("peak memory, MB", "peak_memory_mb", 0),
    )
    rows = [
        (label, *("-" if (value := getattr(each, field)) is None else f"{value:.{digits}f}" for each in timings))
        for label, field, digits in lines
    ]
    rows += [
        (f"a frame's {step}, ms", *(f"{each.steps_ms[step]:.2f}" for each in timings)) for step in timings[0].steps_ms
    ]
    print()
    print_table(("", *(f"{each.backend} ({each.device})" for each in timings)), rows)
