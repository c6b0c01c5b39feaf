"""A generated data set of little robots over clutter, for the demo."""

import cv2
import numpy as np

from dotboost.arrays import Array, Bytes, Floats
from dotboost.data.clutter import clutter
from dotboost.data.dataset import Dataset
from dotboost.geometry import boxes

_SPRITE = 200


def robots(count: int, seed: int, size: tuple[int, int] = (640, 480)) -> Dataset:
    """Frames with two to five robots each, varied in build, colour, size and tilt."""
    frames = [_frame(rng, size) for rng in np.random.default_rng(seed).spawn(count)]
    labels = [["robot"] * len(xyxy) for _, xyxy in frames]
    return Dataset.from_arrays([image for image, _ in frames], [xyxy for _, xyxy in frames], labels)


def _frame(rng: np.random.Generator, size: tuple[int, int]) -> tuple[Bytes, Floats]:
    image = clutter(rng, *size).astype(np.float32)
    placed = np.empty((0, 4), np.float32)
    for _ in range(rng.integers(2, 6)):
        side = round(min(size) * rng.uniform(0.16, 0.4))
        sprite = cv2.resize(_robot(rng), (side, side), interpolation=cv2.INTER_AREA)
        left, top = rng.integers(0, np.subtract(size, side))
        x, y, width, height = cv2.boundingRect((sprite[..., 3] > 127).astype(np.uint8))
        box = np.array([left + x, top + y, left + x + width, top + y + height], np.float32)
        if not boxes.intersection(placed, box).any():
            patch = image[top : top + side, left : left + side]
            patch += sprite[..., :3] - patch * (sprite[..., 3:] / 255)
            placed = np.vstack([placed, box])
    image += 3 * rng.standard_normal((*image.shape[:2], 1), np.float32)
    return image.clip(0, 255).astype(np.uint8), placed


def _robot(rng: np.random.Generator) -> Array:
    """A BGRA sprite, black where it is clear."""
    sprite = np.zeros((_SPRITE, _SPRITE, 4), np.uint8)
    paint, trim = ([*rng.uniform(90, 255, 3), 255] for _ in range(2))
    ink, white = [30.0, 30, 30, 255], [250.0, 250, 250, 255]
    head, body, eye = rng.integers((26, 28, 7), (38, 42, 11)).tolist()

    def block(x0: int, y0: int, x1: int, y1: int, colour: list[float]) -> None:
        cv2.rectangle(sprite, (100 + x0, y0), (100 + x1, y1), colour, -1)
        cv2.rectangle(sprite, (100 + x0, y0), (100 + x1, y1), ink, 3)

    for side in (-1, 1):
        hand = (100 + side * (body + int(rng.integers(14, 26))), int(rng.integers(75, 135)))
        cv2.line(sprite, (100 + side * body, 100), hand, ink, 13)
        cv2.line(sprite, (100 + side * body, 100), hand, trim, 7)
        block(side * 7, 145, side * 24, int(rng.integers(172, 182)), trim)
    cv2.line(sprite, (100, 40), (100, 24), ink, 4)
    cv2.circle(sprite, (100, 22), 7, trim, -1)
    block(-body, 88, body, 148, paint)
    block(-head, 38, head, 84, paint)
    block(-14, 72, 14, 76, white)
    block(-int(rng.integers(6, 20)), 104, int(rng.integers(6, 20)), 128, trim)
    for side in (-1, 1):
        cv2.circle(sprite, (100 + side * head // 2, 56), eye, white, -1)
        cv2.circle(sprite, (100 + side * head // 2, 56), eye // 2, ink, -1)
    tilt = cv2.getRotationMatrix2D((100, 100), rng.uniform(-12, 12), 1)
    return cv2.warpAffine(sprite, tilt, (_SPRITE, _SPRITE))
