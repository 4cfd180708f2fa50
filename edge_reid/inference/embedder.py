"""Images to embeddings."""

import os
from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np
import PIL.Image

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.errors import ImageError, InputError, ModelError
from edge_reid.core.files import PathLike
from edge_reid.core.parallel import batched, ordered_map
from edge_reid.inference.backends import is_builtin, load_backend, model_path
from edge_reid.media import Image, Region, load_crop

_FEWEST_AT_ONCE = 8


def with_boxes(images: Image | Iterable[Image], boxes: Sequence[Region] | None) -> list[tuple[Image, Region]]:
    """Pair each image with its box. A lone image counts as a list of one."""
    lone = isinstance(images, str | bytes | bytearray | os.PathLike | PIL.Image.Image) or not np.iterable(images)
    if lone or (isinstance(images, np.ndarray) and images.ndim < 4):
        listed = [cast(Image, images)]
    else:
        listed = list(cast(Iterable[Image], images))
    if boxes is not None and (not isinstance(boxes, Sequence) or len(boxes) != len(listed)):
        raise InputError(f"boxes must be a list with one box, or None, for each of the {len(listed)} images")
    return list(zip(listed, boxes or [None] * len(listed), strict=True))


def named_error(image: Image, error: ImageError) -> ImageError:
    return ImageError(f"{os.fspath(image)}: {error}") if isinstance(image, str | os.PathLike) else error


class Embedder:
    """A model on a back end. Threads may share one.

    Args:
        model: A model file or a run's folder. None is the built-in model.
        backend: auto, onnxruntime, openvino, tensorrt or torch.
        threads: How many it may use. None is all.
        device: cpu, gpu, npu or cuda. None is the back end's usual one.

    Example:
        >>> first, second = Embedder().embed(["raja-1.jpg", "raja-2.jpg"])
        >>> similarity = first @ second
    """

    def __init__(
        self,
        model: PathLike | None = None,
        backend: str = "auto",
        threads: int | None = None,
        device: str | None = None,
    ) -> None:
        self.backend = load_backend(model_path(model), backend, device, threads)
        self.info = self.backend.info
        if self.info.is_detector:
            raise ModelError(f"{self.backend.path} is a detector, not a model that embeds crops: give it as --detector")
        self.is_builtin = is_builtin(model)
        self.threads = threads

    def embed(self, images: Image | Iterable[Image], boxes: Sequence[Region] | None = None) -> Floats:
        """Return (N, D) float32 vectors of unit length, one for each image or for the box given with it."""
        pairs = with_boxes(images, boxes)
        if len(pairs) == 1:
            return self.backend.run(self._crop(pairs[0])[None])
        return self.embed_crops(ordered_map(self._crop, pairs, self.threads))

    def embed_crops(self, crops: Iterable[Pixels]) -> Floats:
        """Embed crops that already have the model's input size."""
        stacks = map(np.stack, batched(crops, max(self.backend.max_batch, _FEWEST_AT_ONCE)))
        batches = ordered_map(self.backend.run, stacks, self.backend.lanes)
        return np.concatenate([np.empty((0, self.info.embedding_dim), np.float32), *batches])

    def _crop(self, pair: tuple[Image, Region]) -> Pixels:
        try:
            return load_crop(pair[0], self.info.input_size, pair[1])
        except ImageError as error:
            raise named_error(pair[0], error) from None
