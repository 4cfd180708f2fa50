"""Embedding named photos, clean and under draws of corruptions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.detection import Detection
from edge_reid.core.errors import ImageError, InputError
from edge_reid.core.parallel import batched
from edge_reid.core.progress import track
from edge_reid.evaluation.corruptions import PROTOCOL_SIZE, corrupt_at_random
from edge_reid.evaluation.spreading import spread
from edge_reid.inference.embedder import Embedder
from edge_reid.media import Picture, resize
from edge_reid.pipeline.crew import Crew

_CROPS_AT_ONCE = 32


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
    crew: Crew | None = None,
) -> Embedded:
    """Each photo's corruption depends only on the seed, the trial and its place in the list."""
    trials = trials if operators else 0
    work = partial(_embed_batch, operators=operators, trials=trials, seed=seed)
    batches = batched(enumerate(photos), max(_CROPS_AT_ONCE // (1 + trials), 1))
    outcomes = chain.from_iterable(spread(crew or Crew(embedder.threads), embedder, work, batches))
    names, errors, blocks = [], [], []
    for photo, outcome in zip(photos, track(outcomes, "Embedding", len(photos), show=progress), strict=True):
        if isinstance(outcome, ImageError):
            errors.append(f"{photo.path}: {outcome}")
        else:
            names.append(str(photo.identity))
            blocks.append(outcome)
    if not names:
        raise InputError(f"no photo could be read, such as {errors[0]}")
    clean, *corrupted = np.stack(blocks).swapaxes(0, 1)
    return Embedded(names, clean, corrupted, errors)


def _embed_batch(
    embedder: Embedder, batch: list[tuple[int, Detection]], operators: str | None, trials: int, seed: tuple[int, ...]
) -> list[Floats | ImageError]:
    """For each numbered photo, the vectors of its clean view and of each trial's, or why it cannot be read."""
    size = embedder.info.input_size

    def views(index: int, photo: Detection) -> list[Pixels] | ImageError:
        try:
            picture = Picture(photo.path, quick=True)
            clean = resize(picture.crop(photo.region, size), size)
            base = resize(picture.crop(photo.region, PROTOCOL_SIZE), PROTOCOL_SIZE) if trials else clean
        except ImageError as error:
            return error
        rngs = (np.random.default_rng((*seed, trial, index)) for trial in range(trials))
        return [clean, *(resize(corrupt_at_random(base, rng, str(operators)), size) for rng in rngs)]

    loaded = [views(index, photo) for index, photo in batch]
    crops = [crop for found in loaded if isinstance(found, list) for crop in found]
    vectors = embedder.backend.run(np.array(crops))
    of_each_photo = iter(vectors.reshape(-1, 1 + trials, vectors.shape[1]))
    return [next(of_each_photo) if isinstance(found, list) else found for found in loaded]
