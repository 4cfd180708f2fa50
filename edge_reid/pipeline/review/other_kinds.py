"""Taking back the verdict that something is of another kind, which dropped pixels and taught the machine."""

from contextlib import suppress

from edge_reid.core.detection import Detection
from edge_reid.core.errors import ImageError
from edge_reid.core.result import Result
from edge_reid.gallery import sightings
from edge_reid.gallery.recognition import LIKE_A_REJECTED_ONE
from edge_reid.gallery.reconsidering import LogReader
from edge_reid.gallery.sightings import Filter
from edge_reid.gallery.whole_frame import whole_frame
from edge_reid.media import Picture
from edge_reid.pipeline.animal import Animal
from edge_reid.store import log, set_aside

_NO_LONGER_OTHER = "the verdict that made it another kind was taken back"


def restore_crop(reader: LogReader, sighting_id: str | None) -> None:
    """For a sighting that is no longer `other`: the crop that this run dropped, or else a new one from its file."""
    db, row = reader.gallery.db, sightings.row_of(reader.gallery, sighting_id)
    if row["status"] == "other" or row["crop_dropped"] or log.crop_size(db, row["number"]):
        return
    jpeg = set_aside.crop(db, row["number"])
    if jpeg is None and (pixels := whole_frame(row)) is not None:
        with suppress(ImageError):
            where, size = Detection(region=log.box_of(row)), reader.embedder.info.input_size
            jpeg = Animal.cut(Picture(pixels), where, size, to_store=True).enrollable().jpeg
    if jpeg:
        log.store_crop(db, row["number"], jpeg)


def unteach(reader: LogReader) -> None:
    """What the machine took for another kind, by verdicts that no longer stand, waits again."""
    matcher = reader.recogniser.matcher()
    with reader.gallery.writing():
        for sighting in sightings.each(reader.gallery, Filter(status="other")):
            if sighting.decided_by == "human" or sighting.reason != LIKE_A_REJECTED_ONE:
                continue
            vector = reader.vector_of(sighting)
            if vector is None or not reader.recogniser.kinds.is_taught(vector, matcher.index if matcher else None):
                sightings.revise(reader.gallery, sighting.id or "", Result("uncertain", reason=_NO_LONGER_OTHER))
                restore_crop(reader, sighting.id)
