"""Label Studio's JSON, JSON-MIN and CSV. Coordinates are percentages of the image's sides."""

import re
from typing import Any
from urllib.parse import unquote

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
from dotboost.data.formats.tables import Table, find_table
from dotboost.data.sample import DEFAULT_CLASS
from dotboost.errors import DotboostError
from dotboost.geometry.outlines import ellipse
from dotboost.io.images import SUFFIXES

# Every region records this, in each kind of export.
_REGION_KEY = "original_width"
_CLASS_KEYS = ("rectanglelabels", "polygonlabels", "ellipselabels", "labels", "choices")
# What the server puts before the name of a file that is uploaded to it.
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


def recognises(document: Any) -> bool:
    return isinstance(document, list) and any(
        isinstance(task, dict)
        and ({"data", "annotations"} <= task.keys() or _regions_in_columns(task))
        for task in document
    )


def parse(text: str) -> Table | None:
    if _REGION_KEY not in text:
        return None
    return find_table(text, lambda table: table.column("annotationid", "annotator", "id"))


def read(file: LabelFile, content: Any) -> None:
    tasks = _tasks_in_table(file, content) if isinstance(content, Table) else content
    # For each image, the regions of each time that it was labelled.
    versions: dict[str, list[list[dict[str, Any]]]] = {}
    for task in tasks:
        if isinstance(task.get("data"), dict):
            kept = [one for one in task.get("annotations") or [] if not one.get("was_cancelled")]
            own = [_regions_in_results(one["result"]) for one in kept]
        else:
            own = [_regions_in_columns(task)] if task.get("annotation_id") != "" else []
        versions.setdefault(_address(task), []).extend(own)
    for address, own in versions.items():
        # A file that the server only points to is "/data/local-files/?d=folder/name.png".
        name = unquote(address.split("?d=")[-1].partition("?")[0])
        if not own:
            file.problems.append(("left out images that were skipped or not yet labelled", name))
            continue
        if len(own) > 1:
            file.problems.append(("took the last of an image's several annotations", name))
        record = file.add(name, _UPLOAD_PREFIX.sub("", name.rpartition("/")[2]))
        for region in own[-1]:
            record.size = (number(region[_REGION_KEY]), number(region["original_height"]))
            if annotation := _annotation(region, record.size):
                record.annotations.append(annotation._replace(fields=region))
            else:
                file.pass_over("brush" if "rle" in region else "keypoint", name)


def _tasks_in_table(file: LabelFile, table: Table) -> list[dict[str, Any]]:
    """The rows of a CSV file, in the form that JSON-MIN has."""
    tasks = []
    for place, cells in table.rows(file.path):
        with blamed_on(place):
            lists = {key: cell for key, cell in cells.items() if _REGION_KEY in cell}
            tasks.append(cells | {key: parse_json(cell, "a cell") for key, cell in lists.items()})
    return tasks


def _address(task: dict[str, Any]) -> str:
    """Where the task's image is. The project's settings choose the key, so any may hold it."""
    data = task["data"] if isinstance(task.get("data"), dict) else task
    for value in (data.get("image"), *data.values()):
        if isinstance(value, str) and SUFFIXES.intersection(re.findall(r"\.\w+", value.lower())):
            return value
    raise DotboostError(f"the task {task!r:.80} names no image")


def _regions_in_columns(task: dict[str, Any]) -> list[dict[str, Any]]:
    items = (item for value in task.values() if isinstance(value, list) for item in value)
    regions = [item for item in items if isinstance(item, dict) and _REGION_KEY in item]
    # A shape whose class is chosen apart from it is listed twice, once without the class.
    merged: dict[str, dict[str, Any]] = {}
    for region in regions:
        place = repr(
            [region.get(key) for key in ("x", "y", "width", "height", "points", "radiusX")]
        )
        twin = merged.get(place)
        is_second = twin is not None and bool(_classes(twin)) == bool(_classes(region))
        merged.setdefault(f"{place}{len(merged)}" if is_second else place, {}).update(region)
    return list(merged.values())


def _regions_in_results(results: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The regions of one annotation. Results that share an id describe one region."""
    regions: dict[object, dict[str, Any]] = {}
    for index, result in enumerate(results):
        if _REGION_KEY in result:
            size = {key: result[key] for key in (_REGION_KEY, "original_height")}
            regions.setdefault(result.get("id", index), {}).update(result["value"] | size)
    return [region for region in regions.values() if region.keys() & {"x", "points", "rle"}]


def _classes(region: dict[str, Any]) -> list[Any]:
    return next((region[key] for key in _CLASS_KEYS if region.get(key)), [])


def _annotation(region: dict[str, Any], size: tuple[float, float]) -> Annotation | None:
    def pixels(across: str, down: str) -> tuple[float, float]:
        return number(region[across]) * size[0] / 100, number(region[down]) * size[1] / 100

    name = class_name(next(iter(_classes(region)), DEFAULT_CLASS))
    degrees = number(region.get("rotation") or 0)
    if "points" in region:
        return Annotation.around([points(region["points"]) * points(size) / 100], name)
    if "radiusX" in region:
        outline = [ellipse(pixels("x", "y"), pixels("radiusX", "radiusY"), degrees)]
        return Annotation.around(outline, name)
    if "height" in region:
        corner = pixels("x", "y")
        box = from_corner(*corner, *pixels("width", "height"))
        return Annotation(box, name).rotated(degrees, pivot=corner)
    return None
