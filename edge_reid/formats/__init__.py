"""Other people's files."""

import lazy_loader

# A device that wakes for one frame needs `Frame`, and none of the readers.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
