"""The VGG Image Annotator's CSV, JSON and project files. makesense writes the same JSON."""

import math
from typing import Any

from dotboost.data.formats.documents import parse_json
from dotboost.data.formats.entries import (
    Annotation,
    LabelFile,
    blamed_on,
    class_name,
    from_corner,
    number,
    points,
)
from dotboost.data.formats.tables import Table, class_field, find_table
from dotboost.data.sample import DEFAULT_CLASS
from dotboost.errors import DotboostError
from dotboost.geometry.outlines import ellipse

_COLUMNS = ("filename", "regionshapeattributes", "regionattributes")


def recognises(document: Any) -> bool:
    return any(
        isinstance(image, dict) and {"filename", "regions"} <= image.keys()
        for image in _images(document)[:1]
    )


def parse(text: str) -> Table | None:
    return find_table(text, lambda table: all(map(table.column, _COLUMNS)))


def _images(document: Any) -> list[Any]:
    if isinstance(document, dict):
        document = document.get("_via_img_metadata", document)
    if isinstance(document, dict):
        return list(document.values())
    return document if isinstance(document, list) else []


def read(file: LabelFile, content: Any) -> None:
    images = _images_in_table(file, content) if isinstance(content, Table) else _images(content)
    shapes = []
    for image in images:
        record, regions = file.add(str(image["filename"])), image["regions"]
        # Version 1 numbers the regions in an object.
        for region in regions.values() if isinstance(regions, dict) else regions:
            if annotation := _annotation(region["shape_attributes"]):
                attributes = (region.get("region_attributes") or {}).items()
                shapes.append((record, annotation, {key: _text(one) for key, one in attributes}))
            else:
                file.pass_over(region["shape_attributes"]["name"], record.names[0])
    filled = ({key: text for key, text in fields.items() if text} for _, _, fields in shapes)
    key = class_field(file, filled)
    for record, annotation, fields in shapes:
        if key and not fields.get(key):
            raise DotboostError(f"a region of {record.names[0]} has no {key}")
        name = class_name(fields[key]) if key else DEFAULT_CLASS
        record.annotations.append(annotation._replace(name=name, fields=fields))


def _images_in_table(file: LabelFile, table: Table) -> list[dict[str, Any]]:
    """The rows of a CSV file, in the form that the JSON file has."""
    regions: dict[str, list[dict[str, Any]]] = {}
    titles = [str(table.column(key)) for key in _COLUMNS]
    for place, cells in table.rows(file.path):
        with blamed_on(place):
            name, *texts = (cells[title] for title in titles)
            shape, attributes = (parse_json(text or "{}", "a cell") for text in texts)
            own = regions.setdefault(name, [])
            own += [{"shape_attributes": shape, "region_attributes": attributes}] if shape else []
    return [{"filename": name, "regions": own} for name, own in regions.items()]


def _text(value: Any) -> str:
    """An attribute as text. A set of tick boxes gives the options that are ticked."""
    if isinstance(value, dict):
        return " ".join(option for option, ticked in value.items() if ticked)
    return str(value).strip()


def _annotation(shape: dict[str, Any]) -> Annotation | None:
    def values(*keys: str) -> list[float]:
        return [number(shape[key]) for key in keys]

    if shape["name"] == "rect":
        return Annotation(from_corner(*values("x", "y", "width", "height")), None)
    if shape["name"] == "polygon":
        polygon = points(list(zip(shape["all_points_x"], shape["all_points_y"], strict=True)))
    elif shape["name"] == "circle":
        polygon = ellipse(values("cx", "cy"), values("r"))
    elif shape["name"] == "ellipse":
        degrees = math.degrees(number(shape.get("theta", 0)))
        polygon = ellipse(values("cx", "cy"), values("rx", "ry"), degrees)
    else:
        return None
    return Annotation.around([polygon], None)
