"""Records as CSV. With `timed`, a table ends in a column for each frame's time."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from dotboost.batch.records import Record, flattened

_COLUMNS = {
    "confidence": ["confidence"],
    "xyxy": ["xmin", "ymin", "xmax", "ymax"],
    "center": ["center_x", "center_y"],
    "angle": ["angle"],
    "scale": ["scale"],
    "residual": ["residual"],
    "corners": [f"{axis}{corner}" for corner in range(1, 5) for axis in "xy"],
    "world_center": ["world_x", "world_y"],
    "world_angle": ["world_angle"],
    "verdict": ["verdict"],
    "differences": ["differences"],
}
_FORMULA_STARTS = tuple("=+-@\t\r")


def box_table(records: Iterable[Record], fields: Sequence[str], timed: bool) -> Iterator[str]:
    """One row per detection, with columns for the `fields` that the detections have."""
    # A match's centre, angle and scale say where its corners are.
    fields = [f for f in _COLUMNS if f in fields and not (f == "corners" and "center" in fields)]
    columns = [column for field in fields for column in _COLUMNS[field]]
    yield _row(["image", "frame", "class", *columns, *["time"] * timed])
    for record in records:
        start, end = [record["image"], record.get("frame")], [record.get("time")] * timed
        for one in record["detections"]:
            cells = [_places(one[f]) if f == "differences" else one[f] for f in fields]
            yield _row([*start, one["class"], *flattened(cells), *end])


def _places(differences: Iterable[Record]) -> str:
    """A part's differences as one cell: "x0 y0 x1 y1; x0 y0 x1 y1"."""
    return "; ".join(" ".join(map(str, place["xyxy"])) for place in differences)


def count_table(
    records: Iterable[Record], class_names: Sequence[str], timed: bool
) -> Iterator[str]:
    """One row per image, with a column for each class if there are several."""
    names = class_names if len(class_names) > 1 else []
    yield _row(["image", "frame", "count", *names, *["time"] * timed])
    for record in records:
        start, end = [record["image"], record.get("frame")], [record.get("time")] * timed
        counts = Counter(one["class"] for one in record["detections"])
        yield _row([*start, counts.total(), *(counts[name] for name in names), *end])


def _row(cells: Iterable[Any]) -> str:
    """A line of CSV. Text that a spreadsheet would run as a formula gets an apostrophe."""
    line = io.StringIO()
    csv.writer(line).writerow(
        f"'{c}" if isinstance(c, str) and c.lstrip(" ").startswith(_FORMULA_STARTS) else c
        for c in cells
    )
    return line.getvalue().removesuffix("\r\n") + "\n"
