"""Keeping the crops of the log within a disk budget."""

import logging
import math

from edge_reid.core.errors import InputError
from edge_reid.gallery import sightings
from edge_reid.gallery.catalogue import Gallery

log = logging.getLogger(__name__)


class DiskBudget:
    def __init__(self, megabytes: float | None) -> None:
        """None is no limit."""
        if megabytes is not None and not 0 <= megabytes < math.inf:
            raise InputError(f"the disk budget must be 0 megabytes or more, not {megabytes}")
        self._megabytes = megabytes

    def keep(self, gallery: Gallery) -> None:
        if self._megabytes is None:
            return
        if dropped := sightings.drop_crops(gallery, round(self._megabytes * 1e6)):
            log.warning(
                "Crops dropped to keep within the disk budget of %g MB: %d. Their rows and verdicts stay",
                self._megabytes,
                dropped,
            )
