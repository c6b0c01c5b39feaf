"""Boxes, poses and captions drawn onto images."""

from collections.abc import Sequence

import cv2
import numpy as np

from dotboost.arrays import Bytes, Floats, Indices
from dotboost.io.images import Image, as_pixels
from dotboost.io.pixels import with_channels

_FONT = cv2.FONT_HERSHEY_SIMPLEX
# Lines and letters grow with an image beyond this many pixels, as a screen then shrinks it.
_SCREEN = 900
# Edge points are magenta, which few parts are, so that they show on the edges that they cover.
_EDGE_COLOUR = (255, 0, 255)


def class_colour(class_id: int) -> list[int]:
    """A bright BGR colour, or grey for none. Steps of the golden angle keep hues far apart."""
    if class_id < 0:
        return [170, 170, 170]
    hue = (55 + 68.75 * class_id) % 180
    return cv2.cvtColor(np.array([[[hue, 190, 255]]], np.uint8), cv2.COLOR_HSV2BGR)[0, 0].tolist()


def printable(text: str) -> str:
    """A file's name may not be valid text, and such text crashes OpenCV."""
    return text.encode(errors="replace").decode()


def draw_outlines(
    image: Image, corners: Floats, class_id: Indices, captions: Sequence[str]
) -> Bytes:
    """A BGR copy of the image with polygons on it, each captioned at its first corner.

    The first polygon is drawn last, so that it stays legible.
    """
    canvas = with_channels(as_pixels(image), 3).copy()
    zoom = _zoom(canvas)
    style = (_FONT, 0.42 * zoom)
    for polygon, index, caption in reversed(list(zip(corners, class_id, captions, strict=True))):
        points, colour = np.rint(polygon - 0.5).astype(np.int32), class_colour(int(index))
        cv2.polylines(canvas, [points], True, colour, round(2 * zoom), cv2.LINE_AA)
        if caption := printable(caption):
            (width, height), descent = cv2.getTextSize(caption, *style, round(zoom))
            size = np.array([width + 2, height + descent])
            left, top = (points[0] - (0, size[1])).clip(
                0, np.maximum(0, canvas.shape[1::-1] - size)
            )
            cv2.rectangle(canvas, (left, top, *size), colour, -1)
            corner = (left + 1, top + height + 1)
            cv2.putText(canvas, caption, corner, *style, (0, 0, 0), round(zoom), cv2.LINE_AA)
    return canvas


def draw_poses(image: Image, edges: Sequence[Floats], arrows: Floats, class_id: Indices) -> Bytes:
    """A BGR copy of the image with each object's edge points, and its arrow from tail to tip."""
    canvas = with_channels(as_pixels(image), 3).copy()
    width = round(_zoom(canvas))
    for points, arrow, index in zip(edges, arrows, class_id, strict=True):
        # Each point is a line of no length, so that one call draws them all.
        dots = np.repeat(np.floor(points).astype(np.int32)[:, None], 2, axis=1)
        cv2.polylines(canvas, list(dots), False, _EDGE_COLOUR, width)
        tail, tip = np.floor(arrow).astype(int).tolist()
        cv2.arrowedLine(canvas, tail, tip, class_colour(int(index)), width, cv2.LINE_AA, 0, 0.2)
    return canvas


def _zoom(canvas: Bytes) -> float:
    return max(1.0, max(canvas.shape[:2]) / _SCREEN)


def draw_heat(image: Image, heat: Floats) -> Bytes:
    """A BGR copy of the image, dimmed, under a map of values from 0 to 1."""
    colours = cv2.applyColorMap((255 * np.sqrt(heat)).astype(np.uint8), cv2.COLORMAP_INFERNO)
    return np.asarray(cv2.addWeighted(with_channels(as_pixels(image), 3), 0.45, colours, 0.65, 0))
