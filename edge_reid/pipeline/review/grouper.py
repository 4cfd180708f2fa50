"""Grouping the waiting sightings, a block at a time, so that the time is linear and the memory stays the same."""

import math
import time
from collections import Counter
from collections.abc import Generator
from itertools import islice

import numpy as np

from edge_reid.core.arrays import Floats
from edge_reid.core.parallel import ordered_map
from edge_reid.gallery import sightings, space
from edge_reid.gallery.nearby import Nearby
from edge_reid.gallery.reconsidering import LogReader, spread, whole_frame_pixels
from edge_reid.matching import links
from edge_reid.matching.correspondence import QueryPoints
from edge_reid.matching.foreground import Foreground, on_animal
from edge_reid.matching.grouping import Groups
from edge_reid.matching.links import Links
from edge_reid.matching.matcher import PROBES
from edge_reid.matching.scene import LEAST_FRAME_PIXELS, share_scenery
from edge_reid.pipeline.review.question import Progress
from edge_reid.store import groups, log
from edge_reid.store.database import Row

BLOCK = 2048
"""Sightings that are compared among themselves. Their markings take about 70 MB."""
# Latecomers are also compared with up to this many that wait in groups already, the most alike.
_MOST_COMPANY = 256
# A whole frame that has shared its scenery with this many others is not linked to any more.
_SCENERY_TRIES = 3

Steps = Generator[float, None, None]
"""Work that can pause. It yields how many sightings' worth has been done since the last pause."""


class Grouper:
    def __init__(self, reader: LogReader, nearby: Nearby) -> None:
        self._reader, self._nearby, self._db = reader, nearby, reader.gallery.db
        self._block: Steps | None = None
        self._done_of_block = 0.0

    def group(self, seconds: float | None) -> Progress:
        end = math.inf if seconds is None else time.monotonic() + seconds
        while self._step() and time.monotonic() < end:
            pass
        with self._db.reading():
            total, left = sightings.waiting(self._reader.gallery), self._count_left()
        return Progress(total - max(left - int(self._done_of_block), min(left, 1)), total)

    def _count_left(self) -> int:
        return 0 if self._db.read_only else groups.count_ungrouped(self._db)

    def _step(self) -> bool:
        """False when nothing is left to do."""
        if self._block is None:
            left = self._count_left()
            if not left:
                return False
            even_size = math.ceil(left / math.ceil(left / BLOCK))
            self._block = self._group_block(groups.ungrouped(self._db, even_size))
        if (done := next(self._block, None)) is None:
            self._block, self._done_of_block = None, 0.0
        else:
            self._done_of_block += done
        return True

    def _group_block(self, fresh: list[Row]) -> Steps:
        rows = fresh + self._company(fresh)
        with_crop, vectors, found = yield from self._link(rows, step=len(fresh) / len(rows) / 2)
        stated = [{column: row[column] for column in ("species", "viewpoint", "grouping")} for row in rows]
        joined = Groups([row["content_hash"] for row in rows], stated)
        joined.join_alike(row["grouping"] for row in rows)
        joined.join_alike(row["visit"] for row in rows)
        if found:
            joined.join_linked(found, _SceneryGuard(self._reader, rows))
        with self._db.writing():
            self._store_missing_vectors([rows[place]["number"] for place in with_crop], vectors)
            for places in joined.members():
                earlier = next((rows[place]["grouping"] for place in places if place >= len(fresh)), None)
                if numbers := [rows[place]["number"] for place in places if place < len(fresh)]:
                    groups.store(self._db, numbers, earlier)

    def _company(self, fresh: list[Row]) -> list[Row]:
        """Grouped sightings whose groups these may join or, being of the same frame, must keep out of."""
        company = [mate for row in fresh for mate in groups.grouped_mates(self._db, row)]
        has_groups = sightings.waiting(self._reader.gallery) > groups.count_ungrouped(self._db)
        if has_groups and len(fresh) < BLOCK // 2:
            appearances = (self._reader.appearance(row["number"]) for row in spread(fresh, _MOST_COMPANY))
            near = self._nearby.rows(np.array([each.vector for each in appearances if each]))
            grouped = (row for row in near if row["waiting"] and row["grouping"])
            company += islice(grouped, min(links.NEIGHBOURS * len(fresh), _MOST_COMPANY))
        return list({row["number"]: row for row in company}.values())

    def _link(self, rows: list[Row], step: float) -> Generator[float, None, tuple[list[int], Floats, Links | None]]:
        """The places of the rows that have a crop, their vectors, and the links between them, by those places."""
        appearance_of, threads = self._reader.appearance, self._reader.embedder.threads
        numbers = [row["number"] for row in rows]
        foreground = Foreground.fit([each for each in map(appearance_of, spread(numbers, PROBES)) if each])
        places, vectors, markings, masks = [], [], [], []
        for place, appearance in enumerate(ordered_map(appearance_of, numbers, threads)):
            if appearance:
                places.append(place)
                vectors.append(appearance.vector)
                markings.append(appearance.markings)
                masks.append(on_animal(appearance, foreground))
            yield step
        if len(places) < 2:
            return places, np.array(vectors), None

        visits = np.unique([rows[place]["visit"] or rows[place]["id"] for place in places], return_inverse=True)[1]
        neighbours, similarity = links.nearest_neighbours(np.array(vectors), visits)
        scores = []
        for photo, others in enumerate(neighbours.tolist()):
            query = QueryPoints(markings[photo], masks[photo])
            scores.append(links.score_neighbours(query, [markings[other] for other in others], similarity[photo]))
            yield step
        first, second, log_odds = links.weigh(neighbours, np.array(scores), visits)
        return places, np.array(vectors), Links(np.take(places, first), np.take(places, second), log_odds)

    def _store_missing_vectors(self, numbers: list[int], vectors: Floats) -> None:
        """Those of an old log, or of one that was merged in."""
        space.claim(self._reader.gallery, self._reader.embedder)
        for number, vector in zip(numbers, vectors, strict=True):
            if log.vector(self._db, number) is None:
                log.store_vector(self._db, number, vector)
                self._nearby.forget()


class _SceneryGuard:
    """Two whole frames of one fixed camera are alike whoever is in them, so that must not link them."""

    def __init__(self, reader: LogReader, rows: list[Row]) -> None:
        self._reader, self._rows = reader, rows
        self._times_shared = Counter[int]()

    def __call__(self, *pair: int) -> bool:
        if any(whole_frame_pixels(self._rows[place]) < LEAST_FRAME_PIXELS for place in pair):
            return True
        if any(self._times_shared[place] >= _SCENERY_TRIES for place in pair):
            return False
        one, other = (self._reader.appearance(self._rows[place]["number"]) for place in pair)
        if one and other and not share_scenery(one.crop, other.crop):
            return True
        self._times_shared.update(pair)
        return False
