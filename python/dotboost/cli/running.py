"""What `detect` and `match` share: their sources, their outputs, and the run between them."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from dotboost.batch.journal import Journal
from dotboost.batch.pictures import Drawings, output_stems
from dotboost.batch.records import Record, as_record
from dotboost.batch.sources import expand, source_name
from dotboost.batch.streaming import Job, Result, stream
from dotboost.cli import options
from dotboost.cli.bars import progress_bars
from dotboost.cli.outputs import FORMATS, Output, files_within
from dotboost.detector.model import Detector
from dotboost.errors import DotboostError
from dotboost.io.files import make_folder
from dotboost.matcher.model import Matcher
from dotboost.model import model_file
from dotboost.progress import counted

run_options = options.together(
    click.argument("sources", nargs=-1, required=True),
    click.option("--threshold", type=float, help="The least confidence.  [default: the model's]"),
    click.option(
        "--region", type=(float,) * 4, metavar="X0 Y0 X1 Y1", help="Search only this box."
    ),
    click.option(
        "-o",
        "--output",
        type=options.PATH,
        help="Write here, and resume if the run was killed. For yolo, a folder.",
    ),
    click.option(
        "--format",
        type=click.Choice(FORMATS),
        help="[default: csv for .csv, coco for .json, or else jsonl]",
    ),
    click.option(
        "--ids",
        type=options.PATH,
        help="For coco: number images and classes as this COCO file does.",
    ),
    click.option(
        "--draw", type=options.PATH, help="A folder for drawn copies of the images and videos."
    ),
    click.option(
        "--overwrite", is_flag=True, help="Replace earlier output. Inputs are never replaced."
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
    options.value_range,
    options.threads,
)


@dataclass
class _Run:
    model: Detector | Matcher
    search: dict[str, Any]
    scheduler: str | None
    draw: Path | None
    # Every source, with the stem of its output files.
    stems: dict[Path | int, str]
    failed: bool = False

    def records(self, journal: Journal | None, quiet: bool) -> Iterator[Record]:
        """The records of the sources that the journal lacks."""
        left = [s for s in self.stems if not journal or source_name(s) not in journal.done]
        results = stream(self.model, left, self.scheduler, bool(self.draw), **self.search)
        with progress_bars(len(left) > 1 and not quiet) as progress:
            groups = groupby(results, lambda result: result.source)
            for source, group in counted(groups, len(left), "Searching", progress):
                yield from self._of_source(source, group, journal)

    def _of_source(
        self, source: Path | int, results: Iterable[Result], journal: Journal | None
    ) -> Iterator[Record]:
        name, errors, frames = source_name(source), 0, 0
        earlier = journal.kept[name] if journal else 0
        with closing(Drawings(self.draw or Path(), self.stems[source], source)) as drawings:
            for result in results:
                if result.found is None:
                    self.report(result.error)
                    errors += 1
                    continue
                if result.image is not None:
                    drawings.add(result.frame, result.found.draw(result.image))
                yield as_record(replace(result, frame=earlier + frames) if earlier else result)
                frames += 1
                # A camera's frames cannot be read again.
                if journal and isinstance(source, int):
                    journal.keep(name)
        # A file that gave nothing is tried again on resuming, and so reported again.
        if journal and frames:
            journal.finish(name, whole=not errors)

    def report(self, error: object) -> None:
        click.echo(f"Error: {error}", err=True)
        self.failed = True

    def identity(self) -> str:
        """What a journal's records depend on."""
        models = [self.model, *filter(None, [self.search.get("prior")])]
        settings = {name: value for name, value in self.search.items() if name != "prior"}
        sums = [model_file.checksum(model.to_contents()) for model in models]
        return hashlib.sha256(repr([sums, settings, self.draw]).encode()).hexdigest()


def named_sources(sources: Iterable[str]) -> list[Path | int]:
    """Each file and camera that the arguments name, once."""
    given = [
        int(s) if s.isdecimal() and len(s) < 4 and not os.path.exists(s) else s for s in sources
    ]
    found: Any = dict.fromkeys(expand(given))
    return list(found)


def run(
    model: Detector | Matcher,
    model_files: Iterable[Path],
    sources: tuple[str, ...],
    output: Path | None,
    format: str | None,
    ids: Path | None,
    draw: Path | None,
    overwrite: bool,
    scheduler: str | None,
    **search: Any,
) -> None:
    Job(model, False, search).check()
    journal = output and Path(f"{os.path.abspath(output)}.partial")
    found, resuming = named_sources(sources), bool(journal and journal.exists())
    if draw and resuming:
        # The run began by making sure that no input was there, so these are its own drawings.
        drawn = files_within(draw, found)
        found = [source for source in found if source not in drawn]
    job = _Run(model, search, scheduler, draw, output_stems(found))
    names = {source_name(source): stem for source, stem in job.stems.items()}
    target = Output(output, format, model, ids, names)
    inputs = [path for path in [*found, *model_files, ids] if isinstance(path, Path)]
    if draw and files_within(draw, inputs):
        raise DotboostError(f"will not draw into {draw}: it holds the inputs")
    target.prepare(inputs, overwrite, resuming)
    if draw:
        make_folder(draw, empty=not (overwrite or resuming))

    if journal:
        _run_with_journal(job, journal, target)
    else:
        target.write(job.records(None, quiet=sys.stdout.isatty()))
    if job.failed:
        sys.exit(1)


def _run_with_journal(job: _Run, path: Path, target: Output) -> None:
    with ExitStack() as stack:
        try:
            journal = Journal(stack.enter_context(path.open("a+b")), path, job.identity())
            if journal.done:
                click.echo(f"Resuming after {len(journal.done)} files.", err=True)
            for name in journal.cut_short:
                job.report(f"only a part of {name} could be read")
            for record in job.records(journal, quiet=False):
                journal.add(record)
        except OSError as error:
            raise DotboostError(f"cannot write {path}: {error.strerror}") from error
        except KeyboardInterrupt:
            # A camera has no other end.
            if not any(isinstance(source, int) for source in job.stems):
                raise
        target.write(journal.records())
    path.unlink()
