"""`dotboost detect`."""

import json
import sys
from pathlib import Path
from typing import Any

import click
import numpy as np

from dotboost.cli import options
from dotboost.cli.bars import progress_bars
from dotboost.data.images import ValueRange, as_pixels, image_files, write_image
from dotboost.detections import Detections
from dotboost.errors import DotboostError
from dotboost.loading import load
from dotboost.progress import counted
from dotboost.threads import parallel_map


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("images", type=options.PATH, nargs=-1, required=True)
@click.option("--threshold", type=float, help="The least confidence.  [default: the model's]")
@click.option("--min-size", type=float, help="The smallest object, in pixels. Larger is faster.")
@click.option("--max-size", type=float, help="The largest object, in pixels.")
@click.option("--region", type=(float,) * 4, metavar="X0 Y0 X1 Y1", help="Search only this box.")
@click.option("--draw", type=options.PATH, help="A folder for the images with their boxes drawn.")
@options.value_range
@options.threads
def detect(
    model: Path,
    images: tuple[Path, ...],
    draw: Path | None,
    value_range: ValueRange | None,
    **search: Any,
) -> None:
    """Find objects in IMAGES, which are files or folders. Prints one line of JSON per image.

    An image that cannot be read is reported and passed over, and the exit status is then 1.
    """
    detector = load(model)
    # A wrong option fails here, once, and not on every image.
    detector.detect(
        np.zeros((1, 1), np.uint8), **{**search, "region": None}, value_range=value_range
    )
    files = _files(images)
    drawings = _drawing_files(files, draw) if draw else {}

    def run(file: Path) -> Detections | DotboostError:
        try:
            pixels = as_pixels(file, value_range or detector.value_range)
        except DotboostError as error:
            return error
        try:
            found = detector.detect(pixels, **search)
        except DotboostError as error:
            return DotboostError(f"{file}: {error}")
        if draw:
            write_image(drawings[file], found.draw(pixels))
        return found

    failed = False
    with progress_bars(len(files) > 1 and not sys.stdout.isatty()) as progress:
        results = counted(parallel_map(run, files), len(files), "Detecting", progress)
        for file, result in zip(files, results, strict=True):
            if isinstance(result, DotboostError):
                click.echo(f"Error: {result}", err=True)
                failed = True
            else:
                click.echo(json.dumps({"image": str(file), "detections": _records(result)}))
    if failed:
        sys.exit(1)


def _files(paths: tuple[Path, ...]) -> list[Path]:
    files = []
    for path in paths:
        found = image_files(path) if path.is_dir() else [path]
        if not found:
            raise DotboostError(f"there are no images in {path}")
        files += found
    return files


def _drawing_files(files: list[Path], folder: Path) -> dict[Path, Path]:
    """A JPEG file for each image. No two are the same, and none replaces a file that is there."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        taken = {path.name.casefold() for path in folder.iterdir()}
    except OSError as error:
        raise DotboostError(f"cannot draw into {folder}: {error.strerror}") from error
    drawings = {}
    copies: dict[str, int] = {}
    for file in files:
        name = f"{file.stem}.jpg"
        while name.casefold() in taken:
            copies[file.stem] = copies.get(file.stem, 1) + 1
            name = f"{file.stem}-{copies[file.stem]}.jpg"
        taken.add(name.casefold())
        drawings[file] = folder / name
    return drawings


def _records(found: Detections) -> list[dict[str, Any]]:
    rows = zip(found.names, found.confidence.tolist(), found.xyxy.tolist(), strict=True)
    return [
        {"class": name, "confidence": round(chance, 4), "xyxy": [round(side, 2) for side in box]}
        for name, chance, box in rows
    ]
