"""Results as plain records, and those as the lines of each output format."""

import csv
import io
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from dotboost.batch.sources import source_name
from dotboost.batch.streaming import Result
from dotboost.data.formats.documents import read_json
from dotboost.data.formats.entries import blamed_on
from dotboost.data.locating import stem_of
from dotboost.errors import DotboostError
from dotboost.matcher.matches import Matches

Record: TypeAlias = dict[str, Any]
_POSE_DIGITS = {"center": 3, "angle": 3, "scale": 5, "residual": 3, "corners": 3, "matrix": 6}
_POSE_COLUMNS = ["center_x", "center_y", "angle", "scale", "residual"]


def heading(result: Result) -> Record:
    """Which picture a result is of."""
    frame = {} if result.frame is None else {"frame": result.frame}
    return {"image": source_name(result.source), **frame}


def as_record(result: Result) -> Record:
    found = result.found
    assert found is not None
    fields = {"confidence": 4, "xyxy": 2} | (_POSE_DIGITS if isinstance(found, Matches) else {})
    columns = {
        name: getattr(found, name).astype(float).round(digits).tolist()
        for name, digits in fields.items()
    }
    columns = {"class": found.names, "class_id": found.class_id.tolist(), **columns}
    return {
        **heading(result),
        "width": result.size[0],
        "height": result.size[1],
        "detections": [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ],
    }


def json_lines(records: Iterable[Record]) -> Iterator[str]:
    return (json.dumps(record) + "\n" for record in records)


def box_table(records: Iterable[Record], with_pose: bool) -> Iterator[str]:
    """One row per detection."""
    yield _row(
        [
            "image",
            "frame",
            "class",
            "confidence",
            "xmin",
            "ymin",
            "xmax",
            "ymax",
            *_POSE_COLUMNS * with_pose,
        ]
    )
    for record in records:
        for one in record["detections"]:
            pose = [*one["center"], *(one[name] for name in _POSE_COLUMNS[2:])] if with_pose else []
            yield _row(
                [
                    record["image"],
                    record.get("frame"),
                    one["class"],
                    one["confidence"],
                    *one["xyxy"],
                    *pose,
                ]
            )


def count_table(records: Iterable[Record], class_names: Sequence[str]) -> Iterator[str]:
    """One row per image, with a column for each class if there are several."""
    names = class_names if len(class_names) > 1 else []
    yield _row(["image", "frame", "count", *names])
    for record in records:
        counts = Counter(one["class"] for one in record["detections"])
        yield _row(
            [
                record["image"],
                record.get("frame"),
                counts.total(),
                *(counts[name] for name in names),
            ]
        )


def _row(cells: Iterable[Any]) -> str:
    """A spreadsheet would run text that starts like a formula, so an apostrophe goes before it."""
    risky = tuple("=+-@\t\r")
    line = io.StringIO()
    csv.writer(line).writerow(
        f"'{c}" if isinstance(c, str) and c.lstrip(" ").startswith(risky) else c for c in cells
    )
    return line.getvalue()[:-2] + "\n"


def coco_ids(
    labels: Path | None, class_names: Sequence[str], sources: dict[str, str]
) -> tuple[Callable[[Record], Any], list[Any]]:
    """The ids of a record's image and of each class: a COCO file's, or else by stem and order.

    `sources` holds the name of each, and a stem that no other has.
    """
    if labels is None:

        def by_stem(record: Record) -> int | str:
            stem = sources[record["image"]] + (f"-{record['frame']}" if "frame" in record else "")
            return int(stem) if stem.isascii() and stem.isdigit() else stem

        return by_stem, list(range(1, len(class_names) + 1))
    with blamed_on(labels):
        coco = read_json(labels)
        stems = Counter(stem_of(image["file_name"]) for image in coco["images"])
        images = {stem_of(image["file_name"]): image["id"] for image in coco["images"]}
        categories = {category["name"]: category["id"] for category in coco["categories"]}
        if missing := set(class_names) - categories.keys():
            raise DotboostError(f"it has no category {min(missing)}")
    for name in sources:
        if (count := stems[stem_of(name)]) != 1:
            raise DotboostError(f"{labels} lists {count} images named like {name}")
    return lambda record: images[stem_of(record["image"])], [categories[n] for n in class_names]


def coco_results(
    records: Iterable[Record], image_id: Callable[[Record], Any], categories: Sequence[Any]
) -> Iterator[str]:
    """One JSON list, as pycocotools reads it."""
    yield "["
    before = "\n"
    for record in records:
        for one in record["detections"]:
            x0, y0, x1, y1 = one["xyxy"]
            box = [x0, y0, round(x1 - x0, 2), round(y1 - y0, 2)]
            entry = {
                "image_id": image_id(record),
                "category_id": categories[one["class_id"]],
                "bbox": box,
            }
            yield before + json.dumps(
                {**entry, "score": one["confidence"], "file_name": record["image"]}
            )
            before = ",\n"
    yield "\n]\n"


def yolo_labels(record: Record) -> str:
    """The text of one image's label file."""
    lines = []
    for one in record["detections"]:
        x0, y0, x1, y1 = (
            min(max(side / whole, 0), 1)
            for side, whole in zip(
                one["xyxy"], [record["width"], record["height"]] * 2, strict=True
            )
        )
        lines.append(
            f"{one['class_id']} {(x0 + x1) / 2:.6f} {(y0 + y1) / 2:.6f} "
            f"{x1 - x0:.6f} {y1 - y0:.6f}\n"
        )
    return "".join(lines)
