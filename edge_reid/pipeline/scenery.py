"""Remembering the empty scene, so that moving leaves do not send every frame through the matcher."""

from edge_reid.core.arrays import Floats

# Whole frames of trees in a wind had cosines of 0.98 or more with each other, and no close-up had 0.45 with a scene.
_SAME_SCENE = 0.95


class Scenery:
    """The last whole frame of one burst, clip or camera that had no box and was no close-up."""

    def __init__(self) -> None:
        self.vector: Floats | None = None

    @property
    def is_known(self) -> bool:
        return self.vector is not None

    def is_all_there_is(self, vector: Floats) -> bool:
        """Whether the whole frame with this embedding shows that scene again."""
        return self.vector is not None and float(self.vector @ vector) >= _SAME_SCENE
