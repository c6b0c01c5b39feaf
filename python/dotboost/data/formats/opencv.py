"""The `info.dat` of `opencv_createsamples`, and the `bg.txt` beside it."""

import re

from dotboost.data.formats.documents import Lines, read_lines
from dotboost.data.formats.entries import Annotation, LabelFile, blamed_on, from_corner
from dotboost.data.sample import DEFAULT_CLASS
from dotboost.errors import DotboostError

# A name may hold spaces, so it runs to its extension.
_IMAGE = r"(.{1,1000}?\.[A-Za-z]\w{1,3})\"?\s+(\d+)"
# A line with no box cannot tell the format, for a list of images and their classes looks the same.
LINE = re.compile(rf"{_IMAGE}(?:\s+-?\d+){{4,}}+")
_BOXES = re.compile(rf"{_IMAGE}((?:\s+-?\d+)*+)")
_BACKGROUNDS = re.compile(r"(bg|neg|negatives?|backgrounds?)\.(txt|dat|lst)", re.IGNORECASE)


def read(file: LabelFile, lines: Lines) -> None:
    for place, line in lines:
        with blamed_on(place):
            if not (match := _BOXES.fullmatch(line)) or len(match[3].split()) % 4:
                raise DotboostError(
                    "expected a file, a count, then x, y, width and height for each box"
                )
            values = list(map(float, match[3].split()))
            boxes = [from_corner(*values[at : at + 4]) for at in range(0, len(values), 4)]
            if len(boxes) != int(match[2]):
                file.problems.append(
                    ("took the boxes on the line where its count disagrees", place)
                )
            annotations = [Annotation(box, DEFAULT_CLASS) for box in boxes]
            file.add(match[1].strip('"'), annotations=annotations)
    for listing in sorted(file.path.parent.iterdir()):
        if _BACKGROUNDS.fullmatch(listing.name) and listing != file.path:
            for _, line in read_lines(listing):
                file.add(line.strip('"'))
