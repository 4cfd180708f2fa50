"""Users' text on a terminal."""

import re


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey, and bytes of a name that is not UTF-8."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], text)
