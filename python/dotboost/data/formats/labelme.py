"""LabelMe: one JSON file per image."""

from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from dotboost.data.formats.entries import Entry, Mark, Reading, flag, number, points
from dotboost.geometry.outlines import circle


def read(path: Path, document: dict[str, Any], reading: Reading) -> None:
    written = str(document.get("imagePath") or "")
    names = [written] if PureWindowsPath(written).stem == path.stem else [path.stem, written]
    size = (number(document.get("imageWidth") or 0), number(document.get("imageHeight") or 0))
    marks: dict[object, Mark] = {}
    for index, shape in enumerate(document["shapes"]):
        kind, corners = shape.get("shape_type") or "polygon", points(shape["points"])
        if kind == "circle":
            corners = corners[0] + circle() * np.hypot(*(corners[1] - corners[0]))
        elif kind not in ("polygon", "rectangle", "rotation", "oriented_rectangle", "mask"):
            reading.problems.append((f"passed over shapes that have no area ({kind})", str(path)))
            continue
        name, group = str(shape["label"]).strip(), shape.get("group_id")
        ignored = flag(shape.get("difficult")) or name == "__ignore__"
        # Polygons of one group are the visible pieces of one object.
        key = (name, group) if kind == "polygon" and group is not None else index
        pieces = [*(marks[key].outline or [] if key in marks else []), corners]
        mark = Mark.around(pieces, name, ignored)
        marks[key] = mark._replace(
            name=None if name == "__ignore__" else name,
            outline=None if kind in ("rectangle", "mask") else pieces,
            metadata=shape.get("flags") or None,
        )
    reading.entries.append(Entry(path, names, list(marks.values()), size))
