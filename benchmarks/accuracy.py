"""Train, evaluate, and write the tables of docs/accuracy.md.

    python -m benchmarks.accuracy [TABLE ...]

A killed run goes on where it stopped. Delete runs/accuracy to measure again.
"""

import sys
from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.figure import Figure

from benchmarks.accuracy_runs import (
    ABLATION_SEEDS,
    RECIPES,
    Model,
    by_condition,
    in_frames,
    in_the_dark,
    on_other_ground,
    retrieval,
    routing_weights,
)
from benchmarks.results import Figures
from benchmarks.tables import DOCS, write_table
from edge_reid.evaluation.corruptions import OPERATOR_SETS, SEVERITIES

Rows = Iterator[list[str]]
"""The header, and then the rows."""

SPECIES = {"mpdd": "dogs", "atrw": "tigers", "opencows": "cattle", "zebras": "zebras"}
BUILTIN = Model("builtin")
# Clean and corrupted-query mAP, from Tables 1, 3 and 4 of Xie and Xu.
PAPER = {
    "mpdd/std-zs": "69.3, 32.2",
    "mpdd/std-ft": "72.9, 25.5",
    "mpdd/augmix-ft": "79.1, 41.6",
    "mpdd/corrupt-ft": "74.7, 68.3",
    "mpdd/dara": "73.2, 56.9",
    "mpdd/dara-ablations/one-stage-no-distillation": "69.4, 47.0",
    "mpdd/dara-ablations/two-stages-no-distillation": "71.1, 48.4",
    "mpdd/dara-ablations/single-expert": "73.2, 50.0",
    "mpdd/dara-ablations/mean-of-2": "74.0, 51.8",
    "mpdd/dara-ablations/mean-of-3": "73.7, 51.5",
    "mpdd/dara-ablations/top-2-of-3": "73.2, 56.9",
    "mpdd/dara-ablations/top-2-of-4": "73.4, 54.7",
}
METHODS = [
    *map(Model, ("std-zs", "std-ft", "augmix-ft", "corrupt-ft", "dara")),
    Model("dara", target="onnx"),
    Model("adapt"),
    Model("small", target="onnx"),
    BUILTIN,
]


def label(model: Model) -> str:
    if model == BUILTIN:
        return "**default, INT8 (built in)**"
    return model.recipe.rpartition("/")[2] + (f", {model.precision.upper()}" if model.target else "")


def clean(found: Figures, metric: str = "mAP") -> str:
    return f"{found['clean'][metric]:.1f}"


def spread(found: Figures, metric: str = "mAP") -> str:
    return "none" if found["mean"][metric] is None else f"{found['mean'][metric]:.1f} ± {found['spread'][metric]:.1f}"


def _mean_and_spread(values: list[float]) -> str:
    return f"{np.mean(values):.1f} ± {np.std(values):.1f}"


def methods() -> Rows:
    yield ["Recipe", "Clean mAP", "Rank-1", "Corrupted mAP", "Rank-1", "Rank-5", "mINP", "Unseen mAP", "Paper's mAP"]
    for model in METHODS:
        seen, unseen = retrieval(model, "mpdd"), retrieval(model, "mpdd", "unseen")
        corrupted = [spread(seen, metric) for metric in seen["mean"]]
        yield [label(model), clean(seen), clean(seen, "rank1"), *corrupted, spread(unseen), PAPER.get(model.name, "")]


def sides() -> Rows:
    yield ["Recipe", "Corrupted gallery", "Both corrupted"]
    for model in (model for model in METHODS if model.recipe != "adapt" and not model.target):
        yield [label(model), *(spread(retrieval(model, "mpdd", side=side)) for side in ("gallery", "both"))]


def dara_ablations() -> Rows:
    yield ["Recipe", "Clean", "Corrupted", "Unseen", "Paper's"]
    for file in sorted((RECIPES / "dara-ablations").glob("*.toml")):
        model = Model(f"dara-ablations/{file.stem}")
        seen, unseen = retrieval(model, "mpdd"), retrieval(model, "mpdd", "unseen")
        yield [label(model), clean(seen), spread(seen), spread(unseen), PAPER.get(model.name, "")]


def default_ablations() -> Rows:
    yield ["Recipe", "Seed", "Clean", "Corrupted", "Unseen", "Clean, on other ground"]
    for file in sorted((RECIPES / "default-ablations").glob("*.toml")):
        for model in (Model(f"default-ablations/{file.stem}", seed=seed) for seed in ABLATION_SEEDS):
            seen, unseen = retrieval(model, "mpdd"), retrieval(model, "mpdd", "unseen")
            moved = _mean_and_spread(on_other_ground(model, "mpdd")["other"])
            yield [label(model), str(model.seed), clean(seen), spread(seen), spread(unseen), moved]


def ground() -> Rows:
    yield ["Set", "On its own ground", "On other ground"]
    for data, animals in SPECIES.items():
        found = on_other_ground(BUILTIN, data)
        yield [animals, f"{found['own']:.1f}", _mean_and_spread(found["other"])]


def exposure() -> Rows:
    yield ["Set", "Exposure", "Clean", "Corrupted", "Dark"]
    for data, animals in SPECIES.items():
        for model, has_it in ((Model("builtin-no-exposure", target="onnx"), "without"), (BUILTIN, "with")):
            found, dark = retrieval(model, data), _mean_and_spread(in_the_dark(model, data)["draws"])
            yield [animals, has_it, clean(found), spread(found), dark]


def atrw() -> Rows:
    yield ["Recipe", "Clean", "Corrupted", "Unseen"]
    for model in (Model(recipe, "atrw") for recipe in ("std-ft", "dara", "default")):
        seen = retrieval(model, "atrw")
        yield [label(model), clean(seen), spread(seen), spread(retrieval(model, "atrw", "unseen"))]


def species() -> Rows:
    others = list(SPECIES)[1:]
    yield ["Recipe", *(f"{SPECIES[data].title()}, {kind}" for data in others for kind in ("clean", "corrupted"))]
    for model in (Model("std-zs"), Model("std-ft"), Model("dara"), BUILTIN):
        yield [label(model), *(show(retrieval(model, data)) for data in others for show in (clean, spread))]


def conditions() -> Rows:
    yield ["Operator", *(f"Severity {severity}" for severity in SEVERITIES)]
    found = [by_condition(model) for model in (Model("dara", target="onnx"), BUILTIN)]
    for operator in found[0]:
        name = operator.replace("_", " ") + ("" if operator in OPERATOR_SETS["seen"] else " (unseen)")
        yield [name, *(f"{a:.0f} / {b:.0f}" for a, b in zip(found[0][operator], found[1][operator], strict=True))]


def exports() -> Rows:
    yield ["File", "Back end", "Clean", "Corrupted", "Clean, float gallery", "Corrupted, float gallery"]
    source = Model("builtin-float")
    yield ["The float master", "", clean(retrieval(source, "mpdd")), spread(retrieval(source, "mpdd")), "", ""]
    for target, backend in (("onnx", "onnxruntime"), ("onnx", "openvino"), ("openvino", "openvino")):
        for precision in ("fp32", "fp16", "int8"):
            model = Model("builtin", "mpdd", target, precision, backend)
            found = [retrieval(model, "mpdd", gallery_model=gallery) for gallery in (None, source)]
            yield [f"{target}, {precision}", backend, *(show(each) for each in found for show in (clean, spread))]


def frames() -> Rows:
    yield ["Set", "Whole decode", "Only the rows and scale needed", "Frames decoded smaller"]
    for data in ("mpdd", "atrw", "zebras"):
        found = in_frames(data)
        yield [SPECIES[data], f"{found['whole']:.1f}", f"{found['quick']:.1f}", f"{found['smaller']:.0%}"]


def routing() -> None:
    by_view = routing_weights(Model("builtin-float"))
    weights = np.array(list(by_view.values())).T
    figure = Figure((8, 2.9), layout="constrained")
    axes = figure.subplots()
    axes.imshow(weights, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(weights):
        axes.text(column, row, f"{value:.2f}", ha="center", va="center", color="white" if value > 0.55 else "black")
    axes.set_xticks(range(len(by_view)), [name.replace("_", "\n") for name in by_view], fontsize=9)
    axes.set_yticks(range(len(weights)), [f"expert {number + 1}" for number in range(len(weights))])
    axes.set_title("Mean routing weight of the built-in model on MPDD's queries")
    figure.savefig(DOCS / "routing.png", dpi=90)


TABLES: dict[str, tuple[str, Callable[[], Rows]]] = {
    "methods": ("accuracy.md", methods),
    "species": ("accuracy.md", species),
    "sides": ("accuracy.md", sides),
    "dara-ablations": ("accuracy.md", dara_ablations),
    "default-ablations": ("accuracy.md", default_ablations),
    "ground": ("accuracy.md", ground),
    "exposure": ("accuracy.md", exposure),
    "atrw": ("accuracy.md", atrw),
    "conditions": ("accuracy.md", conditions),
    "exports": ("accuracy.md", exports),
    "frames": ("accuracy.md", frames),
}

if __name__ == "__main__":
    for wanted in sys.argv[1:] or [*TABLES, "routing"]:
        if wanted == "routing":
            routing()
        else:
            page, make = TABLES[wanted]
            header, *rows = make()
            write_table(page, wanted, header, rows)
