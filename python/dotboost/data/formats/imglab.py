"""dlib's imglab XML."""

from pathlib import Path
from xml.etree.ElementTree import Element

from dotboost.data.formats.entries import Entry, Mark, Reading, flag, number
from dotboost.data.sample import DEFAULT_CLASS


def read(path: Path, root: Element, reading: Reading) -> None:
    for image in root.findall("images/image"):
        size = (number(image.get("width", 0)), number(image.get("height", 0)))
        reading.entries.append(
            Entry(path, [image.attrib["file"]], list(map(_mark, image.findall("box"))), size)
        )


def _mark(box: Element) -> Mark:
    left, top, width, height = (
        number(box.attrib[key]) for key in ("left", "top", "width", "height")
    )
    ignored = flag(box.get("ignore"))
    name = None if ignored else box.findtext("label", "").strip() or DEFAULT_CLASS
    return Mark((left, top, left + width, top + height), name, ignored)
