from .photo import PhotoSet as PhotoSet
from .read import read_photos as read_photos
