"""The chart of each comparison beside its target."""

import textwrap
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.timings import Timings


def draw(one: Timings, two: Timings, path: Path) -> None:
    """Each bar is a share of its target, so that a target of 1.6 can be read beside one of 20."""
    rows = one | two
    figure = Figure((9, 0.6 * len(rows) + 1.2), layout="constrained")
    axes = figure.subplots()
    for label, results, shift, colour in (("One core", one, -0.19, "#9cc3e6"), ("Two cores", two, 0.19, "#1f5f99")):
        shown = {place + shift: results[name] for place, name in enumerate(rows) if name in results}
        shares = [100 * row["ratio"] / row["target"] for row in shown.values()]
        bars = axes.barh(list(shown), shares, 0.38, color=colour, label=label)
        ratios = [f"{row['ratio']:.2f}x" for row in shown.values()]
        axes.bar_label(bars, ratios, padding=3, fontsize=8, bbox={"color": "white", "pad": 0})
    labels = [f"{textwrap.fill(row['work'].replace('`', ''), 48)}\ntarget {row['target']}x" for row in rows.values()]
    axes.set_yticks(range(len(rows)), labels, fontsize=9)
    axes.axvline(100, color="#c0392b", lw=1.5, label="Target")
    axes.set(xlabel="Speed against the baseline, % of the target", ylim=(len(rows) - 0.4, -0.6))
    axes.margins(x=0.12)
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    figure.savefig(path, dpi=90)
