"""What `detect` and `match` share: their sources, their outputs, and the run between them."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from dotboost import model_file
from dotboost.batch import records
from dotboost.batch.journal import Journal
from dotboost.batch.pictures import Drawings, frame_stem, output_stems
from dotboost.batch.records import Record
from dotboost.batch.sources import expand, source_name
from dotboost.batch.streaming import stream
from dotboost.cli import options
from dotboost.cli.bars import progress_bars
from dotboost.detector.model import Detector
from dotboost.errors import DotboostError
from dotboost.files import make_folder, write_file
from dotboost.matcher.model import Matcher
from dotboost.progress import counted

_FORMATS = ("jsonl", "csv", "counts", "coco", "yolo")
_BY_SUFFIX = {".csv": "csv", ".json": "coco"}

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
        type=click.Choice(_FORMATS),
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
        """The records of the sources that the journal lacks, each marked there once whole."""
        left = [source for source in self.stems if not journal or str(source) not in journal.done]
        results = stream(self.model, left, self.scheduler, bool(self.draw), **self.search)
        with progress_bars(len(left) > 1 and not quiet) as progress:
            for source, group in counted(
                groupby(results, lambda result: result.source), len(left), "Searching", progress
            ):
                errors = frames = 0
                with closing(Drawings(self.draw or Path(), self.stems[source], source)) as drawings:
                    for result in group:
                        if result.found is None:
                            click.echo(f"Error: {result.error}", err=True)
                            self.failed, errors = True, errors + 1
                            continue
                        if result.image is not None:
                            drawings.add(result.frame, result.found.draw(result.image))
                        frames += 1
                        yield records.as_record(result)
                # A file that gave nothing is tried again on resuming, and so reported again.
                if journal and frames:
                    journal.finish(str(source), whole=not errors)


def named_sources(sources: Iterable[str]) -> dict[Path | int, str]:
    """Each file and camera that the arguments name, once, with the stem of its output files."""
    given = [
        int(s) if s.isdecimal() and len(s) < 4 and not os.path.exists(s) else s for s in sources
    ]
    found: Any = dict.fromkeys(expand(given))
    return output_stems(found)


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
    format = format or _BY_SUFFIX.get(output.suffix.lower() if output else "", "jsonl")
    job = _Run(model, search, scheduler, draw, named_sources(sources))
    stream(model, [], **search)
    text = None if format == "yolo" else _writer(format, model, ids)
    partial_path = output and Path(f"{os.path.abspath(output)}.partial")
    resuming = bool(partial_path and partial_path.exists())
    _check_outputs(
        job, [*model_files, *filter(None, [ids])], output, text is None, overwrite or resuming
    )

    if output and partial_path:
        _run_with_journal(job, partial_path, output, text)
    elif text:
        for line in text(job.records(None, quiet=sys.stdout.isatty())):
            click.echo(line, nl=False)
    if job.failed:
        sys.exit(1)


def _writer(
    format: str, model: Detector | Matcher, ids: Path | None
) -> Callable[[Iterable[Record]], Iterator[str]]:
    if format == "coco":
        image_id, categories = records.coco_ids(ids, model.class_names)
        return partial(records.coco_results, image_id=image_id, categories=categories)
    if format == "csv":
        return partial(records.box_table, with_pose=isinstance(model, Matcher))
    return (
        partial(records.count_table, class_names=model.class_names)
        if format == "counts"
        else records.json_lines
    )


def _check_outputs(
    job: _Run, other_inputs: list[Path], output: Path | None, is_folder: bool, may_exist: bool
) -> None:
    """Refuse, before any work, to write where something could be lost."""
    if is_folder and not output:
        raise DotboostError("--format yolo needs a folder: pass --output")
    if not output and not job.draw:
        return
    inputs = [source for source in [*job.stems, *other_inputs] if isinstance(source, Path)]
    if job.draw and any(
        os.path.realpath(folder) == os.path.realpath(job.draw)
        for folder in {p.parent for p in inputs}
    ):
        raise DotboostError(f"will not draw into {job.draw}: it holds the inputs")
    if output and not is_folder:
        options.check_output(output, may_exist, inputs)
    for folder in filter(None, [job.draw, output if is_folder else None]):
        make_folder(folder, empty=not may_exist)


def _run_with_journal(
    job: _Run, path: Path, output: Path, text: Callable[[Iterable[Record]], Iterator[str]] | None
) -> None:
    models = [job.model, *filter(None, [job.search.get("prior")])]
    settings = {name: value for name, value in job.search.items() if name != "prior"}
    identity = [[model_file.checksum(model.to_contents()) for model in models], settings, job.draw]
    with ExitStack() as stack:
        try:
            journal = Journal(
                stack.enter_context(path.open("a+b")),
                path,
                hashlib.sha256(repr(identity).encode()).hexdigest(),
            )
            if journal.done:
                click.echo(f"Resuming after {len(journal.done)} files.", err=True)
            for name in journal.cut_short:
                click.echo(f"Error: only a part of {name} could be read", err=True)
                job.failed = True
            for record in job.records(journal, quiet=False):
                journal.add(record)
        except OSError as error:
            raise DotboostError(f"cannot write {path}: {error.strerror}") from error
        except KeyboardInterrupt:
            # A camera has no other end.
            if not any(isinstance(source, int) for source in job.stems):
                raise
        stems = {source_name(source): stem for source, stem in job.stems.items()}
        wanted = (record for record in journal.records() if record["image"] in stems)
        if text:
            write_file(output, (line.encode(errors="surrogateescape") for line in text(wanted)))
        else:
            for record in wanted:
                name = frame_stem(stems[record["image"]], record.get("frame"))
                write_file(
                    output / f"{name}.txt", records.yolo_labels(record).encode(), durable=False
                )
            write_file(
                output / "classes.txt",
                "".join(f"{name}\n" for name in job.model.class_names).encode(),
            )
    path.unlink()
