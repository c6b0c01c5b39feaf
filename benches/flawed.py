"""Printed parts, good or flawed, rendered under changing light."""

from typing import NamedTuple

import cv2
import numpy as np
from dotboost.geometry.warping import opencv_matrix, turning
from rendered import Part, photographs

GROUNDS = ["the sample's", "another colour", "textured", "photographs"]
FLAWS = ["chip", "scratch", "hairline", "nick"]
# Samples per pixel, along each axis.
_FINE = 4


class Printed(NamedTuple):
    """A part's colour and opacity at `_FINE` times its size, and the colour that it lies on."""

    colour: np.ndarray
    opacity: np.ndarray
    ground: np.ndarray

    @classmethod
    def random(cls, rng):
        """90 to 160 pixels across, dark or pale, with a hole; two in three have print on them."""
        shape = Part.random(rng, rng.uniform(90, 160))
        side = _FINE * (int(shape.size) + 16)
        polygons = [
            np.rint(_FINE * points + side / 2).astype(np.int32) for points in shape.polygons
        ]
        opacity = cv2.fillPoly(np.zeros((side, side), np.uint8), polygons, 1)
        pale = rng.random() < 0.5
        body, ground, ink = (190, 60, 40) if pale else (60, 170, 210)
        body, ground, ink = (level + rng.uniform(-25, 25, 3) for level in (body, ground, ink))
        colour = np.full((side, side, 3), body, np.uint8)
        if rng.random() < 2 / 3:
            text = "".join(rng.choice(list("ABEKRS23478"), 3))
            corner, zoom = (side // 3, side * 3 // 5), side / 220
            cv2.putText(colour, text, corner, cv2.FONT_HERSHEY_SIMPLEX, zoom, ink.tolist(), 8)
        return cls(colour, opacity, ground)

    def flawed(self, rng, flaw):
        """A copy with one flaw, and where that is, in pixels from the middle.

        A chip is a notch 4 pixels wide and deep, and a nick is half as deep. A scratch is 4 by 1.5
        pixels, and differs by 70 to 120 grey levels. A hairline is 20 by 1, and differs by 50
        to 80.
        """
        colour, opacity = self.colour.copy(), self.opacity.copy()
        depth = cv2.distanceTransform(opacity, cv2.DIST_L2, 5) / _FINE
        body = colour[0, 0].astype(float)
        plain = cv2.distanceTransform((colour == body).all(axis=2).astype(np.uint8), cv2.DIST_L2, 5)
        notch = {"chip": 4, "nick": 2}.get(flaw)
        allowed = np.abs(depth - notch / 2) < 0.1 if notch else depth > 4
        y, x = rng.choice(np.argwhere(allowed & (plain > 2 * _FINE)))
        if notch:
            near = np.s_[y - 1 : y + 2, x - 1 : x + 2]
            down, across = (slope.mean() for slope in np.gradient(depth[near]))
            box = ((x, y), (notch * _FINE, 4 * _FINE), np.degrees(np.arctan2(down, across)))
            layer, value = opacity, 0
        else:
            size, contrast = ((4, 1.5), (70, 120)) if flaw == "scratch" else ((20, 1), (50, 80))
            box = ((x, y), np.multiply(size, _FINE), rng.uniform(0, 180))
            layer, value = (
                colour,
                (body + np.sign(128 - body.mean()) * rng.uniform(*contrast)).tolist(),
            )
        # `fillPoly` also paints the outline, which adds a sample to each side.
        corners = cv2.boxPoints(
            (tuple(map(float, box[0])), np.subtract(box[1], 1).tolist(), box[2])
        )
        cv2.fillPoly(layer, [np.rint(16 * corners).astype(np.int32)], value, shift=4)
        place = (np.array([x, y]) + 0.5 - len(opacity) / 2) / _FINE
        return self._replace(colour=colour, opacity=opacity), place

    def cover(self, side, centre, angle):
        """Its opacity, and its colour times that, in a square image."""
        linear = turning(np.radians(angle))
        shift = _FINE * np.asarray(centre) - linear @ np.full(2, len(self.opacity) / 2)
        layers = np.dstack([self.colour, np.full_like(self.opacity, 255)]) * self.opacity[..., None]
        fine = cv2.warpAffine(layers, opencv_matrix(linear, shift), (_FINE * side,) * 2)
        coarse = cv2.resize(fine, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)
        return coarse[..., 3:] / 255, coarse[..., :3]

    def sample(self, rng):
        """A photograph of it upright on its own ground, in even light, and its mask."""
        side = len(self.opacity) // _FINE
        opacity, colour = self.cover(side, (side / 2, side / 2), 0)
        return _photographed(rng, colour + (1 - opacity) * self.ground), opacity[..., 0] > 0.5

    def scene(self, rng, ground):
        """A photograph of it at any angle on one of `GROUNDS`; and its centre and angle there."""
        side = len(self.opacity) // _FINE + 60
        centre, angle = side / 2 + rng.uniform(-10, 10, 2), rng.uniform(-180, 180)
        behind = np.full((side, side, 3), self.ground, np.float32)
        if ground == "another colour":
            behind += rng.uniform(-35, 35, 3)
        elif ground == "textured":
            grain = cv2.GaussianBlur(rng.normal(size=(side, side)), (0, 0), rng.uniform(1, 4))
            behind += (rng.uniform(4, 16) * grain / grain.std())[..., None]
        elif ground == "photographs":
            behind += 0.5 * (photographs(rng, side, side) - 128)
        opacity, colour = self.cover(side, centre, angle)
        return _photographed(rng, _lit(rng, colour + (1 - opacity) * behind)), centre, angle


def _lit(rng, image):
    """With a gain of 0.5 to 1.25, a tint, a slope, a soft shadow, stray light and a gamma."""
    y, x = np.mgrid[-1 : 1 : len(image) * 1j, -1 : 1 : len(image) * 1j]
    (across, down), (left, top) = rng.uniform(-0.25, 0.25, 2), rng.uniform(-1, 1, 2)
    shadow = rng.uniform(0, 0.3) * np.exp(-((x - left) ** 2 + (y - top) ** 2) / 0.4)
    light = rng.uniform(0.5, 1.25) * (1 + across * x + down * y) * (1 - shadow)
    lit = image * light[..., None] * rng.uniform(0.93, 1.07, 3) + rng.uniform(0, 20)
    return 255 * (lit.clip(0) / 255) ** rng.uniform(0.8, 1.25)


def _photographed(rng, image):
    """With blur of 0.6 to 1.1 pixels, and noise of 1 to 4 grey levels in each channel."""
    blurred = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.6, 1.1))
    noisy = blurred + rng.normal(0, rng.uniform(1, 4), image.shape)
    return np.rint(noisy).clip(0, 255).astype(np.uint8)
