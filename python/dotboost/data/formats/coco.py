"""COCO's JSON, read and written."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dotboost.data.formats.entries import Entry, Mark, Reading, flag, number, points
from dotboost.data.sample import EVERY_CLASS, Label, Sample, plain_metadata
from dotboost.errors import DotboostError
from dotboost.geometry.outlines import Outline, trace
from dotboost.io.files import make_folder, write_file
from dotboost.io.headers import read_header
from dotboost.io.images import write_image
from dotboost.io.pixels import MOST_PIXELS

# LVIS's name for the classes that an image may hold without a label.
_UNLABELLED = "not_exhaustive_category_ids"
_OWN_KEYS = frozenset(
    [
        "id",
        "image_id",
        "category_id",
        "bbox",
        "area",
        "iscrowd",
        "ignore",
        "segmentation",
        "every_class",
    ]
)


def read(path: Path, coco: dict[str, Any], reading: Reading) -> None:
    categories = {_id(entry["id"]): str(entry["name"]) for entry in coco.get("categories", [])}
    entries = {
        _id(image["id"]): Entry(
            path,
            [str(image["file_name"])],
            size=(number(image.get("width") or 0), number(image.get("height") or 0)),
            complete=flag(image.get("complete", True)),
            unlabelled_classes=frozenset(
                categories[_id(category)] for category in image.get(_UNLABELLED) or []
            ),
            negatives=list(map(_corners, image.get("negative_bboxes") or [])),
        )
        for image in coco["images"]
    }
    if len(entries) < len(coco["images"]):
        raise DotboostError("two images have the same id")
    for annotation in coco.get("annotations") or []:
        image, category = _id(annotation["image_id"]), _id(annotation["category_id"])
        if image not in entries or category not in categories:
            missing = f"category {category}" if image in entries else f"image {image}"
            raise DotboostError(f"{missing} is used but not listed")
        entries[image].marks.append(_mark(annotation, categories[category]))
    reading.entries += entries.values()
    reading.classes += categories.values()


def _id(value: Any) -> str:
    """Tools write one id as 5, 5.0 and "5"."""
    return str(value).removesuffix(".0")


def _corners(bbox: Any) -> tuple[float, float, float, float]:
    if not isinstance(bbox, list) or len(bbox) != 4:
        raise DotboostError(f"a bbox must be x, y, width, height, got {bbox!r:.80}")
    x, y, width, height = map(number, bbox)
    return x, y, x + width, y + height


def _mark(annotation: dict[str, Any], name: str) -> Mark:
    ignored = flag(annotation.get("iscrowd")) or flag(annotation.get("ignore"))
    outline = (
        None if ignored and annotation.get("bbox") else _outline(annotation.get("segmentation"))
    )
    if outline and not annotation.get("bbox"):
        box = Mark.around(outline, name).box
    else:
        box = _corners(annotation["bbox"])
    extras = {key: value for key, value in annotation.items() if key not in _OWN_KEYS}
    metadata = extras["metadata"] if list(extras) == ["metadata"] else extras or None
    return Mark(
        box, None if ignored and annotation.get("every_class") else name, ignored, outline, metadata
    )


def _outline(segmentation: Any) -> Outline | None:
    if not segmentation:
        return None
    if isinstance(segmentation, list):
        polygons = list(map(points, segmentation))
        return [polygon for polygon in polygons if len(polygon) > 2] or None
    (height, width), runs = segmentation["size"], segmentation["counts"]
    runs = _unpack_runs(runs) if isinstance(runs, str) else runs
    if sum(runs) != height * width or height * width > MOST_PIXELS:
        raise DotboostError(f"a run-length mask does not fill its {width} x {height} image")
    columns = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height)
    return trace(columns.T) or None


def _unpack_runs(text: str) -> list[int]:
    """COCO packs a signed run five bits to a character, less the run two before it."""
    runs: list[int] = []
    value = shift = 0
    for character in text:
        group = ord(character) - ord("0")
        value |= (group & 31) << shift
        shift += 5
        if shift > 60:
            raise DotboostError("a run-length mask is damaged")
        if not group & 32:
            value -= (1 << shift) if group & 16 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs


def write(path: Path, samples: Sequence[Sample], class_names: Sequence[str]) -> None:
    """Images that are only in memory go into a new folder beside the file."""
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
        name = Path(os.path.relpath(file.resolve(), path.resolve().parent)).as_posix()
        images.append({"id": image_id, "file_name": name, "width": width, "height": height})
        images[-1] |= _coverage(sample)
        for label in sample.labels:
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    **_annotation(label, sample.name),
                }
            )
    categories = [{"id": index, "name": name} for index, name in enumerate(class_names, 1)]
    coco = {"images": images, "annotations": annotations, "categories": categories}
    write_file(path, json.dumps(coco).encode())


def _coverage(sample: Sample) -> dict[str, Any]:
    """What an image's labels leave open or rule out. Other readers pass over these keys."""
    negatives = [[x0, y0, x1 - x0, y1 - y0] for x0, y0, x1, y1 in sample.negatives.tolist()]
    lists = {
        _UNLABELLED: sorted(class_id + 1 for class_id in sample.unlabelled_classes),
        "negative_bboxes": negatives,
    }
    keys: dict[str, Any] = {} if sample.complete else {"complete": False}
    return keys | {key: values for key, values in lists.items() if values}


def _annotation(label: Label, image_name: str) -> dict[str, Any]:
    x0, y0, x1, y1 = label.box.tolist()
    optional = {
        "segmentation": [polygon.ravel().tolist() for polygon in label.outline or []] or None,
        "every_class": label.class_id == EVERY_CLASS or None,
        "metadata": plain_metadata(label.metadata, image_name),
    }
    return {
        "category_id": max(label.class_id, 0) + 1,
        "bbox": [x0, y0, x1 - x0, y1 - y0],
        "area": (x1 - x0) * (y1 - y0),
        "iscrowd": int(label.ignored),
        **{key: value for key, value in optional.items() if value is not None},
    }
