"""Progress bars on standard error."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def track(
    items: Iterable[T],
    label: str,
    total: int,
    *,
    show: bool = True,
    done: int = 0,
    size: Callable[[T], int] | None = None,
) -> Iterator[T]:
    """`size` says how much of `total` an item is, where that is not 1."""
    if not show:
        yield from items
        return
    # Imported here so that a program that shows no progress does not pay for it on waking.
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(label, total=total, completed=done)
        for item in items:
            yield item
            bar.advance(task, size(item) if size else 1)
