"""One animal cut out of a picture, ready for the network and for the gallery."""

from dataclasses import dataclass, field

from edge_reid.core.arrays import Pixels
from edge_reid.core.detection import Detection
from edge_reid.core.errors import ImageError
from edge_reid.core.names import clean_tag
from edge_reid.media import Box, Picture, is_blank, resize
from edge_reid.media.crop import limit_side, to_jpeg
from edge_reid.store.records import STORED_SIDE_PX, Shot, box_key


@dataclass(frozen=True)
class Animal:
    picture: Picture = field(repr=False)
    box: Box
    crop: Pixels = field(repr=False)
    detection: Detection
    shot: Shot | None
    """What a gallery stores, if it was asked for."""

    @classmethod
    def cut(cls, picture: Picture, detection: Detection, size: tuple[int, int], *, to_store: bool = False) -> "Animal":
        box, shot = picture.box(detection.region), None
        if to_store:
            stored = limit_side(picture.crop(box, (STORED_SIDE_PX // 2,) * 2), STORED_SIDE_PX)
            time = detection.time or picture.taken_at
            taken_at = time.isoformat() if time else None
            details = detection.source, clean_tag(detection.viewpoint), detection.camera, taken_at
            shot = Shot(picture.content_hash(), box_key(box), to_jpeg(stored), *details)
        return cls(picture, box, resize(picture.crop(box, size), size), detection, shot)

    def enrollable(self) -> Shot:
        assert self.shot is not None
        if is_blank(self.crop):
            raise ImageError("the picture is blank")
        return self.shot
