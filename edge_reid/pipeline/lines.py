"""Answering paths line by line, for programs in other languages."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

from edge_reid.core.detection import Detection
from edge_reid.core.sighting import Sighting
from edge_reid.formats.frame import to_frames
from edge_reid.gallery.recognition import Recogniser
from edge_reid.pipeline.answers import decide_bursts
from edge_reid.pipeline.examine import Examiner
from edge_reid.pipeline.finder import Finder
from edge_reid.pipeline.finding import log_findings

STANDARD_INPUT = "-"


def answer_lines(
    recogniser: Recogniser, finder: Finder, lines: Iterable[bytes], out: TextIO, *, log: bool
) -> Iterator[list[Sighting]]:
    """Write and yield the rows of each path. Its last row has `last` true, so that a program knows when to go on."""
    examiner = Examiner(recogniser, finder, to_store=log)
    for line in lines:
        if not line.strip():
            continue
        path = Path(os.fsdecode(line.rstrip(b"\r\n").replace(b"\0", b"?")))
        frames = to_frames([Detection(path, camera=str(path.parent))])
        ((findings,),) = decide_bursts(recogniser, examiner.examine(frames), gap_s=0)
        if log:
            log_findings(recogniser, findings)
            recogniser.keep_calibration_stored()
        for finding in findings:
            print(json.dumps(finding.row.to_dict() | {"last": finding is findings[-1]}), file=out, flush=True)
        yield [finding.row for finding in findings]
