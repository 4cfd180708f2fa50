"""Writing measured tables into the docs."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def as_markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in [header, ["---"] * len(header), *rows])


def write_table(page: str, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Replace what stands between a page's `<!-- name -->` and the next `<!-- end -->`."""
    table = as_markdown(header, rows)
    text = (DOCS / page).read_text("utf-8")
    pattern = re.compile(f"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    if not pattern.search(text):
        raise ValueError(f"{page} has no place for the table '{name}'")
    (DOCS / page).write_text(pattern.sub(lambda _: table, text, count=1), "utf-8")
