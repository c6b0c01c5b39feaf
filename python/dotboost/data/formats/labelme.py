"""LabelMe: one JSON file per image, which may hold the image too."""

from typing import Any

import numpy as np

from dotboost.data.formats.entries import Annotation, LabelFile, class_name, flag, number, points
from dotboost.geometry.outlines import ellipse

_WITH_AREA = ("polygon", "rectangle", "circle", "rotation", "oriented_rectangle", "mask")
_IGNORE = "__ignore__"


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("shapes"), list)


def read(file: LabelFile, document: dict[str, Any]) -> None:
    objects: dict[object, Annotation] = {}
    for index, shape in enumerate(document["shapes"]):
        kind, corners = shape.get("shape_type") or "polygon", points(shape["points"])
        if kind not in _WITH_AREA:
            file.pass_over(kind, file.path)
            continue
        if kind == "circle":
            corners = ellipse(corners[0], np.hypot(*(corners[1] - corners[0])))
        name, group = class_name(shape["label"]), shape.get("group_id")
        # Polygons of one group are the visible pieces of one object.
        key = (name, group) if kind == "polygon" and group is not None else index
        pieces = [*(objects[key].outline or [] if key in objects else []), corners]
        objects[key] = Annotation(
            Annotation.around(pieces, name).box,
            None if name == _IGNORE else name,
            flag(shape.get("difficult")) or name == _IGNORE,
            None if kind in ("rectangle", "mask") else pieces,
            (shape.get("flags") or {})
            | {k: shape[k] for k in shape if k not in ("points", "mask")},
        )
    file.add_own_image(
        str(document.get("imagePath") or ""),
        annotations=list(objects.values()),
        size=(number(document.get("imageWidth") or 0), number(document.get("imageHeight") or 0)),
        embedded=bool(document.get("imageData")),
    )
