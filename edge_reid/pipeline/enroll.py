"""The enroll command."""

from dataclasses import dataclass, field
from pathlib import Path

from edge_reid.core.errors import ImageError, RefusedError
from edge_reid.core.files import PathLike
from edge_reid.core.parallel import batched
from edge_reid.core.progress import track
from edge_reid.formats import read_photos
from edge_reid.gallery import space
from edge_reid.pipeline.boxes import frames_and_detector
from edge_reid.pipeline.examine import Examiner, Finding
from edge_reid.pipeline.identifier import Identifier

# Each commit waits for the disk, so photos are stored several at a time.
_FRAMES_A_COMMIT = 32


@dataclass
class Enrolled:
    added: int = 0
    already_there: int = 0
    unnamed: int = 0
    individuals: int = 0
    """How many the gallery now holds."""
    errors: list[str] = field(default_factory=list)
    not_read: list[Path] = field(default_factory=list)


def enroll(
    gallery: PathLike,
    photos: PathLike,
    model: PathLike | None = None,
    *,
    detections: PathLike | None = None,
    detector: PathLike | None = None,
    threshold: float | None = None,
    backend: str = "auto",
    device: str | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Enrolled:
    """Add named photos to a gallery, which is made if need be. One that fails is reported, and the rest go on."""
    found = read_photos(photos, named=True)
    named = [photo for photo in found.photos if photo.identity]
    report = Enrolled(unnamed=len(found.photos) - len(named), not_read=found.not_read)
    found.photos[:] = named
    frames, finder = frames_and_detector(found, detections, detector, threshold, threads)
    detected = detections is not None or detector is not None
    with Identifier(gallery, model, backend, threads, device) as reid:
        examined = Examiner(reid.embedder, finder, to_store=True, quick=False).examine(frames)
        for batch in batched(track(examined, "Enrolling", len(frames), show=progress), _FRAMES_A_COMMIT):
            with reid.gallery.db.writing():
                space.check(reid.gallery, reid.embedder)
                for each in batch:
                    if detected and len(each.findings) > 1:
                        cause = (
                            f"the detector found {len(each.findings)} animals: give the named one's box in a manifest"
                        )
                        report.errors.append(f"{each.frame.path}: {cause}")
                        continue
                    for finding in each.findings:
                        _add(reid, finding, report)
        report.individuals = len(reid.gallery)
    return report


def _add(reid: Identifier, finding: Finding, report: Enrolled) -> None:
    try:
        if finding.animal is None or finding.vector is None:
            raise ImageError(finding.row.error or "the detector found no animal")
        context = finding.animal.detection
        if context.identity is None:
            raise ImageError("the file has several names, and the detector's box could be any of them")
        if reid.gallery.add(context.identity, finding.animal.enrollable(), finding.vector, context.species):
            report.added += 1
        else:
            report.already_there += 1
    except (ImageError, RefusedError) as error:
        report.errors.append(f"{finding.row.path}: {error}")
