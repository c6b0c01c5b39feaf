"""A verifier's network as data: the grid that it sees, its layers and its weights."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dotboost import _core
from dotboost.geometry import boxes

# A kernel this large is cut down to its input, which makes the layer fully connected.
WHOLE = 1024
# The chance of an object and the four moves come before the classes.
_FIXED_OUTPUTS = 5

Layer = tuple[int, int, int, int]


@dataclass(frozen=True)
class Design:
    """A network before it is fitted to a shape of box and a number of classes."""

    cells: int
    # Pixels of context on each side of the box. A cell is 4 pixels.
    margin: float
    # Each convolution's kernel side, stride and channels.
    hidden: tuple[tuple[int, int, int], ...]

    @property
    def object_pixels(self) -> float:
        """The size to which an object is resampled."""
        return 4 * (self.cells**0.5 + 1) - 2 * self.margin


@dataclass(frozen=True, eq=False)
class Network:
    columns: int
    rows: int
    margin: float
    # Each layer's kernel columns and rows, stride and channels.
    layers: tuple[Layer, ...]
    classes: int
    parameters: NDArray[np.float32] | None = None

    @classmethod
    def untrained(cls, design: Design, aspect: float, classes: int) -> Self:
        pixels = boxes.sides_of(design.object_pixels, aspect) + 2 * design.margin
        columns, rows = np.rint(pixels / 4 - 1).clip(4, 64).astype(int).tolist()
        outputs = -(-(_FIXED_OUTPUTS + classes) // 16) * 16
        layers = [(side, side, stride, channels) for side, stride, channels in design.hidden]
        return cls(columns, rows, design.margin, (*layers, (WHOLE, WHOLE, 1, outputs)), classes)

    def compiled(self) -> _core.Network:
        descriptor = _core.Descriptor(self.columns, self.rows, self.margin)
        return _core.Network(descriptor, self.layers, self.classes, self.parameters)
