"""Retrieval on clean and corrupted photos."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from edge_reid.arrays import Floats, Pixels
from edge_reid.errors import ImageError, InputError
from edge_reid.evaluation.corruptions import OPERATOR_SETS, PROTOCOL_SIZE, corrupt_at_random
from edge_reid.evaluation.metrics import Scores, score
from edge_reid.evaluation.open_set import OpenSet, score_halves
from edge_reid.files import PathLike
from edge_reid.formats import Photo, read_photos
from edge_reid.images import Picture, resize
from edge_reid.parallel import batched, ordered_map
from edge_reid.progress import track
from edge_reid.runtime.embedder import Embedder

MAX_TRIALS = 1000
SIDES = ("query", "gallery", "both")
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


@dataclass(frozen=True)
class Embedded:
    """The photos that could be read. `trials` holds their embeddings under each draw of corruptions."""

    names: list[str]
    clean: Floats
    trials: list[Floats]
    errors: list[str]


def embed_photos(
    embedder: Embedder,
    photos: Sequence[Photo],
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
            picture = Picture(photo.path)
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
        blocks.append(embedder.embed_crops(crop for _, found in batch if isinstance(found, list) for crop in found))
    if not names:
        raise InputError(f"no photo could be read, such as {errors[0]}")
    clean, *corrupted = np.concatenate(blocks).reshape(len(names), 1 + trials, -1).swapaxes(0, 1)
    return Embedded(names, clean, corrupted, errors)


def evaluate(
    gallery: PathLike,
    query: PathLike,
    model: PathLike | None = None,
    *,
    corrupt: str | None = None,
    side: str = "query",
    trials: int = 10,
    open_set: bool = False,
    seed: int = 0,
    backend: str = "auto",
    device: str | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Evaluation:
    """Rank the gallery for each query: clean and, with `corrupt`, under the `seen` or `unseen` operators.

    If both name the same photos, each is ranked against all the others.
    """
    if corrupt not in (None, *OPERATOR_SETS) or side not in SIDES:
        raise InputError(f"corrupt must be seen or unseen, and side one of {', '.join(SIDES)}")
    if not 1 <= trials <= MAX_TRIALS or seed < 0:
        raise InputError(f"trials must be from 1 to {MAX_TRIALS}, and the seed 0 or more")
    known = [photo for photo in read_photos(gallery, named=True).photos if photo.identity]
    asked = read_photos(query, named=True).photos
    known_keys, asked_keys = ([(p.path.resolve(), p.region) for p in each if p.identity] for each in (known, asked))
    same_photos = known_keys == asked_keys
    if (open_set or not same_photos) and set(known_keys) & set(asked_keys):
        raise InputError("some queries are also gallery photos, and would find themselves: keep the two apart")
    embedder = Embedder(model, backend, threads, device)

    def embed(photos: list[Photo], role: str) -> Embedded:
        operators = corrupt if side in (role, "both") else None
        return embed_photos(embedder, photos, operators, trials, (seed, SIDES.index(role)), progress=progress)

    references, queries = embed(known, "gallery"), embed([photo for photo in asked if photo.identity], "query")

    def scored(known_vectors: Floats, asked_vectors: Floats) -> Scores:
        return score(asked_vectors, queries.names, known_vectors, references.names, same_photos=same_photos)

    conditions = {"clean": ([references.clean] * trials, [queries.clean] * trials)}
    corrupted = answers = None
    if corrupt:
        conditions["corrupted"] = references.trials or conditions["clean"][0], queries.trials or conditions["clean"][1]
        rows = [astuple(scored(*pair)) for pair in zip(*conditions["corrupted"], strict=True)]
        mean, spread = (Scores(*summary(rows, axis=0).tolist()) for summary in (np.mean, np.std))
        corrupted = Corrupted(corrupt, side, trials, mean, spread)
    if open_set:
        answers = {
            name: score_halves(g, references.names, q, queries.names, seed, embedder.info.calibration)
            for name, (g, q) in conditions.items()
        }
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
    )
