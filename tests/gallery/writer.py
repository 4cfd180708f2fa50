"""A process that changes a gallery until it is killed, and prints each change once it is acknowledged."""

import itertools
import sys
from pathlib import Path

from edge_reid import Embedder, Gallery, Identifier
from edge_reid.gallery import space
from edge_reid.gallery.sync import merge_from
from tests.helpers import shot

job, path, first, count, *models = sys.argv[1:]
numbers = itertools.islice(itertools.count(int(first)), int(count))
if job == "reembed":
    embedders = [Embedder(model, "onnxruntime") for model in models]
    with Gallery(path) as gallery:
        print("ready", flush=True)
        for number in numbers:
            space.reembed(gallery, embedders[number % 2])
else:
    target = Path(path) if job == "enroll" else Path(f"{path}.{first}")
    with Identifier(target, backend="onnxruntime") as reid:
        pictures = [shot(0, seed) for seed in range(3)]
        print("ready", flush=True)
        for number in numbers:
            for picture in pictures:
                picture[0, :8, 0] = list(number.to_bytes(8, "big"))
            reid.enroll(f"n{number}", pictures)
            if job == "merge":
                merge_from(path, target)
            print(f"n{number}", flush=True)
