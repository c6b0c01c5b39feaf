"""KITTI: one text file per image, with 15 fields to an object, or 16 with a score."""

import re
from pathlib import Path

from dotboost.data.formats.entries import Entry, Mark, Reading, blamed_on, number
from dotboost.errors import DotboostError

LINE = re.compile(r"([^\d\s]\S*(?: [^\d\s-]\S*){0,5})((?:\s+[-+.,\deE]+){14,15})")


def read(path: Path, lines: list[tuple[str, str]], reading: Reading) -> None:
    marks = []
    for place, line in lines:
        with blamed_on(place):
            if not (match := LINE.fullmatch(line)):
                raise DotboostError("expected a class and 14 numbers")
            _, _, alpha, x0, y0, x1, y1 = map(number, match[2].split()[:7])
            ignored = match[1].lower() == "dontcare"
            marks.append(
                Mark(
                    (x0, y0, x1, y1), None if ignored else match[1], ignored, None, {"alpha": alpha}
                )
            )
    reading.entries.append(Entry(path, [path.stem], marks))
