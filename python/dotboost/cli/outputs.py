"""Where the records of `detect` and `match` go, and in what format."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from dotboost.batch import coco, tables, yolo
from dotboost.batch.names import flat_stems, nested_stems
from dotboost.batch.records import Record, json_lines
from dotboost.batch.sources import NamedSource, is_video, source_name
from dotboost.cli import options
from dotboost.cli.terminal import write_data
from dotboost.errors import DotboostError
from dotboost.io.files import check_not_input, make_folder, walk, write_file

FORMATS = ("jsonl", "csv", "counts", "coco", "yolo")
_BY_SUFFIX = {".csv": "csv", ".json": "coco"}


class Output:
    """A file, a folder of label files, or with no path standard output."""

    def __init__(
        self,
        path: Path | None,
        format: str | None,
        class_names: Sequence[str],
        fields: Sequence[str],
        sources: dict[NamedSource, str],
        ids: Path | None,
    ) -> None:
        """
        Args:
            fields: The arrays that each result has.
            sources: Each source, with the argument that it comes from.
            ids: A COCO file to take ids from.
        """
        self.path = path
        format = format or _BY_SUFFIX.get(path.suffix.lower() if path else "", "jsonl")
        if ids and format != "coco":
            raise DotboostError("--ids is for --format coco")
        self.is_folder = format == "yolo"
        if "verdict" in fields and format not in ("jsonl", "csv"):
            raise DotboostError(f"{format} cannot hold --differences: use --format jsonl or csv")
        self.write: Callable[[Iterable[Record]], None]
        if format != "yolo":
            self.write = partial(self._write, _lines(format, class_names, fields, sources, ids))
        elif path:
            given = {text for source, text in sources.items() if isinstance(source, Path)}
            self.write = partial(
                yolo.write_labels,
                path,
                stems=_by_name(nested_stems(sources, given)),
                class_names=class_names,
                # Only an oriented detector has corners and no centre.
                oriented="corners" in fields and "center" not in fields,
            )
        else:
            raise DotboostError("--format yolo needs a folder: pass --output")

    def prepare(self, inputs: list[Path], overwrite: bool, resuming: bool) -> None:
        """Refuse, before any work, to write where something could be lost."""
        if self.path and self.is_folder:
            check_not_input((file for file in walk(self.path) if file.suffix == ".txt"), inputs)
            make_folder(self.path, empty=not (overwrite or resuming))
        elif self.path:
            options.check_output(self.path, overwrite, inputs)

    def _write(
        self, lines: Callable[[Iterable[Record]], Iterator[str]], records: Iterable[Record]
    ) -> None:
        if self.path:
            write_file(self.path, (s.encode(errors="surrogateescape") for s in lines(records)))
        else:
            write_data(lines(records))


def _lines(
    format: str,
    class_names: Sequence[str],
    fields: Sequence[str],
    sources: Iterable[NamedSource],
    ids: Path | None,
) -> Callable[[Iterable[Record]], Iterator[str]]:
    """What turns records into the text of a format."""
    if format == "jsonl":
        return json_lines
    timed = any(map(is_video, sources))
    if format == "csv":
        return partial(tables.box_table, fields=fields, timed=timed)
    if format == "counts":
        return partial(tables.count_table, class_names=class_names, timed=timed)
    if ids and timed:
        raise DotboostError(f"{ids} has no ids for the frames of a video: leave out --ids")
    stems = _by_name(flat_stems(sources))
    numbering = (
        coco.ids_from_file(ids, stems, class_names)
        if ids
        else coco.ids_by_stem(stems, len(class_names))
    )
    return partial(coco.results, ids=numbering)


def _by_name(stems: dict[NamedSource, str]) -> dict[str, str]:
    return {source_name(source): stem for source, stem in stems.items()}


def files_within(folder: Path, sources: Iterable[NamedSource]) -> set[Path]:
    """Those of the sources that are files directly in a folder."""
    files = [source for source in sources if isinstance(source, Path)]
    real = os.path.realpath(folder)
    same = {parent for parent in {f.parent for f in files} if os.path.realpath(parent) == real}
    return {file for file in files if file.parent in same}
