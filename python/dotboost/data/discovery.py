"""Telling which files are labels, and in what format."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dotboost.data.formats import coco, cvat, imglab, kitti, labelme, opencv, table, voc, yolo
from dotboost.data.formats.documents import read_json, read_lines, read_text, read_xml
from dotboost.data.formats.entries import Reading, blamed_on
from dotboost.errors import DotboostError, listed
from dotboost.io.images import SUFFIXES

READERS: dict[str, Callable[[Path, Any, Reading], None]] = {
    "coco": coco.read,
    "voc": voc.read,
    "yolo": yolo.read,
    "labelme": labelme.read,
    "cvat": cvat.read,
    "imglab": imglab.read,
    "opencv": opencv.read,
    "kitti": kitti.read,
    "csv": table.read,
}
ONE_PER_IMAGE = ("voc", "yolo", "labelme", "kitti")
LABEL_SUFFIXES = (".json", ".xml", ".csv", ".tsv", ".txt", ".dat", ".lst", ".info")
_XML_ROOTS = {"annotation": "voc", "annotations": "cvat", "dataset": "imglab"}
_LINES = {"yolo": yolo.LINE, "kitti": kitti.LINE, "opencv": opencv.LINE}
_TEXT = "text"


class LabelFile(NamedTuple):
    path: Path
    format: str
    # The file, parsed as far as was needed to recognise it.
    content: Any


def recognise(
    files: Sequence[Path], others: Sequence[Path], format: str | None, where: Path
) -> list[LabelFile]:
    """Those of the files that are labels, which must be of one format unless one is named."""
    stems = {path.stem.casefold() for path in others if path.suffix.lower() in SUFFIXES}
    parsed = [found for path in files for found in _parse(path, path.stem.casefold() in stems)]
    formats = sorted({file.format for file in parsed} - {_TEXT})
    if format is None and len(formats) > 1:
        examples = (
            f"{name} ({next(f.path.name for f in parsed if f.format == name)})" for name in formats
        )
        raise DotboostError(
            f"{where} holds labels of several formats, {listed(examples)}: pass format="
        )
    chosen = format or next(iter(formats), None)
    if chosen not in formats:
        hint = (
            f" A table needs {table.NEEDED}."
            if any(f.suffix.lower() in (".csv", ".tsv") for f in files)
            else ""
        )
        raise DotboostError(
            f"found no labels in {where}; looked for {format or listed(READERS, 9)}.{hint}"
        )
    # Text beside these files is one of them too, if it is empty or an image has its name.
    folders = {
        file.path.parent for file in parsed if file.format == chosen and chosen in ("yolo", "kitti")
    }
    return [
        file._replace(format=chosen)
        for file in parsed
        if file.format == chosen or (file.format == _TEXT and file.path.parent in folders)
    ]


def _parse(path: Path, has_image: bool) -> Iterator[LabelFile]:
    suffix = path.suffix.lower()
    if suffix == ".json":
        document = read_json(path)
        for key, name in (("shapes", "labelme"), ("images", "coco")):
            if isinstance(document, dict) and isinstance(document.get(key), list):
                yield LabelFile(path, name, document)
    elif suffix == ".xml":
        root = read_xml(path)
        if root.tag in _XML_ROOTS:
            yield LabelFile(path, _XML_ROOTS[root.tag], root)
    elif suffix in (".csv", ".tsv"):
        with blamed_on(path):
            if found := table.parse(read_text(path)):
                yield LabelFile(path, "csv", found)
    elif not yolo.NAME_FILES.fullmatch(path.name) and not path.name.lower().startswith(
        ("readme", "license")
    ):
        lines = read_lines(path)
        fitting = (
            name for _, line in lines[:20] for name, form in _LINES.items() if form.fullmatch(line)
        )
        name = next(fitting, _TEXT)
        if name != _TEXT or has_image or not lines:
            yield LabelFile(path, name, lines)
