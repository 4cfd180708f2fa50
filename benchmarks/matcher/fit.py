"""Make edge_reid/builtin/matcher.npz, from training splits and drawn animals.

    python -m benchmarks.matcher.fit [descriptor] [prior] [episodes] [weights]

The descriptor takes 40 minutes on one core, and is trained only if it is named. The other steps take 30 on two.
The networks learn from MPDD's training dogs and from drawn animals. Tigers and cattle, which they never see, then set
the bar and the scale of the confidence. Killed among the episodes, a run goes on where it stopped. To start again,
as any change to the matcher needs, delete runs/accuracy/matcher.
"""

import json
import os
import sys
from dataclasses import asdict
from multiprocessing import get_context

import numpy as np

from benchmarks.accuracy_runs import ABLATION_HOLDOUT, ABLATION_SEEDS, Model
from benchmarks.matcher import descriptor, learning
from benchmarks.matcher.episodes import HELD_OUT, KINDRED, PAINTED, TAUGHT, Director, Episode, Row, Understudy
from benchmarks.results import DATA, RUNS
from edge_reid import builtin
from edge_reid.core.files import staged
from edge_reid.core.parallel import usable_cores
from edge_reid.formats import read_photos
from edge_reid.matching import weights
from edge_reid.matching.scores import KINDS
from edge_reid.train.validation import hold_out

RUN = RUNS / "matcher"
PLAN = [
    *[(TAUGHT | HELD_OUT, None)] * 1200,
    *[(KINDRED, None)] * 180,
    *[(PAINTED, None)] * 280,
    # With no rival of its kind, a species' common markings look rare. Only many species teach that for any coat.
    *[(PAINTED, "lone")] * 260,
    # The bar rests on the few strongest strangers.
    *[({"tigers": 0.7, "cattle": 0.3}, "plain")] * 120,
]
"""For each episode, the shares of the species, and its kind unless that is drawn at random."""
EPISODES_FOR_THE_PRIOR = 60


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


def fit_descriptor() -> None:
    """A new one outdates the markings that every gallery has stored."""
    store(descriptor.train(DATA).arrays())


def fit_prior() -> None:
    """The scores that strangers usually get, which a small gallery's own are drawn towards."""
    director = Director(DATA, understudies())
    store({"strangers.centre": np.zeros(len(KINDS)), "strangers.width": np.ones(len(KINDS))})
    episodes = (director.episode(len(PLAN) + seed) for seed in range(EPISODES_FOR_THE_PRIOR))
    scores = [each.strangers_scores for each in episodes if each.individuals > 4]
    centre, width = np.mean([np.median(each, 0) for each in scores], 0), np.median([each.std(0) for each in scores], 0)
    store({"strangers.centre": centre, "strangers.width": width})


def _play(seeds: list[int]) -> None:
    director = Director(DATA, understudies())
    for seed in seeds:
        with staged(RUN / f"{seed}.json") as draft:
            episode = director.episode(seed, *PLAN[seed])
            draft.write_text(json.dumps(asdict(episode), default=lambda array: array.tolist()))


def play_episodes() -> None:
    seeds = [seed for seed in range(len(PLAN)) if not (RUN / f"{seed}.json").exists()]
    cores = usable_cores()
    understudies()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with get_context("spawn").Pool(cores) as pool:
        pool.map(_play, [seeds[start::cores] for start in range(cores)])


def load_episodes() -> list[Episode]:
    stored = (json.loads(file.read_text()) for file in sorted(RUN.glob("*.json")))
    return [Episode(**each | {"rows": [Row(**row) for row in each["rows"]]}).with_wary_rows() for each in stored]


def fit_weights() -> None:
    episodes = load_episodes()
    for learn in (learning.learn_names, learning.learn_strangers, learning.learn_bar):
        store(learn(episodes))


if __name__ == "__main__":
    steps = {"descriptor": fit_descriptor, "prior": fit_prior, "episodes": play_episodes, "weights": fit_weights}
    for step in sys.argv[1:] or ["prior", "episodes", "weights"]:
        steps[step]()
