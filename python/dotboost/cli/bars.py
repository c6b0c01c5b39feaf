"""Progress bars, on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from dotboost.progress import Progress


@contextmanager
def progress_bars(wanted: bool = True) -> Iterator[Progress | None]:
    """A callback that draws one bar per step; or None, if no one is watching."""
    if not wanted or not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    columns = ("{task.description}", progress.BarColumn(), progress.TimeElapsedColumn())
    screen = console.Console(stderr=True)
    with progress.Progress(*columns, console=screen, transient=True, redirect_stdout=False) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def report(step: str, done: float) -> None:
            if step not in tasks:
                tasks[step] = bars.add_task(step, total=1)
            bars.update(tasks[step], completed=done)

        yield report
