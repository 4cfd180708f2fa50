"""Finding and naming the animals of one frame, for `Identifier.identify_frame`."""

import os
from dataclasses import replace
from pathlib import Path

from edge_reid.core.box import WHOLE
from edge_reid.core.detection import Detection
from edge_reid.core.errors import ImageError
from edge_reid.core.sighting import Sighting
from edge_reid.formats.frame import Frame
from edge_reid.gallery.recognition import Recogniser
from edge_reid.media import Image, Picture
from edge_reid.pipeline.answers import decide_bursts
from edge_reid.pipeline.examine import Examiner
from edge_reid.pipeline.finder import Finder
from edge_reid.pipeline.finding import log_findings
from edge_reid.pipeline.scenery import Scenery


def identify_frame(
    recogniser: Recogniser, finder: Finder, image: Image, camera: str | None, *, log: bool
) -> list[Sighting]:
    picture = Picture(image, quick=True)
    unboxed = Detection(Path(image) if isinstance(image, str | os.PathLike) else Path())
    found = finder.in_frame(picture, recogniser, Scenery())
    frame = Frame(unboxed.path, camera, [unboxed]).with_detections(found)
    if not frame.animals:
        recogniser.matcher()  # a missing gallery is an error, even for an empty frame
    examined = Examiner(recogniser, finder, to_store=log).examine_picture(frame, picture)
    ((findings,),) = decide_bursts(recogniser, [examined], gap_s=0)
    errors = [each.row.error for each in findings if each.row.error]
    if len(errors) == len(findings):
        raise ImageError(errors[0])
    if errors:  # only a box that is too small to be cut out may be passed over
        picture.verify_whole()
    findings = [each for each in findings if each.row.status not in ("empty", "error")]
    for finding in findings:
        finding.row = replace(finding.row, path=unboxed.source or "", box=finding.row.box or WHOLE)
    if log and findings:
        log_findings(recogniser, findings)
        recogniser.keep_calibration_stored()
    return [finding.row for finding in findings]
