"""The callback through which long jobs say how far they are. The library itself prints nothing."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias, TypeVar

# Called with the name of the step in hand, and the share of that step that is done.
Progress: TypeAlias = Callable[[str, float], None]
Item = TypeVar("Item")


def counted(
    items: Iterable[Item], total: int, step: str, progress: Progress | None
) -> Iterator[Item]:
    """The items, with a report after each."""
    if progress:
        progress(step, 0.0)
    for done, item in enumerate(items, 1):
        yield item
        if progress:
            progress(step, done / total)
