"""CSV with one row per box, as spreadsheets, makesense, Roboflow and Open Images have it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from dotboost.data.formats.entries import (
    Annotation,
    ImageRecord,
    LabelFile,
    blamed_on,
    class_name,
    flag,
    from_centre,
    from_corner,
    points,
)
from dotboost.data.formats.tables import Table, cell_number, class_field, find_table
from dotboost.data.sample import DEFAULT_CLASS
from dotboost.errors import DotboostError
from dotboost.io.images import SUFFIXES

NEEDED = "a header with the file's name and xmin, ymin, xmax, ymax, or x, y, width, height"
# Each string lists the titles that one column may have, the likeliest first.
_FILE = "filename file imagepath imagename imagefile filepath image img imgname path imageid name"
_LEFT, _TOP = "xmin x0 left xtl minx bboxx bboxleft x", "ymin y0 top ytl miny bboxy bboxtop y"
_SIDES = ("bboxwidth boxwidth bboxw w width", "bboxheight boxheight bboxh h height")
_CENTRE = ("xcenter xcentre centerx centrex cx xc", "ycenter ycentre centery centrey cy yc")
_IMAGE_SIDES = ("imagewidth imgwidth width", "imageheight imgheight height")
_IGNORE, _SPLIT = "ignore iscrowd difficult isgroupof", "split subset set partition"
_ANGLE = "rotation angle theta"
# The ways to give a box, in the order in which they are tried.
_SHAPES = (
    ("polygon", ("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4")),
    ("polygon", ("x0", "y0", "x1", "y1", "x2", "y2", "x3", "y3")),
    ("corners", ("x1", "y1", "x2", "y2")),
    ("corners", (_LEFT, _TOP, "xmax x1 right xbr maxx", "ymax y1 bottom ybr maxy")),
    ("corner", (f"{_LEFT} x1", f"{_TOP} y1", *_SIDES)),
    ("centre", (*_CENTRE, *_SIDES)),
)
# The columns of tools that write no header: early makesense, and Keras RetinaNet.
_UNTITLED = (
    ["class", "x", "y", "w", "h", "file", "image width", "image height"],
    ["file", "xmin", "ymin", "xmax", "ymax", "class"],
)
# If no coordinate reaches this, they are shares of the image's sides.
_LARGEST_SHARE = 1.5


class _Layout(NamedTuple):
    """The title of the column of file names, and how the boxes are given in which columns."""

    file: str
    shape: str
    box: list[str]


def parse(text: str) -> Table | None:
    """The table, if the text is one of boxes."""
    if table := find_table(text, _layout):
        return table
    if table := find_table(text, _untitled):
        return replace(table, header=_untitled(table), skipped=table.skipped - 1)
    return None


def _columns(table: Table, titles: Sequence[str]) -> list[str]:
    """The titles that these columns have in the table; or nothing, unless it has them all."""
    found = [title for options in titles if (title := table.column(*options.split()))]
    return found if len(found) == len(titles) else []


def _layout(table: Table) -> _Layout | None:
    for shape, titles in _SHAPES:
        if found := _columns(table, [_FILE, *titles]):
            return _Layout(found[0], shape, found[1:])
    return None


def _untitled(table: Table) -> list[str]:
    """The header that this first row of data lacks, if it is a known tool's."""

    def fits(title: str, cell: str) -> bool:
        if title == "file":
            return "." + cell.rpartition(".")[2].lower() in SUFFIXES
        return bool(re.fullmatch(r".*[^\d.].*" if title == "class" else r"-?[\d.]+", cell))

    row = table.header
    known = (titles for titles in _UNTITLED if len(titles) == len(row))
    return next((titles for titles in known if all(map(fits, titles, row))), [])


def read(file: LabelFile, table: Table) -> None:
    layout = _layout(table)
    assert layout is not None
    ignore, split, angle = (table.column(*titles.split()) for titles in (_IGNORE, _SPLIT, _ANGLE))
    sides = [title for title in _columns(table, _IMAGE_SIDES) if title not in layout.box]
    taken = {layout.file, *layout.box, *sides, ignore, split}
    rows = list(table.rows(file.path))
    extras = [
        {title: cells[title] for title in cells if title not in taken}
        for _, cells in rows
        if any(cells[title] for title in layout.box)
    ]
    class_column = class_field(file, extras)
    records: dict[tuple[str, str], ImageRecord] = {}
    for place, cells in rows:
        with blamed_on(place):
            name, subset = cells[layout.file], cells[split] if split else ""
            if not name:
                raise DotboostError("it names no image")
            if (name, subset) not in records:
                records[name, subset] = file.add(name, subset=subset)
            if not any(cells[title] for title in layout.box):
                continue
            if not (label := cells[class_column] if class_column else DEFAULT_CLASS):
                raise DotboostError("its box has no class")
            annotation = _annotation(layout, cells, class_name(label))
            ignored, record = bool(ignore and flag(cells[ignore])), records[name, subset]
            record.annotations.append(annotation._replace(ignored=ignored))
            if len(sides) == 2 and all(cells[title] for title in sides):
                record.size = _image_size(
                    annotation, *(cell_number(cells[title]) for title in sides)
                )
            if angle and layout.shape != "polygon" and cells[angle].strip("0.,-"):
                problem = f"left boxes upright, as the column {angle} has no known unit or pivot"
                file.problems.append((problem, name))
    values = [value for record in file.records for one in record.annotations for value in one.box]
    relative = not any(value >= _LARGEST_SHARE for value in values)
    for record in file.records:
        record.relative = relative


def _annotation(layout: _Layout, cells: dict[str, str], name: str) -> Annotation:
    values = [cell_number(cells[title]) for title in layout.box]
    if layout.shape == "polygon":
        return Annotation.around([points(values)], name)._replace(fields=cells)
    a, b, c, d = values
    boxes = {"corner": from_corner(a, b, c, d), "centre": from_centre(a, b, c, d)}
    return Annotation(boxes.get(layout.shape, (a, b, c, d)), name, fields=cells)


def _image_size(annotation: Annotation, width: float, height: float) -> tuple[float, float]:
    """A row's width and height, or zeros if they are only the sides of its own box."""
    x0, y0, x1, y1 = annotation.box
    is_box = max(abs(x1 - x0 - width), abs(y1 - y0 - height)) <= 1.01
    return (0, 0) if is_box else (width, height)
