"""The slanted camera of the example, and what it sees."""

import runpy
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import dotboost
import numpy as np

example = SimpleNamespace(
    **runpy.run_path(f"{Path(__file__).parents[1]}/examples/slanted_camera.py")
)
SIZE = (640, 480)
# It holds the first of the example's brackets.
BOX = (276, 196, 372, 278)


@cache
def camera():
    return example.Camera(SIZE)


def photo(image, seed=0):
    return example.photo(np.random.default_rng(seed), image)


@cache
def boards():
    poses = camera().poses(np.random.default_rng(0), 7)
    return tuple(photo(camera().board(pose), seed) for seed, pose in enumerate(poses))


@cache
def calibration():
    return dotboost.Calibration.from_chessboard(boards(), example.CORNERS, example.SQUARE)


def brackets(places=example.PLACES):
    return photo(camera().brackets(places))
