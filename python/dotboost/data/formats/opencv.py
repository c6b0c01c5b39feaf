"""The `info.dat` of `opencv_createsamples`, and the `bg.txt` beside it."""

import re
from pathlib import Path

from dotboost.data.formats.documents import read_lines
from dotboost.data.formats.entries import Entry, Mark, Reading, blamed_on
from dotboost.data.sample import DEFAULT_CLASS
from dotboost.errors import DotboostError

# A name may hold spaces, so it runs to its extension.
LINE = re.compile(r"(.{1,1000}?\.[A-Za-z]\w{1,3})\"?\s+(\d+)((?:\s+-?\d+)*+)")
_BACKGROUNDS = re.compile(r"(bg|neg|negatives?|backgrounds?)\.(txt|dat|lst)", re.IGNORECASE)


def read(path: Path, lines: list[tuple[str, str]], reading: Reading) -> None:
    for place, line in lines:
        with blamed_on(place):
            if not (match := LINE.fullmatch(line)) or len(match[3].split()) % 4:
                raise DotboostError(
                    "expected a file, a count, then x, y, width and height for each box"
                )
            values = iter(map(float, match[3].split()))
            marks = [
                Mark((x, y, x + w, y + h), DEFAULT_CLASS)
                for x, y, w, h in zip(*[values] * 4, strict=True)
            ]
            if len(marks) != int(match[2]):
                reading.problems.append(
                    ("took the boxes on the line where its count disagrees", place)
                )
            reading.entries.append(Entry(path, [match[1].strip('"')], marks))
    for listing in sorted(path.parent.iterdir()):
        if _BACKGROUNDS.fullmatch(listing.name) and listing != path:
            reading.entries += [
                Entry(listing, [line.strip('"')]) for _, line in read_lines(listing)
            ]
