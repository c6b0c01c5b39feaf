"""What `detect` and `match` share: their options, and the checks and locks around a run."""

import os
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from dotboost.batch import drawings
from dotboost.batch.job import Job
from dotboost.batch.journal import Journal
from dotboost.batch.names import flat_stems, source_stem
from dotboost.batch.records import fields_of
from dotboost.batch.sources import NamedSource, expand, source_name
from dotboost.cli import options
from dotboost.cli.outputs import FORMATS, Output, files_within
from dotboost.cli.search import Search
from dotboost.detector.model import Detector
from dotboost.errors import DotboostError
from dotboost.io.files import check_not_input, locked, make_folder, remove_drafts
from dotboost.matcher.model import Matcher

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
# A longer number is a file that is missing, and no camera.
_CAMERA_DIGITS = 3


def named_sources(arguments: Iterable[str]) -> dict[NamedSource, str]:
    """Each file, stream and camera that the arguments name, once, with the first that does."""
    found: dict[Any, str] = {}
    for text in arguments:
        is_camera = text.isdecimal() and len(text) <= _CAMERA_DIGITS and not os.path.exists(text)
        for source in expand(int(text) if is_camera else text):
            found.setdefault(source, text)
    if len(set(map(source_name, found))) < len(found):
        raise DotboostError("two sources differ only in a password or token: give each its own run")
    return found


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
    differences: bool = False,
    **search_options: Any,
) -> None:
    """Search the sources and write the results. `model_files` are inputs too, and stay whole."""
    job = Job(model, search_options, drawings.draw_found if draw else None, differences)
    fields = fields_of(job.check())
    if search_options.get("calibration"):
        fields += ["world_center", "world_angle"]
    journal = output and Path(f"{os.path.abspath(output)}.partial")
    found, resuming = named_sources(sources), bool(journal and os.path.exists(journal))
    if draw and resuming:
        found = _without_drawings(found, draw)
    target = Output(output, format, model.class_names, fields, found, ids)
    inputs = [path for path in [*found, *model_files, ids] if isinstance(path, Path)]
    if draw:
        _check_draw_folder(draw, inputs)
    check_not_input(filter(None, [journal]), inputs)
    target.prepare(inputs, overwrite, resuming)

    search = Search(job, list(found), scheduler, draw)
    with ExitStack() as locks:
        if output:
            locks.enter_context(locked(output))
            # Another run may have finished since the first look.
            target.prepare([], overwrite, resuming)
        if draw:
            make_folder(draw, empty=not (overwrite or resuming))
            locks.enter_context(locked(draw, inside=True))
            remove_drafts(draw)
        if journal:
            _run_with_journal(search, journal, target)
        else:
            target.write(search.records(quiet=sys.stdout.isatty()))
    if search.failed:
        sys.exit(1)


def _without_drawings(found: dict[NamedSource, str], draw: Path) -> dict[NamedSource, str]:
    """The sources but for what the run that is being resumed drew among them."""
    within = files_within(draw, found)
    stems = set(flat_stems(source for source in found if source not in within).values())
    own = {f for f in within if f.suffix in drawings.SUFFIXES and source_stem(f.stem) in stems}
    return {source: text for source, text in found.items() if source not in own}


def _check_draw_folder(draw: Path, inputs: list[Path]) -> None:
    if files_within(draw, inputs):
        raise DotboostError(f"will not draw into {draw}: it holds the inputs")
    if os.path.isdir(draw):
        check_not_input(draw.iterdir(), inputs)


def _run_with_journal(search: Search, path: Path, target: Output) -> None:
    try:
        with path.open("a+b") as file:
            journal = Journal(file, path, search.identity())
            search.fill(journal)
            target.write(journal.records(map(source_name, search.sources)))
    except OSError as error:
        raise DotboostError(f"cannot write {path}: {error.strerror}") from error
    path.unlink()
