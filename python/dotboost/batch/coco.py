"""Records as COCO results, and the ids of their images and classes."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from dotboost.batch.records import Record, flattened
from dotboost.data.formats.documents import read_json
from dotboost.errors import DotboostError


class Ids(NamedTuple):
    """The id of a record's image, and that of each class."""

    image: Callable[[Record], Any]
    categories: Sequence[Any]


def ids_by_stem(stems: Mapping[str, str], class_count: int) -> Ids:
    """Each image's id is its stem, as a number if it is one; classes count from 1.

    Args:
        stems: The name of each source, and a stem that no other has.
    """
    # `7` keeps its number, whether `007` comes before it or after.
    taken, ids = set(stems.values()), dict[str, int | str]()
    for name, stem in stems.items():
        ids[name] = stem
        if stem.isascii() and stem.isdigit():
            plain = str(int(stem))
            if plain == stem or plain not in taken:
                ids[name] = int(stem)
                taken.add(plain)

    def image(record: Record) -> int | str:
        if "frame" not in record:
            return ids[record["image"]]
        stem = f"{stems[record['image']]}-{record['frame']}"
        return f"{stem}~frame" if stem in taken else stem

    return Ids(image, range(1, class_count + 1))


def ids_from_file(labels: Path, names: Iterable[str], class_names: Sequence[str]) -> Ids:
    """The ids that a COCO file gives to these sources and classes."""
    coco = read_json(labels)
    # Each tail of a listed path, from the stem alone to the whole, with the ids that end so.
    by_tail = defaultdict[tuple[str, ...], set[Any]](set)
    try:
        categories = {category["name"]: category["id"] for category in coco["categories"]}
        for entry in coco["images"]:
            for tail in _tails(entry["file_name"]):
                by_tail[tail].add(entry["id"])
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DotboostError(
            f"cannot read {labels}: it is not COCO labels ({error!s:.200})"
        ) from error
    if missing := set(class_names) - categories.keys():
        raise DotboostError(f"{labels} has no category {min(missing)}")
    owners: dict[Any, str] = {}
    for name in names:
        tails = (by_tail[tail] for tail in _tails(os.path.abspath(name)) if tail in by_tail)
        if len(candidates := next(tails, set())) != 1:
            raise DotboostError(f"{labels} lists {len(candidates)} images named like {name}")
        if (owner := owners.setdefault(min(candidates), name)) != name:
            raise DotboostError(f"{labels} has one image for both {owner} and {name}")
    numbers = {name: number for number, name in owners.items()}

    def image(record: Record) -> Any:
        if "frame" in record:
            raise DotboostError(f"{labels} has no ids for the frames of {record['image']}")
        return numbers[record["image"]]

    return Ids(image, [categories[name] for name in class_names])


def results(records: Iterable[Record], ids: Ids) -> Iterator[str]:
    """One JSON list, as pycocotools reads it. A turned box is also a polygon."""
    yield "["
    before = "\n"
    for record in records:
        when: Record = {key: record[key] for key in ("frame", "time") if key in record}
        for one in record["detections"]:
            x0, y0, x1, y1 = one["xyxy"]
            entry = {
                "image_id": ids.image(record),
                "category_id": ids.categories[one["class_id"]],
                "bbox": [x0, y0, round(x1 - x0, 2), round(y1 - y0, 2)],
                "score": one["confidence"],
                "file_name": record["image"],
                **when,
                **{key: one[key] for key in ("angle", "world_center", "world_angle") if key in one},
            }
            if "corners" in one:
                entry["segmentation"] = [flattened(one["corners"])]
            yield before + json.dumps(entry)
            before = ",\n"
    yield "\n]\n"


def _tails(name: str) -> list[tuple[str, ...]]:
    """The ends of a path with either kind of slash, longest first, without suffix or case."""
    path = PureWindowsPath(name.casefold())
    parts = (*path.parent.parts, path.stem)
    return [parts[start:] for start in range(len(parts))]
