"""What the labels in other people's files mean."""

import re

from edge_reid.core.detection import Content
from edge_reid.core.names import identity_from

# Wild Me writes underscores, and AnimalCLEF new_individual.
_NO_NAME = re.compile(r"_+|\?+|un(identified|named|labell?ed|assigned|marked)|no[ _](name|id)|new_individual")
_CONTENTS: dict[str, Content] = {
    "animal": "animal",
    "unidentified animal": "animal",
    "person": "human",
    "people": "human",
    "human": "human",
    "homo sapiens": "human",
    "vehicle": "vehicle",
    "car": "vehicle",
    "blank": "blank",
    "empty": "blank",
    "false detection": "blank",
}


def name_from(label: str) -> str | None:
    """The individual that a folder or a cell names, or None for any way of saying that it has no name."""
    return None if _NO_NAME.fullmatch(label.strip().casefold()) else identity_from(label)


def content_from(label: str) -> Content | None:
    """None for any other word, such as a species."""
    return _CONTENTS.get(label.strip().casefold())
