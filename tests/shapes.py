"""Flat shapes drawn at exact poses."""

import cv2
import numpy as np
from dotboost.geometry.warping import turning


def circle(x, y, radius):
    return np.exp(np.arange(90) * 2j * np.pi / 90)[:, None].view(float) * radius + (x, y)


def rectangle(width, height):
    return np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * (width / 2, height / 2)


BRACKET = [
    np.array([[-40, -30], [40, -30], [44, -5], [-5, 0], [-12, 35], [-40, 30]]),
    circle(-24, -12, 7),
]
CROSS = [
    np.vstack(
        [np.array([[10, -10], [36, -10], [36, 10]]) @ turning(-k * np.pi / 2).T for k in range(4)]
    )
]


def draw(image, shape, centre, angle=0, scale=1, colour=225):
    """Paint polygons into a float image, from 16 x 16 samples per pixel."""
    placed = [points @ turning(np.radians(angle)).T * scale + centre for points in shape]
    corner = np.maximum(0, np.floor(np.vstack(placed).min(axis=0))).astype(int)
    right, bottom = np.ceil(np.vstack(placed).max(axis=0)).astype(int) + 1
    patch = image[corner[1] : bottom, corner[0] : right]
    fine = np.zeros(np.multiply(patch.shape[:2], 16), np.uint8)
    cv2.fillPoly(
        fine,
        [np.rint(((p - corner) * 16 - 0.5) * 16).astype(np.int32) for p in placed],
        255,
        shift=4,
    )
    cover = cv2.resize(fine, patch.shape[1::-1], interpolation=cv2.INTER_AREA) / 255
    patch += (cover.T * (colour - patch).T).T
    return image


def ground(width=320, height=240, level=50):
    return np.full((height, width), level, np.float32)


def photo(image, blur=0.8, noise=0):
    grain = np.random.default_rng(0).normal(0, noise, image.shape)
    return np.rint(cv2.GaussianBlur(image, (0, 0), blur) + grain).clip(0, 255).astype(np.uint8)


def template(shape, width=110, height=100, scale=1):
    return photo(draw(ground(width, height), shape, (width / 2, height / 2), scale=scale))
