"""Generated backgrounds, for when a user has too few real ones."""

from __future__ import annotations

import cv2
import numpy as np

from dotboost.arrays import Array, Bytes

_LETTERS = list("ABCDEFGHJKLMNPRSTUVWXYZ2345679aegksw")


def clutter(rng: np.random.Generator, width: int, height: int) -> Bytes:
    """A BGR picture of overlapping patches, strokes and writing, at every size."""
    canvas: Array = _clouds(rng, width, height, 5).clip(0, 255).astype(np.uint8)
    saturation = rng.uniform(0.1, 0.9)
    count = max(8, width * height // 700)
    # As in photographs, small things are far more common than large ones.
    radii = np.sort(4 / rng.uniform(0.03, 1, count) ** 0.9)[::-1] * rng.uniform(1, 2)
    greys = rng.uniform(0, 255, (count, 1))
    colours = (greys + saturation * (rng.uniform(0, 255, (count, 3)) - greys)).tolist()
    for radius, colour in zip(radii, colours, strict=True):
        centre = rng.uniform(0, (width, height))
        corners = np.rint(centre + radius * rng.normal(0, 0.8, (5, 2))).astype(np.int32)
        kind, thickness = rng.integers(6), int(rng.integers(1, 4))
        first, second = corners[0].tolist(), corners[1].tolist()
        if kind == 0:
            cv2.rectangle(canvas, first, second, colour, -1)
        elif kind == 1:
            axes = (round(radius), round(radius * rng.uniform(0.15, 0.7)))
            cv2.ellipse(canvas, first, axes, rng.uniform(0, 180), 0, 360, colour, -1, cv2.LINE_AA)
        elif kind == 2:
            cv2.polylines(canvas, [corners[:3]], False, colour, thickness, cv2.LINE_AA)
        elif kind == 3 and radius < 25:
            text = "".join(rng.choice(_LETTERS, 3))
            cv2.putText(
                canvas, text, first, cv2.FONT_HERSHEY_SIMPLEX, radius / 14, colour, thickness
            )
        else:
            cv2.fillPoly(canvas, [corners[: 3 + kind % 3]], colour, cv2.LINE_AA)
    grain = (_clouds(rng, width, height, max(2, width // 6)) - 128) * rng.uniform(0, 0.15)
    blurred = cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.4, 1.2))
    return (blurred + grain).clip(0, 255).astype(np.uint8)


def _clouds(rng: np.random.Generator, width: int, height: int, across: int) -> Array:
    shape = (max(2, across * height // width), across)
    coarse = rng.uniform(40, 215, (*shape, 1)) + rng.uniform(-30, 30, (*shape, 3))
    return cv2.resize(coarse.astype(np.float32), (width, height), interpolation=cv2.INTER_CUBIC)
