"""Three looks at a gallery for one crop. Each costs more than the last, and adds to what that one found."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum

from edge_reid.core.arrays import Indices
from edge_reid.matching.appearance import Appearance
from edge_reid.matching.correspondence import Correspondences, QueryPoints
from edge_reid.matching.foreground import Foreground, on_animal
from edge_reid.matching.index import Index
from edge_reid.matching.markings import Markings
from edge_reid.matching.scores import Scores, score
from edge_reid.matching.search import Best, Search
from edge_reid.matching.shortlist import shortlist

_TRIED_IN_OTHER_POSES = 32


class Depth(IntEnum):
    QUICK = 0
    """At a few photos of the nearest individuals."""
    LONG = 1
    """At the most promising of the whole shortlist, also with the crop turned."""
    CLOSE = 2
    """With the crop stretched, and described again."""


@dataclass(frozen=True)
class Look:
    """What some of a gallery's photos say of one crop."""

    depth: Depth
    query: QueryPoints
    rows: Indices
    labels: Indices
    degrees: Indices
    """How far the crop was turned for each."""
    found: Correspondences
    scores: Scores


def take_looks(
    appearance: Appearance,
    index: Index,
    read: Callable[[Indices], list[Markings]],
    foreground: Foreground | None,
    without: int | None = None,
) -> Iterator[Look]:
    """One of each depth. `read` gives the markings of the index's rows, and `without` is a label to leave out."""
    near = shortlist(index, appearance.vector, without)
    search = Search(QueryPoints(appearance.markings, on_animal(appearance, foreground)))

    def look(depth: Depth, best: Best) -> Look:
        rows = near.rows[best.places]
        labels = index.labels[rows]
        scores = score(search.query, best.found, labels, index.vectors[rows], near.similarity[best.places])
        return Look(depth, search.query, rows, labels, best.degrees, best.found, scores)

    photos = read(near.rows[: near.quick])
    yield look(Depth.QUICK, search.run(photos, search.as_seen(range(near.quick))))

    photos += read(near.rows[near.quick :])
    nearest = photos[:_TRIED_IN_OTHER_POSES]
    tries = search.promising(photos, near.quick) + search.promising_if_turned(nearest)
    yield look(Depth.LONG, search.run(photos, tries))

    yield look(Depth.CLOSE, search.run(photos, search.promising_if_stretched(nearest, appearance.crop)))
