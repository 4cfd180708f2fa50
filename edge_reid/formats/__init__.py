"""Other people's files."""

from edge_reid.formats.photo import Photo, PhotoSet
from edge_reid.formats.read import read_photos

__all__ = ["Photo", "PhotoSet", "read_photos"]
