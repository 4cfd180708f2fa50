"""One animal cut out of a picture, ready for the network and for the gallery."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from edge_reid.core.arrays import Pixels
from edge_reid.core.box import WHOLE
from edge_reid.core.detection import Detection
from edge_reid.core.errors import ImageError
from edge_reid.gallery.describing import describe, needed_size
from edge_reid.gallery.recognition import Query
from edge_reid.inference.embedder import Embedder
from edge_reid.matching.appearance import Appearance
from edge_reid.matching.spots import SQUARE
from edge_reid.media import Box, Picture, is_blank, resize
from edge_reid.media.crop import limit_side, to_jpeg
from edge_reid.store.records import STORED_SIDE_PX, Cutout, picture_key

LEAST_STORED_SIZE = (STORED_SIDE_PX // 2, STORED_SIDE_PX // 2)
"""A crop to store is decoded at a scale that keeps this much of it."""


@dataclass(frozen=True)
class Animal:
    picture: Picture = field(repr=False)
    box: Box
    crop: Pixels = field(repr=False)
    """Stretched to the markings' square."""
    model_input: Pixels = field(repr=False)
    detection: Detection
    cutout: Cutout | None
    """What a gallery stores, if it was asked for."""

    @classmethod
    def cut(cls, picture: Picture, detection: Detection, size: tuple[int, int], *, to_store: bool = False) -> "Animal":
        """With `to_store`, a file that is damaged anywhere is refused, and not only one that is so in the box."""
        box, cutout = picture.box(detection.region), None
        if to_store:
            large = picture.crop(detection.region, LEAST_STORED_SIZE)
            picture.verify_whole()
            jpeg = to_jpeg(limit_side(large, STORED_SIDE_PX))
            cutout = Cutout(picture_key(picture.content_hash(), box), jpeg, math.prod(picture.size))
            detection = replace(detection, time=detection.time or picture.taken_at)
        window = picture.crop(detection.region, needed_size(size))
        return cls(picture, box, resize(window, SQUARE), resize(window, size), detection, cutout)

    def appearance(self, embedder: Embedder) -> Appearance:
        return describe(embedder, self.crop, self.model_input)

    def key(self) -> str:
        return self.cutout.key if self.cutout else picture_key(self.picture.content_hash(), self.box)

    def query(self, frames: Sequence[Appearance]) -> Query:
        whole_frame_pixels = math.prod(self.picture.size) if self.box == WHOLE else 0
        stated = self.detection
        return Query(
            frames,
            stated.species,
            stated.viewpoint,
            whole_frame_pixels,
            self.key,
            found=stated.content == "animal",
            classified_as=stated.classified_as,
        )

    def enrollable(self) -> Cutout:
        assert self.cutout is not None
        if is_blank(self.crop):
            raise ImageError("the picture is blank")
        return self.cutout
