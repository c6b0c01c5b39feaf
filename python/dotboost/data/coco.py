"""The reader of COCO's JSON."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from dotboost.data.locating import ImageLocator
from dotboost.data.outlines import Outline, trace
from dotboost.data.sample import Label, Sample
from dotboost.errors import DotboostError
from dotboost.files import read_file

_STANDARD_KEYS = frozenset(
    ["id", "image_id", "category_id", "bbox", "area", "iscrowd", "ignore", "segmentation"]
)


def read(path: Path, locator: ImageLocator) -> tuple[list[Sample], list[str]]:
    """The samples and the class names. Categories that label nothing are left out."""
    content = read_file(path)
    try:
        coco = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise DotboostError(f"{path} is not valid JSON: {error}") from error
    if not isinstance(coco, dict) or "images" not in coco:
        raise DotboostError(f"{path} is not in COCO format: it has no list of images")
    try:
        return _convert(coco, locator)
    except KeyError as error:
        raise DotboostError(f"{path}: an entry lacks {error}") from error
    except (ValueError, TypeError, AttributeError, OverflowError, OSError) as error:
        raise DotboostError(f"{path}: {error}") from error


def _convert(coco: dict[str, Any], locator: ImageLocator) -> tuple[list[Sample], list[str]]:
    annotations = coco.get("annotations") or []
    # Tools write an id as a number in one place and as text in another.
    used = {str(annotation["category_id"]) for annotation in annotations}
    categories = {str(entry["id"]): str(entry["name"]) for entry in coco.get("categories", [])}
    if unknown := used - categories.keys():
        raise DotboostError(f"category {min(unknown)} is used but not listed")
    names = list(dict.fromkeys(name for key, name in categories.items() if key in used))
    class_ids = {key: names.index(categories[key]) for key in used}

    labels: dict[str, list[Label]] = {str(image["id"]): [] for image in coco["images"]}
    if len(labels) < len(coco["images"]):
        raise DotboostError("two images have the same id")
    for annotation in annotations:
        if str(annotation["image_id"]) not in labels:
            raise DotboostError(f"image {annotation['image_id']} has a box but is not listed")
        label = _label(annotation, class_ids[str(annotation["category_id"])])
        labels[str(annotation["image_id"])].append(label)
    files = [locator.find(image["file_name"]) for image in coco["images"]]
    pairs = zip(files, labels.values(), strict=True)
    return [Sample(file, found, str(file)) for file, found in pairs], names


def _label(annotation: dict[str, Any], class_id: int) -> Label:
    ignored = any(float(annotation.get(key) or 0) for key in ("iscrowd", "ignore"))
    outline = None if ignored else _outline(annotation.get("segmentation"))
    if outline and not annotation.get("bbox"):
        points = np.concatenate(outline)
        box = np.concatenate([points.min(axis=0), points.max(axis=0)])
    elif len(annotation["bbox"]) == 4:
        x, y, width, height = map(float, annotation["bbox"])
        box = np.array([x, y, x + width, y + height]).clip(-1e9, 1e9)
    else:
        raise DotboostError(f"a bbox must be x, y, width, height, got {annotation['bbox']!r:.80}")
    extras = {key: value for key, value in annotation.items() if key not in _STANDARD_KEYS}
    return Label(box.astype(np.float32), class_id, ignored, outline, extras or None)


def _outline(segmentation: Any) -> Outline | None:
    if not segmentation:
        return None
    if isinstance(segmentation, list):
        polygons = [np.array(points, np.float32).reshape(-1, 2) for points in segmentation]
        return [polygon for polygon in polygons if len(polygon) > 2] or None
    (height, width), runs = segmentation["size"], segmentation["counts"]
    runs = _unpack_runs(runs) if isinstance(runs, str) else runs
    if sum(runs) != height * width or height * width > 1 << 30:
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
        if not group & 32:
            value -= (1 << shift) if group & 16 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
