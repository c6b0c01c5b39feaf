"""Small pictures laid out on one sheet."""

from collections.abc import Sequence

import cv2
import numpy as np

from dotboost.arrays import Array, Bytes
from dotboost.dot.masks import unpack
from dotboost.io.pixels import with_channels
from dotboost.viz.drawing import printable

_WIDTH, _GAP, _PAPER = 1400, 8, 245
_CELL = 9


def fitted(image: Array, side: int) -> Bytes:
    """In BGR, with its longer side this long."""
    zoom = side / max(image.shape[:2])
    size = [max(1, round(length * zoom)) for length in image.shape[1::-1]]
    resized: Bytes = np.asarray(
        cv2.resize(image, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
    )
    return with_channels(resized, 3)


def template_picture(template: Bytes, colour: tuple[int, int, int] = (255, 255, 255)) -> Bytes:
    """A stroke along the edge for each bit, a dot for "flat", and black where the mask is off."""
    picture = np.repeat(np.repeat((template > 0) * np.uint8(55), _CELL, 0), _CELL, 1)
    picture = with_channels(picture, 3)
    for row, column, bit in np.argwhere(unpack(template)):
        middle, angle = (np.array([column, row]) + 0.5) * _CELL - 0.5, (bit + 0.5) * np.pi / 7
        along = np.array([-np.sin(angle), np.cos(angle)]) * (_CELL / 2 - 0.5 if bit < 7 else 0.5)
        start, end = (
            np.rint(16 * point).astype(int).tolist() for point in (middle - along, middle + along)
        )
        cv2.line(picture, start, end, colour, 1, cv2.LINE_AA, 4)
    return picture


def sheet(sections: Sequence[tuple[str, Sequence[Bytes]]]) -> Bytes:
    """Each section's title, then its pictures in rows."""
    titles, placed, top = [], [], 0
    for title, pictures in sections:
        titles.append((title, top + 26))
        left, top, tallest = _GAP, top + 36, 0
        for picture in pictures:
            picture = (
                fitted(picture, _WIDTH - 2 * _GAP)
                if picture.shape[1] > _WIDTH - 2 * _GAP
                else picture
            )
            if left + picture.shape[1] > _WIDTH:
                left, top, tallest = _GAP, top + tallest + _GAP, 0
            placed.append((left, top, picture))
            left, tallest = left + picture.shape[1] + _GAP, max(tallest, len(picture))
        top += tallest + _GAP
    canvas = np.full((top, _WIDTH, 3), _PAPER, np.uint8)
    for title, y in titles:
        cv2.putText(
            canvas,
            printable(title),
            (_GAP, y),
            cv2.FONT_HERSHEY_SIMPLEX,
            0.6,
            (30, 30, 30),
            1,
            cv2.LINE_AA,
        )
    for left, y, picture in placed:
        canvas[y : y + len(picture), left : left + picture.shape[1]] = picture
    return canvas
