"""CVAT's XML, for images or for the frames of a video."""

from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from dotboost.data.formats.entries import Entry, Mark, Reading, flag, number, points
from dotboost.geometry.outlines import circle
from dotboost.geometry.warping import turning


def read(path: Path, root: Element, reading: Reading) -> None:
    reading.classes += [name.text for name in root.findall("meta/*/labels/label/name") if name.text]
    shapes: list[tuple[Entry, Element, str | None]] = []
    for image in root.findall("image"):
        size = (number(image.get("width", 0)), number(image.get("height", 0)))
        reading.entries.append(Entry(path, [image.attrib["name"]], size=size))
        shapes += [(reading.entries[-1], shape, shape.get("label")) for shape in image]
    frames: dict[int, Entry] = {}
    for track in root.findall("track"):
        for shape in (shape for shape in track if not flag(shape.get("outside"))):
            frame = int(shape.attrib["frame"])
            entry = frames.setdefault(frame, Entry(path, [f"frame_{frame:06d}"]))
            shapes.append((entry, shape, track.get("label")))
    reading.entries += [frames[frame] for frame in sorted(frames)]
    for entry, shape, name in shapes:
        if mark := _mark(shape, str(name)):
            entry.marks.append(mark)
        elif shape.tag != "tag":
            reading.problems.append(
                (f"passed over shapes that have no area ({shape.tag})", entry.names[0])
            )


def _mark(shape: Element, name: str) -> Mark | None:
    def values(*keys: str) -> list[float]:
        return [number(shape.attrib[key]) for key in keys]

    turn = turning(np.radians(-number(shape.get("rotation", 0)))).T
    if shape.tag == "box":
        x0, y0, x1, y1 = values("xtl", "ytl", "xbr", "ybr")
        corners = points([x0, y0, x1, y0, x1, y1, x0, y1])
        mark = Mark.around([(corners - corners.mean(axis=0)) @ turn + corners.mean(axis=0)], name)
        mark = mark if turn[0, 1] else Mark((x0, y0, x1, y1), name)
    elif shape.tag == "polygon":
        mark = Mark.around(
            [points([pair.split(",") for pair in shape.attrib["points"].split(";")])], name
        )
    elif shape.tag == "ellipse":
        mark = Mark.around([circle() * values("rx", "ry") @ turn + values("cx", "cy")], name)
    elif shape.tag == "mask":
        left, top, width, height = values("left", "top", "width", "height")
        mark = Mark((left, top, left + width, top + height), name)
    else:
        return None
    return mark._replace(
        metadata={item.get("name", ""): item.text for item in shape.findall("attribute")} or None
    )
