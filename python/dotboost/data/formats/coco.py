"""COCO's JSON, read and written."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dotboost.data.formats import run_lengths
from dotboost.data.formats.entries import (
    Annotation,
    Box,
    LabelFile,
    class_name,
    flag,
    from_corner,
    number,
    points,
)
from dotboost.data.sample import EVERY_CLASS, Label, Sample, plain_metadata
from dotboost.errors import DotboostError
from dotboost.geometry.outlines import Outline, fill, has_holes, trace
from dotboost.io.files import check_not_input, make_folder, write_file
from dotboost.io.headers import read_header
from dotboost.io.images import write_image

# In the description of each file that dotboost writes.
_SIGNATURE = "by dotboost"
# LVIS's name for the classes that an image may hold without a label.
_UNLABELLED = "not_exhaustive_category_ids"
_SHAPE_KEYS = frozenset({"bbox", "segmentation"})


def recognises(document: Any) -> bool:
    """Whether this is COCO's JSON of objects, and not of captions or of images alone."""
    if not isinstance(document, dict) or not isinstance(document.get("images"), list):
        return False
    annotations = document.get("annotations")
    return isinstance(annotations, list) and not any(
        isinstance(first, dict) and first.keys() & {"caption", "segments_info"}
        for first in annotations[:1]
    )


def read(file: LabelFile, coco: dict[str, Any]) -> None:
    categories = {
        _id(entry["id"]): class_name(entry["name"]) for entry in coco.get("categories", [])
    }
    info = coco.get("info")
    file.undivided = is_own = isinstance(info, dict) and _SIGNATURE in str(info.get("description"))
    file.classes += categories.values()
    records = {
        _id(image["id"]): file.add(
            str(image.get("file_name") or image.get("coco_url") or image["file_name"]),
            size=(number(image.get("width") or 0), number(image.get("height") or 0)),
            complete=flag(image.get("complete", True)),
            unlabelled_classes=frozenset(
                categories[_id(category)] for category in image.get(_UNLABELLED) or []
            ),
            negatives=list(map(_box, image.get("negative_bboxes") or [])),
        )
        for image in coco["images"]
    }
    if len(records) < len(coco["images"]):
        raise DotboostError("two images have the same id")
    for entry in coco["annotations"]:
        image, category = _id(entry["image_id"]), _id(entry["category_id"])
        if image not in records or category not in categories:
            missing = f"category {category}" if image in records else f"image {image}"
            raise DotboostError(f"{missing} is used but not listed")
        annotation = _annotation(entry, categories[category])
        metadata = entry.get("metadata") if is_own else None
        records[image].annotations.append(annotation._replace(metadata=metadata))


def _id(value: Any) -> str:
    """An id as text. Tools write one id as 5, 5.0 and "5"."""
    return str(value).removesuffix(".0")


def _box(bbox: Any) -> Box:
    if not isinstance(bbox, list) or len(bbox) != 4:
        raise DotboostError(f"a bbox must be x, y, width, height, got {bbox!r:.80}")
    return from_corner(*map(number, bbox))


def _annotation(entry: dict[str, Any], name: str) -> Annotation:
    attributes, metadata = (
        value if isinstance(value := entry.get(key), dict) else {}
        for key in ("attributes", "metadata")
    )
    segmentation = entry.get("segmentation")
    # CVAT, known by its attribute, sets iscrowd on each object that was drawn with a brush.
    brushed = "occluded" in attributes and isinstance(segmentation, dict)
    ignored = (flag(entry.get("iscrowd")) and not brushed) or flag(entry.get("ignore"))
    outline = None if ignored and entry.get("bbox") else _outline(segmentation)
    box = (
        Annotation.around(outline, name).box
        if outline and not entry.get("bbox")
        else _box(entry["bbox"])
    )
    fields = attributes | metadata | {key: entry[key] for key in entry if key not in _SHAPE_KEYS}
    every_class = ignored and entry.get("every_class")
    annotation = Annotation(box, None if every_class else name, ignored, outline, fields)
    # CVAT gives a turned box as it was before the turn.
    return annotation if outline else annotation.rotated(number(attributes.get("rotation") or 0))


def _outline(segmentation: Any) -> Outline | None:
    if not segmentation:
        return None
    if isinstance(segmentation, list):
        polygons = segmentation if isinstance(segmentation[0], list) else [segmentation]
        return [polygon for polygon in map(points, polygons) if len(polygon) > 2] or None
    (height, width), runs = segmentation["size"], segmentation["counts"]
    runs = run_lengths.unpack(runs) if isinstance(runs, str) else runs
    return trace(run_lengths.decode(runs, width, height).T) or None


def write(path: Path, samples: Sequence[Sample], class_names: Sequence[str]) -> None:
    """Write a COCO file. Images that have no file go into a new folder beside it."""
    check_not_input([path], (sample.path for sample in samples if sample.path))
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    folder = path.with_name(f"{path.stem}-images")
    if any(sample.path is None for sample in samples):
        make_folder(folder, empty=True)
    for image_id, sample in enumerate(samples, 1):
        file = sample.path or folder / f"{image_id:06d}.png"
        if sample.path is None:
            write_image(file, sample.image())
        width, height = read_header(file).upright_size
        name = relative_name(file.parent.resolve() / file.name, path.parent.resolve())
        images.append({"id": image_id, "file_name": name, "width": width, "height": height})
        images[-1] |= coverage_keys(sample)
        for label in sample.labels:
            ids = {"id": len(annotations) + 1, "image_id": image_id}
            annotations.append(ids | annotation_keys(label, sample.name, (width, height)))
    coco = {
        "info": {"description": f"Saved {_SIGNATURE}"},
        "images": images,
        "annotations": annotations,
        "categories": [{"id": index, "name": name} for index, name in enumerate(class_names, 1)],
    }
    write_file(path, json.dumps(coco).encode())


def relative_name(file: Path, folder: Path) -> str:
    """The file's path from the folder; or its whole path, if it is on another Windows drive."""
    try:
        return Path(os.path.relpath(file, folder)).as_posix()
    except ValueError:
        return file.as_posix()


def _bbox(box: Sequence[float]) -> list[float]:
    x0, y0, x1, y1 = box
    return [x0, y0, x1 - x0, y1 - y0]


def coverage_keys(sample: Sample) -> dict[str, Any]:
    """What an image's labels leave open or rule out. Other readers pass over these keys."""
    lists = {
        _UNLABELLED: sorted(class_id + 1 for class_id in sample.unlabelled_classes),
        "negative_bboxes": list(map(_bbox, sample.negatives.tolist())),
    }
    keys: dict[str, Any] = {} if sample.complete else {"complete": False}
    return keys | {key: values for key, values in lists.items() if values}


def annotation_keys(label: Label, image_name: str, size: tuple[int, int]) -> dict[str, Any]:
    """A label's entry in `annotations`, but for its ids. `size` is the image's width and height."""
    bbox = _bbox(label.box.tolist())
    optional = {
        "segmentation": _segmentation(label.outline, *size) if label.outline else None,
        "every_class": label.class_id == EVERY_CLASS or None,
        "metadata": plain_metadata(label.metadata, image_name),
    }
    return {
        "category_id": max(label.class_id, 0) + 1,
        "bbox": bbox,
        "area": bbox[2] * bbox[3],
        "iscrowd": int(label.ignored),
        **{key: value for key, value in optional.items() if value is not None},
    }


def _segmentation(outline: Outline, width: int, height: int) -> Any:
    """Polygons; or run lengths, since COCO's polygons can have no holes and need three corners."""
    if min(map(len, outline)) > 2 and not has_holes(outline):
        return [polygon.ravel().tolist() for polygon in outline]
    mask = fill(outline, np.array([0, 0, width, height], np.float32), (width, height))
    return {"size": [height, width], "counts": run_lengths.encode(mask.T)}
