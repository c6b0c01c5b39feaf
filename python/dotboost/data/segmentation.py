"""Parting an object from its surroundings by colour, given a guess at where it is."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from dotboost.arrays import Array, Bytes, Flags, Floats
from dotboost.io.pixels import with_channels

# GrabCut's rounds. The outline seldom changes after the second.
_ROUNDS = 2
# Each side needs this many pixels for a model of its colours.
_FEWEST_PIXELS = 8


def cut_out(image: Bytes, chance: Floats) -> Flags:
    """GrabCut, from each pixel's chance of being the object. A chance of 0 or 1 is final."""
    guess = chance > 0.5
    if min(guess.sum(), (~guess).sum()) < _FEWEST_PIXELS:
        return guess
    kinds = [cv2.GC_BGD, cv2.GC_FGD, cv2.GC_PR_FGD]
    marks: Array = np.select([chance <= 0, chance >= 1, guess], kinds, cv2.GC_PR_BGD)
    marks = marks.astype(np.uint8)
    colour = with_channels(image[..., 0] if image.shape[2:] == (1,) else image, 3)
    models = np.zeros((2, 1, 65))

    def grab_cut() -> None:
        cv2.grabCut(
            colour, marks, (0, 0, 0, 0), models[0], models[1], _ROUNDS, cv2.GC_INIT_WITH_MASK
        )

    # GrabCut starts from k-means, which draws on OpenCV's generator for its thread. A new thread's
    # always starts alike, and the caller's is left as it was.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(grab_cut).result()
    return (marks == cv2.GC_FGD) | (marks == cv2.GC_PR_FGD)
