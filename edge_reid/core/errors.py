"""Every failure that a user can cause is one of these, with a message that names the cause."""


class EdgeReidError(Exception):
    """Base class of the errors that edge-reid raises on purpose."""


class InputError(EdgeReidError, ValueError):
    """An argument, folder, manifest or recipe cannot be used."""


class ImageError(InputError):
    """One picture or box cannot be used."""


class ModelError(EdgeReidError):
    """A model cannot be loaded or run."""


class DeviceError(ModelError):
    """The device that was asked for is not there."""


class ExportError(EdgeReidError):
    """A model cannot be exported, or its export does not agree with it."""


class GalleryError(EdgeReidError):
    """A gallery cannot be opened or changed. Nothing in it was lost."""


class RefusedError(GalleryError):
    """One change does not fit what the gallery holds. The gallery itself is sound."""


class ClusterError(EdgeReidError):
    """A Ray cluster cannot be reached, or one of its machines cannot do its part."""


class MissingExtraError(EdgeReidError, ImportError):
    """An optional part of the package is not installed."""
