"""One run of `detect` or `match`: from results to records, drawings, errors and the journal."""

import hashlib
import pickle
import warnings
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import click

from dotboost.batch.drawings import Drawings
from dotboost.batch.job import Job, Result
from dotboost.batch.journal import Journal, stamp_of
from dotboost.batch.names import flat_stems
from dotboost.batch.records import Record, as_record
from dotboost.batch.sources import NamedSource, is_video, source_name
from dotboost.batch.streaming import run_job
from dotboost.cli.bars import progress_bars
from dotboost.cli.messages import show_error
from dotboost.errors import DotboostWarning, listed
from dotboost.progress import counted


class Search:
    """A job on a command's sources.

    Attributes:
        failed: Whether some source could not be read whole.
    """

    def __init__(
        self, job: Job, sources: list[NamedSource], scheduler: str | None, draw: Path | None
    ) -> None:
        self.sources, self.failed = sources, False
        self._job, self._scheduler, self._draw = job, scheduler, draw
        self._stems = flat_stems(sources) if draw else {}
        # The source of the latest frame, if that was live.
        self._live: NamedSource | None = None

    def identity(self) -> str:
        """A hash of what a journal's records depend on."""
        settings = {
            name: pickle.dumps(value) if hasattr(value, "save") else value
            for name, value in {"model": self._job.model, **self._job.options}.items()
        }
        run = [self._job.differences, sorted(settings.items()), self._draw]
        return hashlib.sha256(ascii(run).encode()).hexdigest()

    def records(self, quiet: bool) -> Iterator[Record]:
        """Every record, as it is found."""
        with self._ended_by_ctrl_c():
            for source, results in self._by_source(self.sources, quiet):
                yield from (as_record(r) for r in self._handled(source, results) if not r.error)

    def fill(self, journal: Journal) -> None:
        """Add the records of the sources that the journal lacks, or that have changed since."""
        left = []
        for source in self.sources:
            state = journal.state(name := source_name(source), source)
            if state is None:
                journal.forget(name)
                left.append(source)
            elif state == "cut short":
                self._report(f"only a part of {name} could be read")
        if done := len(self.sources) - len(left):
            click.echo(f"Resuming after {done} files.", err=True)
        # Taken before any is read, so that a file which changes meanwhile is not trusted later.
        stamps = {source: stamp_of(source) for source in left}
        with self._ended_by_ctrl_c():
            for source, results in self._by_source(left, quiet=False):
                self._log(journal, source, stamps[source], results)

    def _log(
        self, journal: Journal, source: NamedSource, stamp: str | None, results: Iterable[Result]
    ) -> None:
        name, frames, errors = source_name(source), 0, 0
        if earlier := journal.live_frames[name]:
            results = (replace(r, frame=earlier + (r.frame or 0)) for r in results)
        with closing(self._handled(source, results)) as handled:
            for result in handled:
                if result.error:
                    errors += 1
                    continue
                journal.add(as_record(result))
                frames += 1
                if result.live:
                    journal.commit(name, "live")
        # A file that gave nothing is tried again on resuming, and so reported again.
        if frames:
            journal.commit(name, "cut short" if errors else "whole", stamp)

    def _by_source(
        self, sources: list[NamedSource], quiet: bool
    ) -> Iterator[tuple[NamedSource, Iterator[Result]]]:
        """Each source with its results, of which it has at least one."""
        groups = groupby(run_job(self._job, sources, self._scheduler), lambda r: r.source)
        with progress_bars(len(sources) > 1 and not quiet) as progress:
            paired = zip(sources, (group for _, group in groups), strict=True)
            yield from counted(paired, len(sources), "Searching", progress)

    def _handled(
        self, source: NamedSource, results: Iterable[Result]
    ) -> Generator[Result, None, None]:
        """The results, each after it has been drawn or reported."""
        drawings = self._draw and Drawings(self._draw, self._stems[source], is_video(source))
        try:
            for result in results:
                self._live = source if result.live else None
                if result.error:
                    self._report(result.error)
                if drawings:
                    drawings.add(result)
                yield result
        finally:
            if drawings:
                drawings.close()

    @contextmanager
    def _ended_by_ctrl_c(self) -> Iterator[None]:
        """A live source has no other end, so there Ctrl-C finishes the run and is no failure."""
        try:
            yield
        except KeyboardInterrupt:
            if self._live is None:
                raise
            if later := self.sources[self.sources.index(self._live) + 1 :]:
                message = f"stopped before {listed(map(source_name, later))}"
                warnings.warn(message, DotboostWarning, stacklevel=2)

    def _report(self, error: object) -> None:
        show_error(error)
        self.failed = True
