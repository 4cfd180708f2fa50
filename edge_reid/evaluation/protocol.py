"""Retrieval on clean and corrupted photos."""

from collections import Counter
from dataclasses import astuple, dataclass, replace

import numpy as np

from edge_reid.core.arrays import Floats
from edge_reid.core.detection import Detection
from edge_reid.core.errors import InputError
from edge_reid.core.files import PathLike
from edge_reid.core.result import DEFAULT_FALSE_MATCH_RATE, checked_rate
from edge_reid.evaluation.corruptions import OPERATOR_SETS, SIDES
from edge_reid.evaluation.embedding import Embedded, embed_photos
from edge_reid.evaluation.open_set import Halves, OpenSet
from edge_reid.formats import read_photos
from edge_reid.formats.species import keep_apart
from edge_reid.inference.embedder import Embedder
from edge_reid.metrics.ranking import Scores, distance_ratio, score
from edge_reid.pipeline.crew import Crew

MAX_TRIALS = 1000


@dataclass(frozen=True)
class Corrupted:
    operators: str
    side: str
    trials: int
    mean: Scores
    spread: Scores
    """The standard deviation over the trials."""


@dataclass(frozen=True)
class Evaluation:
    queries: int
    gallery_photos: int
    queries_left_out: int
    """Those with no name, or whose individual is not in the gallery."""
    errors: list[str]
    clean: Scores
    corrupted: Corrupted | None
    open_set: dict[str, OpenSet] | None
    """For `clean` photos and, if there are any, `corrupted` ones."""
    distance_ratio: float | None
    """Of clean photos: the mean distance between individuals, over that within one. Higher is better."""


def evaluate(
    gallery: PathLike,
    query: PathLike | None = None,
    model: PathLike | None = None,
    *,
    corrupt: str | None = None,
    side: str = "query",
    trials: int = 10,
    open_set: bool = False,
    false_match_rate: float = DEFAULT_FALSE_MATCH_RATE,
    seed: int = 0,
    backend: str = "auto",
    device: str | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Evaluation:
    """Rank the gallery for each query: clean and, with `corrupt`, under the `seen` or `unseen` operators.

    With no `query`, or if both name the same photos, each is ranked against all the others.

    Args:
        gallery: Named photos to search.
        query: Named photos to search for.
        model: A model file or a training run's folder. None is the built-in model.
        corrupt: None, seen or unseen.
        side: Which photos to corrupt: query, gallery or both.
        trials: How many draws of the corruptions, and of the enrolled half.
        open_set: Whether to score the answers too, with half of the individuals enrolled.
        false_match_rate: The share of strangers that may get a name, for those answers.
        seed: The seed of every draw.
        backend: auto, onnxruntime, openvino, tensorrt or torch.
        device: cpu, cuda, gpu or npu. None is the best that the back end has.
        threads: CPU threads. None is every core.
        progress: Whether to show a bar on standard error.

    Example:
        print(edge_reid.evaluate("known/", "later/").clean.rank1)
    """
    if corrupt not in (None, *OPERATOR_SETS) or side not in SIDES:
        raise InputError(f"corrupt must be seen or unseen, and side one of {', '.join(SIDES)}")
    if not 1 <= trials <= MAX_TRIALS or seed < 0:
        raise InputError(f"trials must be from 1 to {MAX_TRIALS}, and the seed 0 or more")
    checked_rate(false_match_rate)
    listed = read_photos(gallery, named=True).photos
    both = keep_apart(listed + ([] if query is None else read_photos(query, named=True).photos))
    known = [photo for photo in both[: len(listed)] if photo.identity]
    asked = both if query is None else both[len(listed) :]
    named = [photo for photo in asked if photo.identity]
    if open_set and query is None:
        raise InputError("the open-set figures need queries that are not in the gallery: give --query")
    same_photos = query is None or _are_the_same(known, named, may_be=not open_set)
    pictures = (len(named) + (0 if same_photos else len(known))) * (trials if corrupt or open_set else 1)
    with Crew(threads, pictures, [model], device) as crew:
        embedder = Embedder(model, backend, crew.threads, device)

        def embed(photos: list[Detection], role: str) -> Embedded:
            operators, draws = corrupt if side in (role, "both") else None, (seed, SIDES.index(role))
            return embed_photos(embedder, photos, operators, trials, draws, progress=progress, crew=crew)

        queries = embed(named, "query")
        embedded_already = same_photos and (side == "query" or not corrupt)
        references = replace(queries, trials=[]) if embedded_already else embed(known, "gallery")
        answers = None
        if open_set:
            halves = Halves(known, named, seed, false_match_rate, corrupt, side)
            if 1 < crew.processes <= trials:
                answers = halves.score(embedder, trials, crew, progress=progress)
            else:  # one trial at a time, on threads
                shared = embedder if crew.processes == 1 else Embedder(model, embedder.backend.name, threads, device)
                answers = halves.score(shared, trials, Crew(threads=1), progress=progress)

    def scored(known_vectors: Floats, asked_vectors: Floats) -> Scores:
        return score(
            asked_vectors, queries.names, known_vectors, references.names, same_photos=same_photos, threads=threads
        )

    corrupted = None
    if corrupt:
        rows = [astuple(scored(*pair)) for pair in zip(references.views(trials), queries.views(trials), strict=True)]
        mean, spread = (Scores(*summary(rows, axis=0).tolist()) for summary in (np.mean, np.std))
        corrupted = Corrupted(corrupt, side, trials, mean, spread)
    counts = Counter(references.names)
    matchable = sum(counts[name] > same_photos for name in queries.names)
    return Evaluation(
        matchable,
        len(references.names),
        len(asked) - len(queries.errors) - matchable,
        list(dict.fromkeys(references.errors + queries.errors)),
        scored(references.clean, queries.clean),
        corrupted,
        answers,
        distance_ratio(queries.clean, queries.names, references.clean, references.names, same_photos=same_photos),
    )


def _are_the_same(known: list[Detection], asked: list[Detection], *, may_be: bool) -> bool:
    """Any other overlap of the two is refused."""
    known_keys, asked_keys = ([(photo.path.resolve(), photo.region) for photo in each] for each in (known, asked))
    if may_be and known_keys == asked_keys:
        return True
    if set(known_keys) & set(asked_keys):
        raise InputError("some queries are also gallery photos, and would find themselves: keep the two apart")
    return False
