"""A profile as a picture."""

from pathlib import Path

from edge_reid.core import extras
from edge_reid.core.errors import InputError
from edge_reid.core.files import PathLike, staged
from edge_reid.profiling.profiler import Profile


def check_plot_path(path: PathLike) -> None:
    extras.require("plot", "A plot")
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"a plot is a .png, .svg or .pdf file, not {path}")


def plot_profile(profile: Profile, path: PathLike) -> None:
    check_plot_path(path)
    from matplotlib.figure import Figure

    timings = profile.timings
    names = [f"{each.backend}\n{each.device}" for each in timings]
    figure = Figure((11, 2 + 0.7 * len(timings)), layout="constrained")
    figure.suptitle(f"{profile.model}, {profile.precision.upper()}, threads: {profile.threads}", parse_math=False)
    latency, frame = figure.subplots(1, 2, sharey=True)

    bars = latency.barh(names, [each.p50_ms for each in timings], 0.6, color="C2", label="p50")
    latency.bar_label(bars, fmt="%.2f", label_type="center", color="white")
    for field, marker in (("p95_ms", "|"), ("p99_ms", "x")):
        latency.plot([getattr(each, field) for each in timings], names, marker, color="black", label=field[:3])
    latency.set(title=f"The network, batch {profile.batch}", xlabel="ms")

    starts = [0.0] * len(timings)
    for step in timings[0].steps_ms:
        widths = [each.steps_ms[step] for each in timings]
        bars = frame.barh(names, widths, 0.6, left=starts, label=step)
        starts = [start + width for start, width in zip(starts, widths, strict=True)]
    frame.bar_label(bars, [f"{total:.1f}" for total in starts], padding=3)
    frame.set(title="One frame to a name", xlabel="ms", xlim=(0, 1.12 * max(starts)))

    latency.invert_yaxis()
    for axes in (latency, frame):
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.25), ncols=3, frameon=False)
        axes.spines[["top", "right"]].set_visible(False)
    with staged(Path(path)) as draft:
        figure.savefig(draft, dpi=120)
