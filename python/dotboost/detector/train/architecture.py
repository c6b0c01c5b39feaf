"""The layers of a verifier's network, before it is fitted to a shape of box."""

from dataclasses import dataclass

import numpy as np

from dotboost import _core
from dotboost.geometry import boxes

# A kernel this large is cut down to its input, which makes the layer fully connected.
WHOLE = 1024
# The size to which the accurate recipe's last stage resamples an object.
PRETRAINED_PIXELS = 63
# The objectness and the four box offsets come before the classes, and the turn after them.
_FIXED_OUTPUTS = 5
# The descriptor's cells are this many pixels apart.
_CELL_PIXELS = 4
# A layer's channels must be a multiple of this.
_PANEL = 16

# A kernel's columns and rows, its stride and its channels.
Layer = tuple[int, int, int, int]


def output_channels(classes: int, oriented: bool) -> int:
    """The channels of a network's last layer."""
    return -(-(_FIXED_OUTPUTS + classes + oriented) // _PANEL) * _PANEL


@dataclass(frozen=True)
class Architecture:
    # About how many cells the input has.
    cells: int
    # Pixels of context on each side of the box.
    margin: float
    # Each convolution's kernel side, stride and channels.
    hidden: tuple[tuple[int, int, int], ...]

    @property
    def object_pixels(self) -> float:
        """The size to which an object is resampled."""
        return _CELL_PIXELS * (self.cells**0.5 + 1) - 2 * self.margin

    def fitted(
        self, log_aspect: float, classes: int, oriented: bool
    ) -> tuple[_core.Descriptor, list[Layer]]:
        """The input and the layers for boxes of this shape."""
        pixels = boxes.sides_of(self.object_pixels, log_aspect) + 2 * self.margin
        columns, rows = np.rint(pixels / _CELL_PIXELS - 1).clip(4, 64).astype(int).tolist()
        outputs = output_channels(classes, oriented)
        layers = [(side, side, stride, channels) for side, stride, channels in self.hidden]
        return _core.Descriptor(columns, rows, self.margin), [*layers, (WHOLE, WHOLE, 1, outputs)]
