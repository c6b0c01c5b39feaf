"""YOLO: one text file per image, with coordinates as shares of its sides."""

import re
from collections.abc import Sequence

from dotboost.data.formats.documents import Lines
from dotboost.data.formats.entries import (
    Annotation,
    LabelFile,
    blamed_on,
    from_centre,
    number,
    points,
)
from dotboost.errors import DotboostError

LINE = re.compile(r"\d+(?:[.,]0*)?(?:\s+[-+.,\deE]+){4,}+")
# A coordinate may overhang the image, but one beyond this is in pixels.
_LARGEST = 2.0


def read(file: LabelFile, lines: Lines, names: Sequence[str], has_keypoints: bool) -> None:
    """Read boxes and polygons. Keypoints, confidences and track ids after them are passed over."""
    rows = []
    for place, line in lines:
        with blamed_on(place):
            if not LINE.fullmatch(line):
                raise DotboostError("expected a class number, then a box or a polygon")
            index, *values = map(number, line.split())
            if names and index >= len(names):
                raise DotboostError(
                    f"class {index:.0f} is not among the {len(names)} that are named"
                )
            rows.append((place, names[int(index)] if names else f"{index:.0f}", values))
    has_keypoints = has_keypoints or _end_in_keypoints([values for _, _, values in rows])
    has_ids = _end_in_track_ids([values for _, _, values in rows])
    record = file.add_own_image(relative=True, optional=not rows)
    for place, name, values in rows:
        # Coordinates come in pairs, so one value that is left over is a confidence.
        count = 4 if has_keypoints else max(4, (len(values) - has_ids) // 2 * 2)
        if max(map(abs, values[:count])) > _LARGEST:
            raise DotboostError(
                f"{place}: YOLO coordinates run from 0 to 1, and these seem to be pixels"
            )
        record.annotations.append(
            Annotation(from_centre(*values[:4]), name)
            if count == 4
            else Annotation.around([points(values[:count])], name)
        )


def _end_in_keypoints(rows: list[list[float]]) -> bool:
    """Whether each box is followed by x, y and a visibility, of which one is 2, for "seen"."""
    visibilities = {value for values in rows for value in values[6::3]}
    return all(len(row) % 3 == 1 for row in rows) and {2} <= visibilities <= {0, 1, 2}


def _end_in_track_ids(rows: list[list[float]]) -> bool:
    """Whether each row ends in a whole number, of which one is too large for a coordinate."""
    return all(row[-1].is_integer() for row in rows) and any(row[-1] > 1 for row in rows)
