"""Names of individuals, species and viewpoints, each with one spelling."""

import unicodedata
from collections.abc import Mapping

from edge_reid.core.errors import InputError

MAX_NAME_LENGTH = 200


def clean_name(text: str) -> str:
    """The one spelling of a name, however its accents and spaces were typed."""
    if not isinstance(text, str):
        raise InputError(f"a name must be text, not {type(text).__name__}")
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"a name must have 1 to {MAX_NAME_LENGTH} characters, and this one has {len(name)}")
    return name


def individual_name(text: str) -> str:
    if (name := clean_name(text)).casefold() == "unknown":
        raise InputError(f"'{name}' marks unlabelled photos, and is not a name for an individual")
    return name


def clean_tag(text: str | None) -> str | None:
    """A species or a viewpoint. Case does not matter, and `unknown` states nothing."""
    tag = identity_from(text or "")
    return tag.lower() if tag and tag.lower() not in ("na", "nan") else None


def identity_from(label: str) -> str | None:
    """The individual that a folder or manifest label names. `unknown` marks unlabelled photos."""
    return None if label.strip().casefold() in ("", "unknown") else clean_name(label)


def clean_fields(fields: Mapping[str, str]) -> dict[str, str]:
    """The user's own fields, such as an ear tag. Values stay as they were typed."""
    if not isinstance(fields, Mapping) or not all(isinstance(value, str) for value in fields.values()):
        raise InputError("fields must map names to text, as in {'ear_tag': '0412'}")
    return {clean_name(name): value for name, value in fields.items()}
