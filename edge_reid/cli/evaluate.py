from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import edge_reid
from edge_reid.cli import options
from edge_reid.cli.console import finish, note, print_json, print_table, say

if TYPE_CHECKING:
    from edge_reid.evaluation.protocol import Evaluation


def command(
    gallery: Annotated[Path, Option(help="Named photos to search.")],
    query: Annotated[
        Path | None, Option(help="Named photos to search for. Without it, each against all others.")
    ] = None,
    model: options.Model = None,
    corrupt: Annotated[str | None, Option(help="Also corrupt the photos, with the seen or unseen operators.")] = None,
    side: Annotated[str, Option(help="Which photos to corrupt: query, gallery or both.")] = "query",
    trials: Annotated[int, Option(help="Draws of the corruptions, and of the enrolled half.")] = 10,
    open_set: Annotated[bool, Option("--open-set", help="Also score the answers, with half enrolled.")] = False,
    false_match_rate: options.FalseMatchRate = 0.01,
    seed: options.Seed = 0,
    json: options.Json = False,
    backend: options.Backend = "auto",
    device: options.Device = None,
    threads: options.Threads = None,
) -> None:
    """Measure mAP, Rank-1, Rank-5 and mINP."""
    report = edge_reid.evaluate(**{name: value for name, value in locals().items() if name != "json"}, progress=True)
    for error in report.errors:
        note(f"error: {error}")
    (print_json if json else _show)(report)
    finish(len(report.errors), report.queries)


def _with_spread(mean: object, spread: object) -> list[str]:
    return [f"{a:.1f} ± {b:.1f}" if a is not None else "" for a, b in zip(astuple(mean), astuple(spread), strict=True)]  # type: ignore[call-overload]


def _show(report: "Evaluation") -> None:
    say(f"{report.queries} queries, {report.gallery_photos} gallery photos, {report.queries_left_out} queries left out")
    rows = [["clean", *(f"{value:.1f}" for value in astuple(report.clean))]]
    if found := report.corrupted:
        rows.append([f"corrupted {found.side}, {found.operators}", *_with_spread(found.mean, found.spread)])
    print_table(("", "mAP", "Rank-1", "Rank-5", "mINP"), rows)
    if report.distance_ratio:
        say(f"Photos of different individuals are {report.distance_ratio:.2f} times as far apart as photos of one.")
    if report.open_set:
        print()
        header = (
            "half enrolled",
            "matches right",
            "known named",
            "calibration error",
            "BAKS",
            "BAUS",
            "geometric mean",
            "strangers named",
            "known called new",
        )
        print_table(header, ([name, *_with_spread(each.mean, each.spread)] for name, each in report.open_set.items()))
