"""CSV: one row per box, under a header that names the columns."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from dotboost.data.formats.entries import Entry, Mark, Reading, blamed_on, flag, number
from dotboost.data.sample import DEFAULT_CLASS
from dotboost.errors import DotboostError

# Each column's names, without case, spaces or punctuation; the first that is present is used.
_NAMES = {
    "file": "filename file imagepath imagename imagefile filepath image img path imageid",
    "class": "class classname label labelname category categoryname name type classid",
    "x0": "xmin x0 left xtl minx bboxx bboxleft x",
    "y0": "ymin y0 top ytl miny bboxy bboxtop y",
    "x1": "xmax x1 right xbr maxx",
    "y1": "ymax y1 bottom ybr maxy",
    "middle x": "xcenter xcentre centerx centrex cx xc",
    "middle y": "ycenter ycentre centery centrey cy yc",
    "width": "bboxwidth boxwidth bboxw w width",
    "height": "bboxheight boxheight bboxh h height",
    "ignore": "ignore iscrowd difficult",
}
_BOXES = (
    ("x0", "y0", "x1", "y1"),
    ("x0", "y0", "width", "height"),
    ("middle x", "middle y", "width", "height"),
)
_TITLE_ROWS = 20
NEEDED = "a header with the file's name and xmin, ymin, xmax, ymax, or x, y, width, height"


class Table(NamedTuple):
    text: str
    delimiter: str
    header: int
    columns: dict[str, int]
    box: tuple[str, ...]


def parse(text: str) -> Table | None:
    """The table, if one of the first rows is a header of boxes under some separator."""
    for delimiter in ",;\t|":
        for index, row in enumerate(islice(_rows(text, delimiter), _TITLE_ROWS)):
            titles = [re.sub(r"\(.*\)|[\W_]", "", title.lower()) for title in row]
            if "x2" in titles and "y2" in titles:
                titles = [
                    {"x1": "x0", "y1": "y0", "x2": "x1", "y2": "y1"}.get(t, t) for t in titles
                ]
            found = {
                key: [titles.index(n) for n in names.split() if n in titles]
                for key, names in _NAMES.items()
            }
            columns = {key: places[0] for key, places in found.items() if places}
            for box in _BOXES:
                if {"file", *box} <= columns.keys():
                    return Table(text, delimiter, index, columns, box)
    return None


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    try:
        yield from csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=delimiter != "\t"
        )
    except csv.Error as error:
        raise DotboostError(f"it is not a table: {error}") from error


def read(path: Path, table: Table, reading: Reading) -> None:
    entries: dict[str, Entry] = {}
    rows = list(_rows(table.text, table.delimiter))
    header = rows[table.header]
    for line, row in enumerate(rows[table.header + 1 :], table.header + 2):
        if not "".join(row).strip() or row == header:
            continue
        with blamed_on(f"{path}, row {line}"):
            if "".join(row[len(header) :]).strip():
                raise DotboostError(f"it has {len(row)} cells, and the header has {len(header)}")
            cells = {key: "".join(row[at : at + 1]).strip() for key, at in table.columns.items()}
            if not cells["file"]:
                raise DotboostError("it names no image")
            entry = entries.setdefault(cells["file"], Entry(path, [cells["file"]]))
            if any(cells[key] for key in table.box):
                entry.marks.append(_mark(cells, table.box))
            if "width" not in table.box and cells.get("width") and cells.get("height"):
                size = (_number(cells["width"]), _number(cells["height"]))
                # With corners, these are the image's sides, unless they are just the box's own.
                own = [(m.box[2] - m.box[0], m.box[3] - m.box[1]) for m in entry.marks[-1:]]
                entry.size = (
                    (0, 0)
                    if own and max(abs(size[i] - own[0][i]) for i in (0, 1)) <= 1.01
                    else size
                )
    sides = [side for entry in entries.values() for mark in entry.marks for side in mark.box]
    for entry in entries.values():
        entry.relative = max(sides, default=2) < 1.5
    reading.entries += entries.values()


def _number(text: str) -> float:
    if re.fullmatch(r"[1-9],\d{3}", text):
        raise DotboostError(
            f"{text} could be in thousands or a decimal: save numbers without separators"
        )
    return number(text)


def _mark(cells: dict[str, str], box: tuple[str, ...]) -> Mark:
    a, b, c, d = (_number(cells[key]) for key in box)
    if "middle x" in box:
        a, b = a - c / 2, b - d / 2
    if "width" in box:
        c, d = a + c, b + d
    if cells.get("class") == "":
        raise DotboostError("its box has no class")
    return Mark((a, b, c, d), cells.get("class", DEFAULT_CLASS), flag(cells.get("ignore")))
