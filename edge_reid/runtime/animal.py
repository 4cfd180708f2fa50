"""One animal cut out of a picture, ready for the network and for the gallery."""

from dataclasses import dataclass, field

from edge_reid.arrays import Pixels
from edge_reid.errors import ImageError
from edge_reid.formats.photo import clean_tag
from edge_reid.gallery.records import STORED_SIDE_PX, Shot, box_key
from edge_reid.images import Box, Picture, Region, is_blank, resize
from edge_reid.images.crop import limit_side, to_jpeg


@dataclass(frozen=True)
class Context:
    """What is known of a picture besides its pixels."""

    source: str | None = None
    camera: str | None = None
    species: str | None = None
    viewpoint: str | None = None
    identity: str | None = None


@dataclass(frozen=True)
class Animal:
    picture: Picture = field(repr=False)
    box: Box
    crop: Pixels = field(repr=False)
    context: Context
    shot: Shot | None
    """What a gallery stores, if it was asked for."""

    @classmethod
    def cut(
        cls, picture: Picture, region: Region, size: tuple[int, int], context: Context, *, to_store: bool = False
    ) -> "Animal":
        box, shot = picture.box(region), None
        if to_store:
            stored = limit_side(picture.crop(box, (STORED_SIDE_PX // 2,) * 2), STORED_SIDE_PX)
            taken_at = picture.taken_at.isoformat() if picture.taken_at else None
            details = context.source, clean_tag(context.viewpoint), context.camera, taken_at
            shot = Shot(picture.content_hash(), box_key(box), to_jpeg(stored), *details)
        return cls(picture, box, resize(picture.crop(box, size), size), context, shot)

    def enrollable(self) -> Shot:
        assert self.shot is not None
        if is_blank(self.crop):
            raise ImageError("the picture is blank")
        return self.shot
