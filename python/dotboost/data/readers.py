"""Telling a file's format by its content, and reading it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dotboost.data.formats import (
    box_table,
    coco,
    createml,
    cvat,
    dota,
    imglab,
    kitti,
    label_studio,
    labelme,
    opencv,
    via,
    voc,
    yolo,
)
from dotboost.data.formats.documents import read_json, read_lines, read_text, read_xml
from dotboost.data.formats.entries import LabelFile, blamed_on
from dotboost.data.manifest import Manifest
from dotboost.errors import DotboostError

_READERS: dict[str, Callable[..., None]] = {
    "coco": coco.read,
    "voc": voc.read,
    "yolo": yolo.read,
    "labelme": labelme.read,
    "cvat": cvat.read,
    "label-studio": label_studio.read,
    "via": via.read,
    "createml": createml.read,
    "imglab": imglab.read,
    "opencv": opencv.read,
    "kitti": kitti.read,
    "dota": dota.read,
    "csv": box_table.read,
}
FORMATS = tuple(_READERS)
# The formats that have a file for each image, and that file's extension.
ONE_PER_IMAGE = {"voc": ".xml", "labelme": ".json", "yolo": ".txt", "kitti": ".txt", "dota": ".txt"}
LABEL_SUFFIXES = (".json", ".xml", ".csv", ".tsv", ".txt", ".dat", ".lst", ".info")
_JSON = {
    "labelme": labelme.recognises,
    "coco": coco.recognises,
    "label-studio": label_studio.recognises,
    "via": via.recognises,
    "createml": createml.recognises,
}
_XML_ROOTS = {"annotation": "voc", "annotations": "cvat", "dataset": "imglab"}
_TABLES = {"via": via.parse, "csv": box_table.parse, "label-studio": label_studio.parse}
_LINES: dict[str, re.Pattern[str]] = {
    "yolo": yolo.LINE,
    "kitti": kitti.LINE,
    "opencv": opencv.LINE,
    "dota": dota.LINE,
}
# A text file is known by one of its first lines, so that a bad line gets a message of its own.
_TELLING_LINES = 20
# Gives the class names for the YOLO files in a folder.
ManifestOf = Callable[[Path], Manifest | None]


def read_label_file(path: Path, manifest_of: ManifestOf, text_format: str = "") -> LabelFile:
    """Read a file in its own format, or as lines of this one. A fault is kept in `error`."""
    file = LabelFile(path, text_format)
    try:
        with blamed_on(path):
            file.format, content = (
                (text_format, read_lines(path)) if text_format else _recognise(path)
            )
            if file.format == "yolo":
                manifest = manifest_of(path.parent) or Manifest(path, [])
                file.classes = manifest.names
                yolo.read(file, content, manifest.names, manifest.has_keypoints)
            elif file.format:
                _READERS[file.format](file, content)
    except DotboostError as error:
        file.fail(error, file.format in ONE_PER_IMAGE)
    return file


def _recognise(path: Path) -> tuple[str, Any]:
    """A file's format, which is empty if it has none of ours, and its parsed content."""
    suffix = path.suffix.lower()
    if suffix == ".json":
        document = read_json(path)
        return next((name for name, fits in _JSON.items() if fits(document)), ""), document
    if suffix == ".xml":
        root = read_xml(path)
        return _XML_ROOTS.get(root.tag, ""), root
    lines = [] if suffix in (".csv", ".tsv") else read_lines(path)
    for _, line in lines[:_TELLING_LINES]:
        for name, form in _LINES.items():
            if form.fullmatch(line):
                return name, lines
    text = read_text(path) if lines or suffix != ".txt" else ""
    tables = ((name, parse(text)) for name, parse in _TABLES.items())
    return next(((name, table) for name, table in tables if table), ("", lines))
