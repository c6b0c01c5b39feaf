"""DOTA: one text file per image, with four corners, a class and a difficulty to an object."""

import re

from dotboost.data.formats.documents import Lines
from dotboost.data.formats.entries import Annotation, LabelFile, blamed_on, number, points
from dotboost.errors import DotboostError

_HEADER = r"(?:imagesource|gsd|acquisition dates?):.*"
_CORNERS = r"((?:[-+.,\deE]++\s++){8})"
# A class that is a number cannot tell the format, for YOLO's polygons look the same.
LINE = re.compile(rf"{_HEADER}|{_CORNERS}(?![-+.,\deE\s]*$).+")
_OBJECT = re.compile(rf"{_CORNERS}(\S+(?: \S+)*?)(?:\s+(\d))?")


def read(file: LabelFile, lines: Lines) -> None:
    record = file.add_own_image()
    for place, line in lines:
        with blamed_on(place):
            if match := _OBJECT.fullmatch(line):
                corners = points(list(map(number, match[1].split())))
                difficult = match[3] not in (None, "0")
                record.annotations.append(Annotation.around([corners], match[2], difficult))
            elif not re.fullmatch(_HEADER, line):
                raise DotboostError("expected four corners, a class, and perhaps a difficulty")
