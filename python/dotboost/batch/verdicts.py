"""A job that inspects each part that it matches, and the records of its results."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from dotboost.arrays import Bytes
from dotboost.batch import records
from dotboost.batch.job import Job, Result
from dotboost.batch.records import Record
from dotboost.matcher.differences import Differences
from dotboost.matcher.matches import Matches
from dotboost.matcher.model import Matcher
from dotboost.model.detections import Detections


class InspectionJob(Job):
    """A matcher's job, which gives the differences of its matches."""

    def find(self, pixels: Bytes) -> Differences:
        parts = super().find(pixels)
        assert isinstance(self.model, Matcher) and isinstance(parts, Matches)
        return self.model.differences(pixels, parts)


def fields_of(found: Detections) -> list[str]:
    """As `records.fields_of`. Differences are written as two more fields of their parts."""
    if isinstance(found, Differences):
        return [*records.fields_of(found.parts), "verdict", "differences"]
    return records.fields_of(found)


def as_record(result: Result) -> Record:
    """As `records.as_record`, with each part's verdict and differences if it was inspected."""
    if not isinstance(result.found, Differences):
        return records.as_record(result)
    record = records.as_record(replace(result, found=result.found.parts))
    parts = record["detections"]
    for part, verdict in zip(parts, result.found.verdicts, strict=True):
        part |= {"verdict": verdict, "differences": []}
    places = records.as_record(result)["detections"]
    for index, place in zip(result.found.part, places, strict=True):
        parts[index]["differences"].append({key: place[key] for key in ("confidence", "xyxy")})
    return record


def for_table(inspected: Iterable[Record]) -> Iterator[Record]:
    """The records with each part's differences as one cell: "x0 y0 x1 y1; x0 y0 x1 y1"."""
    for record in inspected:
        for part in record["detections"]:
            each = (" ".join(map(str, place["xyxy"])) for place in part["differences"])
            part["differences"] = "; ".join(each)
        yield record
