"""A prior's trees as plain arrays, and how their patches are cut."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dotboost.arrays import Bytes


@dataclass(frozen=True)
class Layout:
    cell_pixels: float
    patch_cells: int
    position: bool
    channel_set: str = "descriptor"


@dataclass(frozen=True, eq=False)
class Tree:
    """Three arrays by node, and one by leaf: a mean of four, then their covariance."""

    features: Bytes
    thresholds: NDArray[np.float32]
    links: NDArray[np.int32]
    leaves: NDArray[np.float32]
