"""Parting an object from its surroundings by colour, given a guess at where it is."""

import cv2
import numpy as np

from dotboost.arrays import Array, Bytes, Flags, Floats
from dotboost.io.pixels import with_channels


def cut_out(image: Bytes, chance: Floats) -> Flags:
    """GrabCut, from each pixel's chance of being the object. A chance of 0 or 1 is final."""
    guess = chance > 0.5
    if min(guess.sum(), (~guess).sum()) < 8:
        return guess
    kinds = [cv2.GC_BGD, cv2.GC_FGD, cv2.GC_PR_FGD]
    marks: Array = np.select([chance <= 0, chance >= 1, guess], kinds, cv2.GC_PR_BGD)
    marks = marks.astype(np.uint8)
    colour = with_channels(image[..., 0] if image.shape[2:] == (1,) else image, 3)
    # GrabCut starts from k-means, which draws on OpenCV's generator for this thread.
    cv2.setRNGSeed(1)
    models = np.zeros((2, 1, 65))
    cv2.grabCut(colour, marks, (0, 0, 0, 0), models[0], models[1], 2, cv2.GC_INIT_WITH_MASK)
    return (marks == cv2.GC_FGD) | (marks == cv2.GC_PR_FGD)
