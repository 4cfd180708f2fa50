"""Keeping the crops of the log within a disk budget."""

import logging
import math

from edge_reid.core.errors import InputError
from edge_reid.gallery import sightings
from edge_reid.gallery.catalogue import Gallery
from edge_reid.store.log import crop_bytes, crop_bytes_since

log = logging.getLogger(__name__)

# Choosing what to drop reads every crop's row, so it makes room for many visits at once.
_SHARE_KEPT = 0.99


class DiskBudget:
    def __init__(self, megabytes: float | None) -> None:
        """None is no limit."""
        if megabytes is not None and not 0 <= megabytes < math.inf:
            raise InputError(f"the disk budget must be 0 megabytes or more, not {megabytes}")
        self._megabytes = megabytes
        self._most_held_bytes = self._counted_to_mark = 0

    def keep(self, gallery: Gallery) -> None:
        """Until the budget may be spent, this reads only the crops that are new, whichever process stored them."""
        if self._megabytes is None:
            return
        budget_bytes, dropped = round(self._megabytes * 1e6), 0
        with gallery.writing():
            added_bytes, self._counted_to_mark = crop_bytes_since(gallery.db, self._counted_to_mark)
            self._most_held_bytes += added_bytes
            if self._most_held_bytes <= budget_bytes:
                return
            if crop_bytes(gallery.db) > budget_bytes:
                dropped = sightings.drop_crops(gallery, round(_SHARE_KEPT * budget_bytes))
            self._most_held_bytes = crop_bytes(gallery.db)
        if dropped:
            log.warning(
                "Crops dropped to keep within the disk budget of %g MB: %d. Their rows and verdicts stay",
                self._megabytes,
                dropped,
            )
