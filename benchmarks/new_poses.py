"""Splits whose queries are unlike the enrolled photos. In the usual ones, most have a near-duplicate in the gallery."""

import shutil
from pathlib import Path

import numpy as np
from PIL import Image

from edge_reid import Embedder


def split_by_pose(folder: Path, into: Path) -> None:
    """An animal's queries are the quarter of its photos at one end of the axis along which their embeddings vary most.

    The next eighth is left out, and the rest are enrolled.
    """
    embedder = Embedder()
    for animal in sorted(path.name for path in (folder / "gallery").iterdir()):
        photos = sorted(path for split in ("gallery", "query") for path in folder.glob(f"{split}/{animal}/*"))
        vectors = embedder.embed(photos)
        along = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)[0][:, 0]
        order = np.argsort(along if along.mean() > np.median(along) else -along)  # the longer tail comes last
        asked = max(len(photos) // 4, 1)
        for split, places in (("gallery", order[: -asked - asked // 2]), ("query", order[-asked:])):
            (into / split / animal).mkdir(parents=True)
            for place in places:
                shutil.copy(photos[place], into / split / animal)


def turn_queries(folder: Path, into: Path) -> None:
    """The usual split, with each query turned by one, two or three right angles, so that its box still fits."""
    shutil.copytree(folder / "gallery", into / "gallery")
    for place, path in enumerate(sorted(folder.glob("query/*/*"))):
        (animal := into / "query" / path.parent.name).mkdir(parents=True, exist_ok=True)
        with Image.open(path) as photo:
            photo.rotate(90 * (1 + place % 3), expand=True).save(animal / f"{path.stem}.png")
