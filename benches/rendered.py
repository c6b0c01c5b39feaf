"""Flat parts rendered at exact poses over photographs."""

from typing import NamedTuple

import cv2
import numpy as np
from dotboost.geometry.warping import turning
from dotboost.io.images import as_pixels, image_files
from sets import folder

_FINE, _DISTANCE = 16, 6


class Part(NamedTuple):
    """A rim and, running the other way, a hole. They fit a circle of `size` about the origin."""

    polygons: list
    size: float
    colour: np.ndarray

    @classmethod
    def random(cls, rng, size):
        corners = rng.integers(7, 13)
        turn = (np.arange(corners) + rng.uniform(-0.35, 0.35, corners)) / corners
        rim = rng.uniform(0.5, 1, corners) * np.exp(2j * np.pi * turn)
        hole = 0.2 * np.exp(2j * np.pi * rng.random()) + 0.16 * np.exp(
            np.arange(40) * -2j * np.pi / 40
        )
        polygons = [
            points[:, None].view(float) * size / 2 / np.abs(rim).max() for points in (rim, hole)
        ]
        return cls(polygons, size, rng.choice([20, 235]) + rng.uniform(-20, 20, 3))

    def draw(self, image, centre, angle=0.0, scale=1.0):
        """Blend it into a float image, with coverage exact along each of 16 lines per pixel."""
        side = int(self.size * scale) + 4
        left, top = corner = np.floor(np.subtract(centre, side / 2)).astype(int)
        rows, cover = (np.arange(side * _FINE) + 0.5) / _FINE, np.zeros((side * _FINE, side))
        for polygon in self.polygons:
            points = polygon @ turning(np.radians(angle)).T * scale + centre - corner
            for (x0, y0), (x1, y1) in zip(points, np.roll(points, -1, axis=0), strict=True):
                crossed = (rows >= y0) != (rows >= y1)
                x = x0 + (rows[crossed, None] - y0) * (x1 - x0) / (y1 - y0)
                cover[crossed] += np.sign(y0 - y1) * np.clip(np.arange(1, side + 1) - x, 0, 1)
        cover = cover.reshape(side, _FINE, side, 1).mean(axis=1)
        patch = image[top : top + side, left : left + side]
        patch += cover * (self.colour - patch)

    def leaning(self, tilt, axis):
        """As seen from six times its size, leaning by `tilt` about an axis. Both are degrees."""
        turn, (cos, sin) = turning(np.radians(axis)), turning(np.radians(tilt))[0]

        def seen(polygon):
            along, across = (polygon @ turn).T
            depth = 1 + across * sin / (_DISTANCE * self.size)
            return np.column_stack([along / depth, across * cos / depth]) @ turn.T

        return self._replace(polygons=list(map(seen, self.polygons)), size=1.05 * self.size)

    def template(self):
        """On plain grey, with no mask."""
        side = 2 * int(self.size / 2) + 16
        image = np.full((side, side, 3), 128, np.float32)
        self.draw(image, (side / 2, side / 2))
        return np.rint(cv2.GaussianBlur(image, (0, 0), 0.7)).astype(np.uint8)


def photographs(rng, width, height):
    """A float image tiled with photographs at their own resolution."""
    files = image_files(folder("backgrounds"))
    rows = [
        [as_pixels(files[rng.integers(len(files))])[:320, :320] for _ in range(0, width, 320)]
        for _ in range(0, height, 320)
    ]
    return np.vstack([np.hstack(row) for row in rows])[:height, :width].astype(np.float32)


def photographed(rng, image):
    """With blur of 0.6 to 1.2 pixels, and noise of 4 grey levels in each channel."""
    blurred = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.6, 1.2))
    return (
        np.rint(blurred + 4 * rng.standard_normal(image.shape, np.float32))
        .clip(0, 255)
        .astype(np.uint8)
    )


def scene(rng, part, dimmed):
    """Four of the part and two of other shapes; and each one's pose, and if it is hidden."""
    pitch = int(1.25 * part.size) + 40
    image = photographs(rng, max(640, 3 * pitch), max(480, 2 * pitch))
    image = 128 + (image - 128) * (0.35 if dimmed else 1)
    behind, cell, poses = image.copy(), np.array(image.shape[1::-1]) / (3, 2), []
    for index, slot in enumerate(rng.permutation(6)):
        centre = cell * (slot % 3 + 0.5, slot // 3 + 0.5) + rng.uniform(-12, 12, 2)
        angle, scale = rng.uniform(-180, 180), np.exp(rng.uniform(*np.log([0.8, 1.25])))
        drawn = part if index < 4 else Part.random(rng, part.size)._replace(colour=part.colour)
        before = image.copy()
        drawn.draw(image, centre, angle, scale)
        if index == 0:
            y, x = np.nonzero((image != before).any(axis=2))
            depth = np.column_stack([x, y]) @ turning(rng.uniform(0, 2 * np.pi))[0]
            hidden = depth > np.quantile(depth, 0.8)
            image[y[hidden], x[hidden]] = behind[y[hidden], x[hidden]]
        if index < 4:
            poses.append((*centre, angle, scale, index == 0))
    return photographed(rng, image), np.array(poses)
