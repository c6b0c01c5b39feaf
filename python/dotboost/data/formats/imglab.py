"""dlib's imglab XML."""

from xml.etree.ElementTree import Element

from dotboost.data.formats.documents import read_xml
from dotboost.data.formats.entries import Annotation, LabelFile, flag, from_corner, number
from dotboost.data.sample import DEFAULT_CLASS


def read(file: LabelFile, _declared: Element) -> None:
    # dlib declares ISO-8859-1 in every file, and writes the UTF-8 that it was given.
    for image in read_xml(file.path, "utf-8-sig").findall("images/image"):
        file.add(
            image.attrib["file"],
            annotations=list(map(_annotation, image.findall("box"))),
            size=(number(image.get("width", 0)), number(image.get("height", 0))),
        )


def _annotation(box: Element) -> Annotation:
    sides = (number(box.attrib[key]) for key in ("left", "top", "width", "height"))
    ignored = flag(box.get("ignore"))
    name = None if ignored else box.findtext("label", "").strip() or DEFAULT_CLASS
    return Annotation(from_corner(*sides), name, ignored, fields=box.attrib)
