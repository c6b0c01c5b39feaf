"""Pascal VOC: one XML file per image."""

import math
from xml.etree.ElementTree import Element

from dotboost.data.formats.entries import Annotation, Box, LabelFile, flag, from_centre, number
from dotboost.errors import DotboostError


def read(file: LabelFile, root: Element) -> None:
    width, height = (
        number(root.findtext(f"size/{side}", "").strip() or 0) for side in ("width", "height")
    )
    file.add_own_image(
        root.findtext("filename", "").strip(),
        annotations=list(map(_annotation, root.findall("object"))),
        size=(width, height),
    )


def _annotation(item: Element) -> Annotation:
    fields = {child.tag: (child.text or "").strip() for child in item if not len(child)}
    # CVAT lists its attributes, among them the degrees by which a box is turned.
    for attribute in item.findall("attributes/attribute"):
        fields[attribute.findtext("name", "")] = attribute.findtext("value", "")
    if not fields.get("name"):
        raise DotboostError("an object needs a name")
    # roLabelImg gives a turned box by its centre, its sides and radians.
    if (turned := item.find("robndbox")) is not None:
        *sides, angle = (number(turned.findtext(key)) for key in ("cx", "cy", "w", "h", "angle"))
        box, degrees = from_centre(*sides), math.degrees(angle)
    else:
        box, degrees = _box(item), number(fields.get("rotation") or 0)
    name = item.findtext("name", "").strip()
    return Annotation(box, name, flag(fields.get("difficult")), fields=fields).rotated(degrees)


def _box(item: Element) -> Box:
    corners = [item.findtext(f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax")]
    if None in corners:
        raise DotboostError("an object needs a bndbox with xmin, ymin, xmax and ymax")
    x0, y0, x1, y1 = map(number, corners)
    # Pixels count from 1, and the last is included. Tools also write 0.
    left, top = (
        min(pair) - 1 if min(pair) >= 1 else min(*pair, 0) for pair in ((x0, x1), (y0, y1))
    )
    return left, top, max(x0, x1), max(y0, y1)
