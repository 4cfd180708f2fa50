"""The tables of the detector's card.

python -m benchmarks.detector_accuracy [frames|pasted|crops|close-ups]
"""

import os
import sys
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.made_clips import pasted, sceneries
from benchmarks.tables import write_table
from edge_reid import Box, Detector, Identifier, enroll, identify
from edge_reid.core.arrays import Pixels
from edge_reid.evaluation.corruptions import PROTOCOL_SIZE, corrupt_at_random
from edge_reid.media import Picture, resize
from edge_reid.media.crop import to_jpeg

PAGE = "detector-card.md"
SETS = {"Dogs": "mpdd", "Tigers": "atrw", "Cattle": "opencows", "Zebras": "zebras", "Seals": "seals"}
CLOSE_UPS, CLOSE_UP_SIDE_PX = 60, 1400
LOST = ("other", "empty")


class Bench:
    def __init__(self, data: Path, scratch: Path) -> None:
        self.data, self.scratch = data, scratch
        self.gallery = cache(self._gallery)

    def _gallery(self, name: str, every: int = 1) -> Path:
        """With `every` at 2, half of the individuals are strangers."""
        path = self.scratch / f"{name}-{every}.db"
        photos = [
            photo for each in sorted((self.data / name / "gallery").iterdir())[::every] for photo in each.iterdir()
        ]
        manifest = self.scratch / "known.csv"
        manifest.write_text("path,identity\n" + "".join(f"{photo},{photo.parent.name}\n" for photo in sorted(photos)))
        enroll(path, manifest)
        return path

    def queries(self, name: str) -> list[Path]:
        return sorted((self.data / name / "query").glob("*/*"))

    def folder_of(self, pictures: list[Pixels]) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        for number, picture in enumerate(pictures):
            (folder / f"{number:04d}.jpg").write_bytes(to_jpeg(picture))
        return folder

    def frames(self) -> None:
        def kind(path: Path) -> str:
            return path.parent.name if path.parent.name in ("empty", "car") else "animal"

        detector, paths = Detector(), sorted((self.data / "caltech").glob("*/*.jpg"))
        rows = identify(self.gallery("atrw"), self.data / "caltech")
        chosen = {
            "Get a box": [path for path in paths if detector.detect(path)],
            "Reach review or get a name, against a gallery of tigers": {
                Path(row.path) for row in rows if row.status not in LOST
            },
        }
        totals = Counter(map(kind, paths))
        table = [
            (
                label,
                *(
                    f"{sum(kind(path) == each for path in found)} of {totals[each]}"
                    for each in ("animal", "empty", "car")
                ),
            )
            for label, found in chosen.items()
        ]
        write_table(PAGE, "frames", ("Caltech frames", "With an animal", "Empty", "With a car"), table)

    def pasted(self) -> None:
        table, grounds = [], sceneries(self.data)
        for label, repeats in (("Tigers", 1), ("Zebras", 2)):
            rng, scores = np.random.default_rng(0), []
            with Identifier(self.gallery(SETS[label])) as reid:
                for number, path in enumerate(self.queries(SETS[label]) * repeats):
                    frame, true_box = pasted(Picture(path).crop(), grounds[number % len(grounds)], rng)
                    scores.append(_score_pasted(reid, frame, true_box, path.parent.name))
            boxed, other, by_true, by_found, named_true, named_found = 100 * np.mean(scores, axis=0)
            spread = 100 * np.diff(np.array(scores, float)[:, 2:4]).std() / np.sqrt(len(scores))
            ranks = f"{by_true:.1f}", f"{by_found:.1f}", f"{by_true - by_found:.1f} ± {spread:.1f}"
            named = f"{named_true:.0f}%, {named_found:.0f}%"
            table.append((label, len(scores), f"{boxed:.1f}%", f"{other:.1f}%", *ranks, named))
        header = "Get a box", "`other`", "Rank-1, true boxes", "Found boxes", "Lost", "Named, with each"
        write_table(PAGE, "pasted", ("", "Frames", *header), table)

    def crops(self) -> None:
        table = []
        for label, name in SETS.items():
            rng, gallery = np.random.default_rng(0), self.gallery(name, 2)
            clean = [Picture(path).crop() for path in self.queries(name)]
            corrupted = [corrupt_at_random(resize(crop, PROTOCOL_SIZE), rng, "seen") for crop in clean]
            folders = self.data / name / "query", self.folder_of(corrupted)
            as_crops = [sum(row.status in LOST for row in identify(gallery, folder)) for folder in folders]
            with Identifier(gallery) as reid:
                kind = reid.recogniser.kind()
                assert kind is not None
                as_boxes = [sum(map(kind.is_unlike, reid.embedder.embed(each))) for each in (clean, corrupted)]
            table.append((label, len(clean), *as_crops, *as_boxes, "yes" if kind.can_tell else "no"))
        header = "Clean", "Corrupted", "Clean, as boxes", "Corrupted, as boxes", "Can tell kinds apart"
        write_table(PAGE, "crops", ("", "Queries", *header), table)

    def close_ups(self) -> None:
        table = []
        for label, name in SETS.items():
            enlarged = []
            for path in np.random.default_rng(0).permutation(np.array(self.queries(name)))[:CLOSE_UPS]:
                crop = Picture(path).crop()
                height, width = (round(side * CLOSE_UP_SIDE_PX / max(crop.shape)) for side in crop.shape[:2])
                enlarged.append(resize(crop, (height, width)))
            rows = identify(self.gallery(name, 2), self.folder_of(enlarged)).sightings
            whole = sum(row.box is None and row.status not in LOST for row in rows)
            kept = len({row.path for row in rows if row.status not in LOST})
            table.append((label, whole, kept - whole, CLOSE_UPS - kept))
        write_table(PAGE, "close-ups", ("", "Taken whole", "Boxed", "`other` or `empty`"), table)


def _score_pasted(reid: Identifier, frame: Pixels, true_box: Box, truth: str) -> list[bool]:
    """A frame in which the animal gets no box, or is `other`, counts as wrong."""
    found = max(reid.identify_frame(frame), key=lambda row: true_box.iou(row.box or true_box), default=None)
    if found and true_box.iou(found.box or true_box) < 0.1:
        found = None
    answers = reid.identify(frame, true_box), found
    firsts = [bool(each and each.candidates and each.candidates[0].identity == truth) for each in answers]
    named = [bool(each and each.identity == truth) for each in answers]
    return [found is not None, bool(found and found.status == "other"), *firsts, *named]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch_folder:
        bench = Bench(Path(os.environ["EDGE_REID_DATA"]), Path(scratch_folder))
        for part in sys.argv[1:] or ("frames", "pasted", "crops", "close-ups"):
            getattr(bench, part.replace("-", "_"))()
