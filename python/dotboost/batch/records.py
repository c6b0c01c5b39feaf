"""Results as records: plain dictionaries, which every output format is written from."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from dotboost.batch.job import Result
from dotboost.batch.sources import source_name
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
    columns = {"class": found.names, "class_id": found.class_id.tolist()}
    for name in fields_of(found):
        columns[name] = getattr(found, name).astype(float).round(_DECIMALS[name]).tolist()
    record = heading(result)
    record["width"], record["height"] = result.size
    record["detections"] = [
        dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
    ]
    return record


def json_lines(records: Iterable[Record]) -> Iterator[str]:
    return (json.dumps(record) + "\n" for record in records)


def flattened(value: Any) -> list[Any]:
    """A number or nested lists of them, as one list."""
    return [n for part in value for n in flattened(part)] if isinstance(value, list) else [value]
