"""Keeping one animal from getting two names through a slip of the keyboard."""

import unicodedata

from edge_reid.core.errors import RefusedError
from edge_reid.core.names import clean_name, individual_name
from edge_reid.gallery.catalogue import Gallery
from edge_reid.store import catalogue
from edge_reid.store.records import Individual

_SEPARATORS = " -_.'\N{RIGHT SINGLE QUOTATION MARK}\N{EN DASH}"


class SimilarNameError(RefusedError):
    """A new name differs from a known one only by case, accents, spaces or hyphens."""

    def __init__(self, name: str, known: list[str]) -> None:
        super().__init__(f"'{name}' is new, but the gallery has {' and '.join(map(repr, known))}: did you mean that?")
        self.name, self.known = name, known


def plain(name: str) -> str:
    """What `T-17`, `t17` and `T 17` have in common."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    return "".join(each for each in letters if each not in _SEPARATORS and not unicodedata.combining(each))


def checked(gallery: Gallery, name: str, known: bool | None) -> str:
    """The name to use. `known` is True if it was chosen from the gallery's, and False if it is meant to be new."""
    name = individual_name(name)
    if known and name not in gallery:
        raise RefusedError(f"'{name}' is no longer in the gallery: it was renamed, merged or removed")
    if known is None:
        refuse_if_similar(gallery, name)
    return name


def refuse_if_similar(gallery: Gallery, name: str, but_for: str | None = None) -> None:
    if name in gallery:
        return
    wanted, excepted = plain(clean_name(name)), but_for and clean_name(but_for)
    if similar := [each for each in catalogue.names(gallery.db) if plain(each) == wanted and each != excepted]:
        raise SimilarNameError(name, similar)


def search(individuals: list[Individual], text: str) -> list[Individual]:
    """Those whose name contains the text: first the one that is it, and then those that start with it."""
    wanted = plain(text)
    found = [each for each in individuals if wanted in plain(each.name)]
    return sorted(found, key=lambda each: (plain(each.name) != wanted, not plain(each.name).startswith(wanted)))
