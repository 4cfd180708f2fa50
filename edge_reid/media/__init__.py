"""Decode, orient, crop and resize: the only preprocessing, for training and runtime alike."""

from edge_reid.core.box import Box, PixelBox, Region
from edge_reid.media.crop import is_blank, load_crop, resize
from edge_reid.media.picture import Image, Picture, from_bgr

__all__ = ["Box", "Image", "Picture", "PixelBox", "Region", "from_bgr", "is_blank", "load_crop", "resize"]
