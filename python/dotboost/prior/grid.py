"""The windows that a sliding detector can score."""

from dataclasses import dataclass

import numpy as np

from dotboost.arrays import Floats
from dotboost.errors import check_number, check_pair
from dotboost.geometry import boxes


@dataclass(frozen=True)
class Grid:
    """A detector's positions and scales.

    Attributes:
        window: The width and height of the object's box at the first scale, in pixels.
        stride: The distance between positions at the first scale. It grows with the scale.
        scale_step: The ratio of one scale to the one before.
    """

    window: tuple[float, float]
    stride: float = 4.0
    scale_step: float = 1.05

    def __post_init__(self) -> None:
        object.__setattr__(self, "window", check_pair("window", self.window, 1, 1e6, ordered=False))
        object.__setattr__(self, "stride", check_number("stride", self.stride, 0.01, 1e6))
        object.__setattr__(
            self, "scale_step", check_number("scale_step", self.scale_step, 1.001, 10)
        )

    def snap(self, xyxy: Floats) -> Floats:
        """The nearest window of the grid to each box."""
        window = np.array(self.window, np.float64)
        steps = np.log(boxes.sizes(xyxy) / np.sqrt(window.prod())) / np.log(self.scale_step)
        scale = self.scale_step ** np.maximum(0, np.rint(steps))[:, None]
        stride = self.stride * scale
        corner = np.rint((boxes.centres(xyxy) - window * scale / 2) / stride) * stride
        return np.hstack([corner, corner + window * scale]).astype(np.float32)
