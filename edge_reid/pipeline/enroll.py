"""The enroll command."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from edge_reid.core.files import PathLike
from edge_reid.core.parallel import batched
from edge_reid.core.progress import track
from edge_reid.formats import read_photos
from edge_reid.formats.frame import to_frames
from edge_reid.inference.backends import backend_for_job
from edge_reid.media.video import VIDEO_SUFFIXES
from edge_reid.pipeline.boxes import frames_and_finder
from edge_reid.pipeline.examine import Examiner
from edge_reid.pipeline.finder import AUTO
from edge_reid.pipeline.finding import Finding
from edge_reid.pipeline.identifier import Identifier

# Each commit waits for the disk, so photos are stored several at a time.
_FRAMES_A_COMMIT = 32
_FRAMES_FOR_EACH_CLOSE_UP = 2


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
    detector: PathLike | None = AUTO,
    threshold: float | None = None,
    backend: str = "auto",
    device: str | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Enrolled:
    """Add named photos to a gallery, which is made if need be. One that fails is reported, and the rest go on.

    Args:
        gallery: The gallery file.
        photos: A folder with a folder for each individual, a manifest or a Camtrap DP package.
        model: A model file or a training run's folder. None is the built-in model.
        detections: A detections file for these photos. A photo that has its own box keeps it.
        detector: auto, builtin, none or a detector's file, for photos with no box. auto leaves crops as they are.
        threshold: The least confidence of a detector's box. The default suits the detector.
        backend: auto, onnxruntime, openvino, tensorrt or torch.
        device: cpu, cuda, gpu or npu. None is the best that the back end has.
        threads: CPU threads. None is every core.
        progress: Whether to show a bar on standard error.

    Example:
        report = edge_reid.enroll("reserve.db", "known/")
        print(report.added, report.errors)
    """
    found = read_photos(photos, named=True)
    named = [photo for photo in found.photos if photo.identity]
    report = Enrolled(unnamed=len(found.photos) - len(named), not_read=found.not_read)
    report.errors += (f"{folder}: {cause}" for folder, cause in found.unreadable.items())
    clips = [photo.path for photo in named if photo.path.suffix.lower() in VIDEO_SUFFIXES]
    report.errors += (f"{path}: a clip is not enrolled: use identify --log, and then review" for path in clips)
    stills = to_frames(photo for photo in named if photo.path not in clips)
    backend = backend_for_job(backend, model, device, pictures=len(named) - len(clips))
    frames, finder = frames_and_finder(stills, found.root, detections, detector, threshold, backend, device, threads)
    with Identifier(gallery, model, backend, threads, device) as reid:
        examined = Examiner(reid.recogniser, finder, to_store=True, to_enrol=True).examine(frames)
        sizes = _Sizes()
        for batch in batched(track(examined, "Enrolling", len(frames), show=progress), _FRAMES_A_COMMIT):
            findings = [sizes.unless_missed(finding) for of_one_photo in batch for finding in _to_enrol(of_one_photo)]
            _add(reid, findings, report)
        report.individuals = len(reid.gallery)
    return report


def _to_enrol(findings: list[Finding]) -> list[Finding]:
    """Of one photo's findings, the animals, unless nothing says which of them has the name."""
    animals = [each for each in findings if each.row.status != "other"] or findings[:1]
    is_detected = any(each.animal and each.animal.detection.confidence is not None for each in animals)
    if is_detected and len(animals) > 1:
        cause = f"the detector found {len(animals)} animals: give the named one's box in a manifest"
        return [Finding(replace(animals[0].row, error=cause))]
    return animals


class _Sizes:
    """Tells a camera's frame in which the detector missed the animal from a close-up, by the photos before it."""

    def __init__(self) -> None:
        self._boxed: Counter[tuple[int, int]] = Counter()
        self._whole: Counter[tuple[int, int]] = Counter()

    def unless_missed(self, finding: Finding) -> Finding:
        if finding.animal is None:
            return finding
        size = finding.animal.picture.size
        if finding.row.content == "blank" and self._boxed[size] > _FRAMES_FOR_EACH_CLOSE_UP * self._whole[size]:
            return Finding(finding.row)
        (self._boxed if finding.row.box else self._whole)[size] += 1
        return finding


def _add(reid: Identifier, findings: list[Finding], report: Enrolled) -> None:
    named = {
        place: (finding.animal, finding.appearance)
        for place, finding in enumerate(findings)
        if finding.animal and finding.animal.detection.identity and finding.appearance
    }
    outcomes = dict(zip(named, reid.add_animals(list(named.values())), strict=True))
    for place, finding in enumerate(findings):
        outcome = outcomes[place] if place in outcomes else _why_not(finding)
        if outcome is True:
            report.added += 1
        elif outcome is False:
            report.already_there += 1
        else:
            report.errors.append(f"{finding.row.path}: {outcome}")


def _why_not(finding: Finding) -> str:
    if finding.animal:
        return "the file has several names, and the detector's box could be any of them"
    return finding.row.error or "the detector found no animal"
