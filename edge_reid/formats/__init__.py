"""Other people's files."""

from edge_reid.formats.photo import PhotoSet
from edge_reid.formats.read import read_photos

__all__ = ["PhotoSet", "read_photos"]
