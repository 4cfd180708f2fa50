"""The trainings and evaluations behind docs/accuracy.md."""

from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from benchmarks.darkness import dark_jpeg
from benchmarks.matcher.spoiling import Scenery
from benchmarks.results import DATA, RUNS, Figures, kept
from benchmarks.workloads import pasted_frames
from edge_reid import Embedder, builtin
from edge_reid.core.arrays import Pixels
from edge_reid.evaluation.corruptions import OPERATOR_SETS, PROTOCOL_SIZE, SEVERITIES, SIDES, corrupt
from edge_reid.evaluation.embedding import Embedded, embed_photos
from edge_reid.export import export
from edge_reid.formats import read_photos
from edge_reid.gallery.describing import needed_size
from edge_reid.media import Picture, load_crop, resize
from edge_reid.metrics.ranking import score
from edge_reid.models import checkpoint
from edge_reid.models.network import Network
from edge_reid.store.records import STORED_SIDE_PX
from edge_reid.train import train
from edge_reid.train.data import TrainingSet
from edge_reid.train.masks import Masks
from edge_reid.train.start import load_start
from edge_reid.train.views import colours, moved

RECIPES = Path(__file__).parents[1] / "train"
TRIALS = 10
ATRW_EPOCHS = 20
ABLATION_HOLDOUT, ABLATION_SEEDS = 0.4, (0, 1)
"""The default recipe's ablations leave dogs out, so that the matcher can be fitted on dogs that a model never saw."""


@dataclass(frozen=True)
class Model:
    """A recipe trained on one set, the built-in model, or an export of either."""

    recipe: str
    data: str = "mpdd"
    target: str | None = None
    precision: str = "int8"
    backend: str = "auto"
    seed: int = 0

    @property
    def name(self) -> str:
        run = f"{self.data}/{self.recipe}" + (f"-{self.seed}" if self.seed else "")
        return run + (f".{self.target}-{self.precision}-{self.backend}" if self.target else "")

    def path(self) -> Path:
        if self.target:
            out = RUNS / "exports" / f"{self.name}.{'xml' if self.target == 'openvino' else 'onnx'}"
            source = builtin.MASTER if self.recipe == "builtin" else replace(self, target=None).path()
            return out if out.exists() else export(source, self.target, self.precision, out=out).path
        if self.recipe in ("builtin", "builtin-float"):
            return builtin.INT8 if self.recipe == "builtin" else builtin.MASTER
        if self.recipe == "builtin-no-exposure":
            return _without_exposure(RUNS / f"{self.recipe}.safetensors")
        folder, config = RUNS / self.name, RECIPES / f"{self.recipe}.toml"
        if (folder / "model.safetensors").exists():
            return folder / "model.safetensors"
        retrofits = self.recipe == "adapt" or self.recipe.startswith("dara-ablations")
        return train(
            DATA / self.data / "train",
            folder,
            None if config.exists() else self.recipe,
            config=config if config.exists() else None,
            from_model=Model("std-ft", self.data).path() if retrofits else None,
            epochs=ATRW_EPOCHS if self.data == "atrw" else None,
            holdout=ABLATION_HOLDOUT if self.recipe.startswith("default-ablations") else 0,
            seed=self.seed,
        ).path


def _without_exposure(path: Path) -> Path:
    network, info = load_start(builtin.NAME)
    plain = Network(replace(network.config, exposure=False))
    plain.load_state_dict(network.state_dict(), strict=False)
    checkpoint.save(plain, replace(checkpoint.describe(plain), activation_ranges=info.activation_ranges), path)
    return path


@cache
def embedded(model: Model, data: str, role: str, operators: str | None) -> Embedded:
    """The same draws as `edge-reid evaluate` makes with its default seed."""
    photos = read_photos(DATA / data / role).photos
    return embed_photos(Embedder(model.path(), model.backend), photos, operators, TRIALS, (0, SIDES.index(role)))


def retrieval(
    model: Model, data: str, operators: str = "seen", side: str = "query", gallery_model: Model | None = None
) -> Figures:
    """`clean` scores, and the `mean` and `spread` of the corrupted ones."""

    def measure() -> Figures:
        gallery = embedded(gallery_model or model, data, "gallery", None if side == "query" else operators)
        queries = embedded(model, data, "query", operators)
        asked = [queries.clean] * TRIALS if side == "gallery" else queries.trials
        pairs = [(queries.clean, gallery.clean), *zip(asked, gallery.trials or [gallery.clean] * TRIALS, strict=True)]
        clean, *trials = (asdict(score(q, queries.names, g, gallery.names)) for q, g in pairs)
        mean, spread = ({key: float(how([t[key] for t in trials])) for key in clean} for how in (np.mean, np.std))
        return {"clean": clean, "mean": mean, "spread": spread}

    return kept(
        f"{model.name}.{data}.{operators}.{side}" + (f".{gallery_model.name}" if gallery_model else ""), measure
    )


def by_condition(model: Model) -> Figures:
    """mAP on MPDD for each operator at each severity, in one draw."""

    def measure() -> Figures:
        embedder, gallery = Embedder(model.path()), embedded(model, "mpdd", "gallery", None)
        photos, rng = read_photos(DATA / "mpdd/query").photos, np.random.default_rng(0)
        crops, names = [load_crop(photo.path, PROTOCOL_SIZE) for photo in photos], [str(p.identity) for p in photos]

        def mean_ap(operator: str, severity: int) -> float:
            vectors = embedder.embed([corrupt(crop, operator, severity, rng) for crop in crops])
            return score(vectors, names, gallery.clean, gallery.names).mAP

        operators = (*OPERATOR_SETS["seen"], *OPERATOR_SETS["unseen"])
        return {operator: [mean_ap(operator, severity) for severity in SEVERITIES] for operator in operators}

    return kept(f"{model.name}.conditions", measure)


def on_other_ground(model: Model, data: str) -> Figures:
    """mAP as the queries are, and with a camera trap's ground around each animal, in each of several draws."""

    def measure() -> Figures:
        embedder, gallery = Embedder(model.path()), embedded(model, data, "gallery", None)
        queries = TrainingSet(read_photos(DATA / data / "query").photos, STORED_SIDE_PX)
        masks = Masks.of_run(RUNS / f"{data}-query-masks.safetensors", queries, None, torch.device("cpu"), show=False)
        views, names = [masks.photo(index) for index in range(len(queries))], [str(p.identity) for p in queries.photos]
        scenery, rng = Scenery(DATA / "caltech/empty"), np.random.default_rng(0)

        def mean_ap(crops: list[Pixels]) -> float:
            return score(embedder.embed(crops), names, gallery.clean, gallery.names).mAP

        draws = [[moved(each, resize(scenery.patch(rng), each.shape[:2])) for each in views] for _ in range(3)]
        return {"own": mean_ap([colours(each) for each in views]), "other": [mean_ap(crops) for crops in draws]}

    return kept(f"{model.name}.{data}.ground", measure)


def in_the_dark(model: Model, data: str) -> Figures:
    """mAP of darkened queries against the gallery as it is, in each of several draws."""

    def measure() -> Figures:
        embedder, gallery = Embedder(model.path()), embedded(model, data, "gallery", None)
        photos, rng = read_photos(DATA / data / "query").photos, np.random.default_rng(0)
        crops, names = [Picture(photo.path).crop() for photo in photos], [str(photo.identity) for photo in photos]
        draws = (embedder.embed([dark_jpeg(crop, rng) for crop in crops]) for _ in range(3))
        return {"draws": [score(vectors, names, gallery.clean, gallery.names).mAP for vectors in draws]}

    return kept(f"{model.name}.{data}.dark", measure)


@torch.no_grad()
def routing_weights(model: Model) -> dict[str, list[float]]:
    """Each expert's mean weight on MPDD's queries, clean and under each operator."""
    network, rng = load_start(model.path())[0], np.random.default_rng(0)
    crops = [load_crop(photo.path, PROTOCOL_SIZE) for photo in read_photos(DATA / "mpdd/query").photos]
    views = {"clean": crops} | {
        name: [corrupt(crop, name, 1 + index % 5, rng) for index, crop in enumerate(crops)]
        for name in OPERATOR_SETS["seen"]
    }
    batches = {name: np.stack([resize(crop, network.config.size) for crop in each]) for name, each in views.items()}
    return {
        name: network.features(torch.tensor(each)).routing.weights.mean(0).tolist() for name, each in batches.items()
    }


def in_frames(data: str) -> Figures:
    """mAP when the queries are pasted into real frames, which are decoded whole or as `identify` decodes them."""

    def measure() -> Figures:
        embedder, gallery = Embedder(), embedded(Model("builtin"), data, "gallery", None)
        photos = read_photos(DATA / data / "query").photos
        with TemporaryDirectory() as folder:
            frames = pasted_frames(DATA, photos, Path(folder))
            whole = [Picture(path).crop(box).copy() for path, box in frames]
            quick = [
                Picture(path, quick=True).crop(box, needed_size(embedder.info.input_size)).copy()
                for path, box in frames
            ]
        names = [str(photo.identity) for photo in photos]
        return {
            "whole": score(embedder.embed(whole), names, gallery.clean, gallery.names).mAP,
            "quick": score(embedder.embed(quick), names, gallery.clean, gallery.names).mAP,
            "smaller": float(np.mean([one.size < other.size for one, other in zip(quick, whole, strict=True)])),
        }

    return kept(f"frames.{data}", measure)
