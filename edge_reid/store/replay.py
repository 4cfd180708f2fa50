"""What a list of edits amounts to. The same edits give the same result, however they reached a device."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from edge_reid.store.edits import Edit


def _end(links: dict[str, str], start: str) -> str:
    while start in links:
        start = links[start]
    return start


def aliases(joins: Sequence[Edit], enrolments: Iterable[Edit]) -> dict[str, tuple[str, str]]:
    """For each id that has been joined to another: the id that stands for its twins, and its individual now.

    Twins are the ids that several devices gave to one name. Neither outranks the other, as it does in a merge.
    """
    pairs = [(edit.subject, edit.value) for edit in joins if edit.kind == "same"]
    first_to_enrol: dict[tuple[str, str], dict[str, Any]] = {}
    for edit in enrolments:
        # Two devices that each enrol one photo under one name, unaware of the other, mean one animal.
        if name := edit.value["first_name"]:
            first = first_to_enrol.setdefault((edit.subject, name), edit.value)
            if first["id"] != edit.value["id"]:
                pairs.append((first["individual"], edit.value["individual"]))
    twins: dict[str, str] = {}
    for one, other in pairs:
        kept, joined = sorted((_end(twins, one), _end(twins, other)))
        if kept != joined:
            twins[joined] = kept
    links = dict(twins)
    for edit in joins:
        joined, kept = _end(links, edit.subject), _end(links, edit.value)
        if kept != joined:
            links[joined] = kept
    return {joined: (_end(twins, joined), _end(links, joined)) for joined in links}


@dataclass
class IndividualState:
    name: str | None = None
    species: list[str] = field(default_factory=list)
    """More than one is a conflict."""
    fields: dict[str, str] = field(default_factory=dict)
    removed: bool = False


def individual(edits: Sequence[Edit], own_ids: Collection[str]) -> IndividualState:
    """`edits` include those of ids that were merged into it, which count for less than those of `own_ids`."""
    state = IndividualState()
    species: dict[str, str | None] = {}
    # A correction outranks what an individual was created with, even where another device created it later.
    for edit in sorted(edits, key=lambda edit: (edit.subject in own_ids, edit.kind != "create")):
        if edit.kind == "create":
            state.name, species[edit.subject] = edit.value["name"], edit.value["species"]
        elif edit.kind == "rename":
            state.name = edit.value
        elif edit.kind == "species":
            species[edit.subject] = edit.value
        elif edit.kind == "fields":
            state.fields |= edit.value
        elif edit.kind == "remove" and edit.subject in own_ids:
            state.removed = True
    state.species = sorted({each for each in species.values() if each})
    return state


def enrolments(edits: Iterable[Edit], current: Callable[[str], str]) -> list[dict[str, Any]]:
    """The enrolments of one photo that still stand, the earliest first, with every later correction applied.

    `current` tells where an individual is now. There are several only where several devices enrolled the photo.
    """
    standing: dict[str, dict[str, Any]] = {}
    ended: set[str] = set()
    moved: dict[str, str] = {}
    for edit in edits:
        if edit.kind == "enrol" and edit.value["id"] not in ended:
            owner = current(edit.value["individual"])
            # A device that had not heard of a move does not undo it by enrolling the photo where it was.
            standing[edit.value["id"]] = edit.value | {"individual": moved.get(owner, owner)}
        for enrolment in list(standing.values()):
            follows_verdict = edit.kind == "ruled" and enrolment["by_verdict"]
            if edit.kind == "remove" or (follows_verdict and edit.value is None):
                ended.add(standing.pop(enrolment["id"])["id"])
            elif edit.kind == "move":
                moved = dict.fromkeys([*moved, enrolment["individual"]], current(edit.value))
                enrolment["individual"] = current(edit.value)
            elif follows_verdict:
                enrolment["individual"] = current(edit.value)
            elif edit.kind == "viewpoint":
                enrolment["viewpoint"] = edit.value
            elif edit.kind == "fields":
                enrolment["fields"] = enrolment["fields"] | edit.value
        if not standing:
            moved = {}
    return list(standing.values())
