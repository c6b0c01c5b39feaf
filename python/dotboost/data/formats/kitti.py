"""KITTI: one text file per image, with 15 fields to an object, or 16 with a score."""

import re

from dotboost.data.formats.documents import Lines
from dotboost.data.formats.entries import Annotation, LabelFile, blamed_on, number
from dotboost.errors import DotboostError

LINE = re.compile(r"([^\d\s]\S*(?: [^\d\s-]\S*){0,5})((?:\s+[-+.,\deE]+){14,15})")


def read(file: LabelFile, lines: Lines) -> None:
    record = file.add_own_image()
    for place, line in lines:
        with blamed_on(place):
            if not (match := LINE.fullmatch(line)):
                raise DotboostError("expected a class and 14 numbers")
            truncated, occluded, alpha, x0, y0, x1, y1 = map(number, match[2].split()[:7])
            ignored = match[1].lower() == "dontcare"
            fields = {"truncated": truncated, "occluded": occluded, "alpha": alpha}
            record.annotations.append(
                Annotation((x0, y0, x1, y1), None if ignored else match[1], ignored, fields=fields)
            )
