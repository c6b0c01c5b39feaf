"""Where the records of `detect` and `match` go, and in what format."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import click

from dotboost.batch import records
from dotboost.batch.pictures import frame_stem
from dotboost.batch.records import Record
from dotboost.cli import options
from dotboost.detector.model import Detector
from dotboost.errors import DotboostError
from dotboost.io.files import make_folder, write_file
from dotboost.matcher.model import Matcher

FORMATS = ("jsonl", "csv", "counts", "coco", "yolo")
_BY_SUFFIX = {".csv": "csv", ".json": "coco"}


class Output:
    """A file, a folder of label files, or with no path standard output."""

    def __init__(
        self,
        path: Path | None,
        format: str | None,
        model: Detector | Matcher,
        ids: Path | None,
        stems: dict[str, str],
    ) -> None:
        """`stems` holds each source's name, and the stem of its output files."""
        self.path, self._class_names, self._stems = path, model.class_names, stems
        format = format or _BY_SUFFIX.get(path.suffix.lower() if path else "", "jsonl")
        self._lines: Callable[[Iterable[Record]], Iterator[str]] | None = None
        if format == "jsonl":
            self._lines = records.json_lines
        elif format == "csv":
            self._lines = partial(records.box_table, with_pose=isinstance(model, Matcher))
        elif format == "counts":
            self._lines = partial(records.count_table, class_names=model.class_names)
        elif format == "coco":
            image_id, categories = records.coco_ids(ids, model.class_names, stems)
            self._lines = partial(records.coco_results, image_id=image_id, categories=categories)
        elif not path:
            raise DotboostError("--format yolo needs a folder: pass --output")

    def prepare(self, inputs: list[Path], overwrite: bool, resuming: bool) -> None:
        """Refuse, before any work, to write where something could be lost."""
        if self.path and self._lines:
            options.check_output(self.path, overwrite, inputs)
        elif self.path:
            make_folder(self.path, empty=not (overwrite or resuming))

    def write(self, found: Iterable[Record]) -> None:
        wanted = (record for record in found if record["image"] in self._stems)
        if self._lines:
            content = (line.encode(errors="surrogateescape") for line in self._lines(wanted))
            if self.path:
                write_file(self.path, content)
            else:
                for line in content:
                    click.echo(line, nl=False)
        elif self.path:
            for record in wanted:
                name = frame_stem(self._stems[record["image"]], record.get("frame"))
                labels = records.yolo_labels(record).encode()
                write_file(self.path / f"{name}.txt", labels, durable=False)
            names = "".join(f"{name}\n" for name in self._class_names)
            write_file(self.path / "classes.txt", names.encode(errors="surrogateescape"))


def files_within(folder: Path, sources: Iterable[Path | int]) -> set[Path]:
    """Those of the sources that are files directly in a folder."""
    files, real = (
        [source for source in sources if isinstance(source, Path)],
        os.path.realpath(folder),
    )
    same = {parent for parent in {f.parent for f in files} if os.path.realpath(parent) == real}
    return {file for file in files if file.parent in same}
