"""Progress bars, on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from dotboost.cli.terminal import escaped, escaping, unescaped
from dotboost.progress import Progress


@contextmanager
def progress_bars(wanted: bool = True) -> Iterator[Progress | None]:
    """A callback that draws one bar per step; or None, if no one is watching."""
    if not wanted or not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    label = progress.TextColumn("{task.description}", markup=False)
    columns = (label, progress.BarColumn(), progress.TimeElapsedColumn())
    screen = console.Console(file=unescaped(sys.stderr))
    bars = progress.Progress(*columns, console=screen, transient=True, redirect_stdout=False)
    # While bars are shown, rich stands in for standard error, which must then be escaped anew.
    with bars, escaping():
        tasks: dict[str, progress.TaskID] = {}

        def report(step: str, done: float) -> None:
            if step not in tasks:
                tasks[step] = bars.add_task(escaped(step), total=1)
            bars.update(tasks[step], completed=done)

        yield report
