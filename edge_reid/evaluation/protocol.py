"""Retrieval on clean and corrupted photos."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.detection import Detection
from edge_reid.core.errors import ImageError, InputError
from edge_reid.core.files import PathLike
from edge_reid.core.parallel import batched, ordered_map
from edge_reid.core.progress import track
from edge_reid.core.result import DEFAULT_FALSE_MATCH_RATE, checked_rate
from edge_reid.evaluation.corruptions import OPERATOR_SETS, PROTOCOL_SIZE, SIDES, corrupt_at_random
from edge_reid.evaluation.open_set import Halves, OpenSet
from edge_reid.formats import read_photos
from edge_reid.formats.species import keep_apart
from edge_reid.inference.embedder import Embedder
from edge_reid.media import Picture, resize
from edge_reid.metrics.ranking import Scores, distance_ratio, score

MAX_TRIALS = 1000
_PHOTOS_AT_ONCE = 32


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


@dataclass(frozen=True)
class Embedded:
    """The photos that could be read. `trials` holds their embeddings under each draw of corruptions."""

    names: list[str]
    clean: Floats
    trials: list[Floats]
    errors: list[str]

    def views(self, trials: int) -> list[Floats]:
        """One for each trial. Where the photos were not corrupted, each is the clean one."""
        return self.trials or [self.clean] * trials


def embed_photos(
    embedder: Embedder,
    photos: Sequence[Detection],
    operators: str | None = None,
    trials: int = 0,
    seed: tuple[int, ...] = (0,),
    *,
    progress: bool = False,
) -> Embedded:
    """Each photo's corruption depends only on the seed, the trial and its place in the list."""
    size = embedder.info.input_size
    trials = trials if operators else 0

    def views(index: int) -> list[Pixels] | ImageError:
        photo = photos[index]
        try:
            picture = Picture(photo.path, quick=True)
            clean = resize(picture.crop(photo.region, size), size)
            base = resize(picture.crop(photo.region, PROTOCOL_SIZE), PROTOCOL_SIZE) if trials else clean
        except ImageError as error:
            return error
        rngs = (np.random.default_rng((*seed, trial, index)) for trial in range(trials))
        return [clean, *(resize(corrupt_at_random(base, rng, str(operators)), size) for rng in rngs)]

    names, errors, blocks = [], [], []
    loaded = track(ordered_map(views, range(len(photos)), embedder.threads), "Embedding", len(photos), show=progress)
    for batch in batched(zip(photos, loaded, strict=True), _PHOTOS_AT_ONCE):
        errors += [f"{photo.path}: {found}" for photo, found in batch if isinstance(found, ImageError)]
        names += [str(photo.identity) for photo, found in batch if isinstance(found, list)]
        crops = [crop for _, found in batch if isinstance(found, list) for crop in found]
        blocks.append(embedder.embed_crops(crops))
    if not names:
        raise InputError(f"no photo could be read, such as {errors[0]}")
    clean, *corrupted = np.concatenate(blocks).reshape(len(names), 1 + trials, -1).swapaxes(0, 1)
    return Embedded(names, clean, corrupted, errors)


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
    both = keep_apart(listed + (listed if query is None else read_photos(query, named=True).photos))
    known, asked = [photo for photo in both[: len(listed)] if photo.identity], both[len(listed) :]
    known_keys, asked_keys = ([(p.path.resolve(), p.region) for p in each if p.identity] for each in (known, asked))
    same_photos = known_keys == asked_keys
    if open_set and query is None:
        raise InputError("the open-set figures need queries that are not in the gallery: give --query")
    if (open_set or not same_photos) and set(known_keys) & set(asked_keys):
        raise InputError("some queries are also gallery photos, and would find themselves: keep the two apart")
    embedder = Embedder(model, backend, threads, device)

    def embed(photos: list[Detection], role: str) -> Embedded:
        operators = corrupt if side in (role, "both") else None
        return embed_photos(embedder, photos, operators, trials, (seed, SIDES.index(role)), progress=progress)

    queries = embed([photo for photo in asked if photo.identity], "query")
    embedded_already = same_photos and (side == "query" or not corrupt)
    references = replace(queries, trials=[]) if embedded_already else embed(known, "gallery")

    def scored(known_vectors: Floats, asked_vectors: Floats) -> Scores:
        return score(asked_vectors, queries.names, known_vectors, references.names, same_photos=same_photos)

    corrupted = answers = None
    if corrupt:
        rows = [astuple(scored(*pair)) for pair in zip(references.views(trials), queries.views(trials), strict=True)]
        mean, spread = (Scores(*summary(rows, axis=0).tolist()) for summary in (np.mean, np.std))
        corrupted = Corrupted(corrupt, side, trials, mean, spread)
    if open_set:
        halves = Halves(embedder, known, [photo for photo in asked if photo.identity], seed, false_match_rate)
        answers = halves.score(trials, corrupt, side, progress=progress)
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
