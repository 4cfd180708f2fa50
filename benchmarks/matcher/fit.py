"""Make edge_reid/builtin/matcher.npz, from training splits and drawn animals. It takes a quarter of an hour.

    python -m benchmarks.matcher.fit [whitening] [prior] [episodes] [weights]

The networks learn from MPDD's training dogs and from drawn animals. Tigers and cattle, which they never see, then set
the bar and the scale of the confidence. A killed run goes on where it stopped. To start again, delete
runs/accuracy/matcher.
"""

import json
import os
import sys
from dataclasses import asdict
from multiprocessing import get_context

import numpy as np

from benchmarks.accuracy_runs import ABLATION_HOLDOUT, ABLATION_SEEDS, Model
from benchmarks.matcher import learning
from benchmarks.matcher.episodes import KINDRED, TAUGHT, Director, Episode, Row, Understudy
from benchmarks.results import DATA, RUNS
from edge_reid import builtin
from edge_reid.core.files import staged
from edge_reid.core.parallel import usable_cores
from edge_reid.formats import read_photos
from edge_reid.matching import weights
from edge_reid.matching.markings import DIMENSIONS, edge_histograms
from edge_reid.matching.scores import KINDS
from edge_reid.train.validation import hold_out

RUN = RUNS / "matcher"
EPISODES, KINDRED_EPISODES, EPISODES_FOR_THE_PRIOR = 1200, 180, 60
# A little less than whole whitening, which would be 0.5, since the weakest axes are mostly noise.
_WHITENING_POWER = 0.4


def store(arrays: dict[str, np.ndarray]) -> None:
    kept = weights.shipped() if builtin.MATCHER.exists() else {}
    np.savez(builtin.MATCHER, **kept | {name: np.asarray(array, np.float32) for name, array in arrays.items()})
    for cached in (weights.shipped, weights.markings_version, weights.version):
        cached.cache_clear()


def understudies() -> list[Understudy]:
    """The short runs of the default recipe, which are trained here if the ablations have not been."""
    photos, found = read_photos(DATA / "mpdd/train").photos, []
    for seed in ABLATION_SEEDS:
        _, held = hold_out(photos, ABLATION_HOLDOUT, seed)
        model = Model("default-ablations/short", target="onnx", seed=seed).path()
        found.append(Understudy(model, frozenset(str(photo.identity) for photo in held)))
    return found


def fit_whitening() -> None:
    """A new one outdates the markings that every gallery has stored."""
    director = Director(DATA, understudies())
    crops = [crop for name in TAUGHT for animal in director.species[name] for crop in animal.early[:2]]
    histograms = np.concatenate([edge_histograms(crop)[1] for crop in crops])
    variances, axes = np.linalg.eigh(np.cov(histograms.T))
    whitening = axes[:, -DIMENSIONS:] / variances[-DIMENSIONS:] ** _WHITENING_POWER
    store({"edge_mean": histograms.mean(0), "edge_axes": whitening})


def fit_prior() -> None:
    """The scores that strangers usually get, which a small gallery's own are drawn towards."""
    director = Director(DATA, understudies())
    store({"strangers.centre": np.zeros(len(KINDS)), "strangers.width": np.ones(len(KINDS))})
    episodes = (director.episode(EPISODES + seed) for seed in range(EPISODES_FOR_THE_PRIOR))
    scores = [each.strangers_scores for each in episodes if each.individuals > 4]
    centre, width = np.mean([np.median(each, 0) for each in scores], 0), np.median([each.std(0) for each in scores], 0)
    store({"strangers.centre": centre, "strangers.width": width})


def _play(seeds: list[int]) -> None:
    director = Director(DATA, understudies())
    for seed in seeds:
        with staged(RUN / f"{seed}.json") as draft:
            episode = director.episode(seed) if seed < EPISODES else director.episode(seed, KINDRED)
            draft.write_text(json.dumps(asdict(episode), default=lambda array: array.tolist()))


def play_episodes() -> None:
    seeds, cores = (
        [seed for seed in range(EPISODES + KINDRED_EPISODES) if not (RUN / f"{seed}.json").exists()],
        usable_cores(),
    )
    understudies()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with get_context("spawn").Pool(cores) as pool:
        pool.map(_play, [seeds[start::cores] for start in range(cores)])


def load_episodes() -> list[Episode]:
    stored = (json.loads(file.read_text()) for file in sorted(RUN.glob("*.json")))
    return [Episode(**each | {"rows": [Row(**row) for row in each["rows"]]}) for each in stored]


def fit_weights() -> None:
    episodes = load_episodes()
    for learn in (learning.learn_names, learning.learn_strangers, learning.learn_bar):
        store(learn(episodes))


if __name__ == "__main__":
    steps = {"whitening": fit_whitening, "prior": fit_prior, "episodes": play_episodes, "weights": fit_weights}
    for step in sys.argv[1:] or ["prior", "episodes", "weights"]:
        steps[step]()
