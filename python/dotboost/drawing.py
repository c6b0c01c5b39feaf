"""Boxes and captions drawn onto images."""

from collections.abc import Sequence

import cv2
import numpy as np

from dotboost.arrays import Bytes, Floats, Indices
from dotboost.data.images import Image, as_pixels, with_channels

_FONT = cv2.FONT_HERSHEY_SIMPLEX


def class_colour(class_id: int) -> list[int]:
    """A bright BGR colour. Steps of the golden angle keep any few classes far apart in hue."""
    hue = (55 + 68.75 * class_id) % 180
    return cv2.cvtColor(np.array([[[hue, 190, 255]]], np.uint8), cv2.COLOR_HSV2BGR)[0, 0].tolist()


def draw_boxes(image: Image, xyxy: Floats, class_id: Indices, captions: Sequence[str]) -> Bytes:
    """A BGR copy of the image. The first box is drawn last, so that it stays legible."""
    canvas = with_channels(as_pixels(image), 3).copy()
    zoom = max(1.0, max(canvas.shape[:2]) / 900)
    for box, index, caption in reversed(list(zip(xyxy, class_id, captions, strict=True))):
        x0, y0, x1, y1 = (round(float(side)) for side in box)
        colour = class_colour(int(index))
        cv2.rectangle(canvas, (x0, y0), (x1 - 1, y1 - 1), colour, round(2 * zoom))
        (width, height), descent = cv2.getTextSize(caption, _FONT, 0.42 * zoom, round(zoom))
        left = max(0, min(x0, canvas.shape[1] - width - 2))
        top = max(0, y0 - height - descent)
        cv2.rectangle(canvas, (left, top), (left + width + 2, top + height + descent), colour, -1)
        corner = (left + 1, top + height + 1)
        cv2.putText(
            canvas, caption, corner, _FONT, 0.42 * zoom, (0, 0, 0), round(zoom), cv2.LINE_AA
        )
    return canvas
