"""Results as records: plain dictionaries, which every output format is written from."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from dotboost.batch.job import Result
from dotboost.batch.sources import source_name
from dotboost.matcher.differences import Differences
from dotboost.model.detections import Detections

Record: TypeAlias = dict[str, Any]
# Each array that a result may have, with the decimal places that are kept.
_DECIMALS = {
    "confidence": 4,
    "xyxy": 2,
    "center": 3,
    "angle": 3,
    "scale": 5,
    "residual": 3,
    "corners": 3,
    "matrix": 6,
    "homography": 9,
    "world_center": 6,
    "world_angle": 3,
}
_TIME_DECIMALS = 6


def fields_of(found: Detections) -> list[str]:
    """The names of the arrays that a result has, and that its record will hold."""
    if isinstance(found, Differences):
        return [*fields_of(found.parts), "verdict", "differences"]
    return [name for name in _DECIMALS if getattr(found, name, None) is not None]


def heading(result: Result) -> Record:
    """Which picture a result is of."""
    record: Record = {"image": source_name(result.source)}
    if result.frame is not None:
        record["frame"] = result.frame
    if result.time is not None:
        record["time"] = round(result.time, _TIME_DECIMALS)
    return record


def as_record(result: Result) -> Record:
    """The record of a result that is no error."""
    found = result.found
    assert found is not None
    record = heading(result)
    record["width"], record["height"] = result.size
    record["detections"] = _inspected(found) if isinstance(found, Differences) else _rows(found)
    return record


def _rows(found: Detections) -> list[Record]:
    """One for each detection."""
    columns = {"class": found.names, "class_id": found.class_id.tolist()}
    for name, decimals in _DECIMALS.items():
        if (values := getattr(found, name, None)) is not None:
            columns[name] = values.astype(float).round(decimals).tolist()
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _inspected(found: Differences) -> list[Record]:
    """One for each part, with its verdict and the places where it differs."""
    parts = _rows(found.parts)
    for part, verdict in zip(parts, found.verdicts, strict=True):
        part |= {"verdict": verdict, "differences": []}
    for index, place in zip(found.part, _rows(found), strict=True):
        parts[index]["differences"].append({key: place[key] for key in ("confidence", "xyxy")})
    return parts


def json_lines(records: Iterable[Record]) -> Iterator[str]:
    return (json.dumps(record) + "\n" for record in records)


def flattened(value: Any) -> list[Any]:
    """A number or nested lists of them, as one list."""
    return [n for part in value for n in flattened(part)] if isinstance(value, list) else [value]
