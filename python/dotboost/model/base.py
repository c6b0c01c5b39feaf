"""What every model can do. Each is a thin handle on a model of the core."""

from abc import ABC, abstractmethod
from typing import Any, Self

from dotboost import _core
from dotboost.arrays import Bytes
from dotboost.io.files import PathLike, as_path, write_file
from dotboost.io.images import Image, as_pixels
from dotboost.io.pixels import ValueRange, check_value_range


class Model(ABC):
    """A model that can be saved, loaded and pickled.

    Attributes:
        value_range: The values taken as black and white in images that are not 8-bit, if fixed.
        training_images: A short hash of each image that it was trained on.
    """

    value_range: ValueRange | None
    training_images: frozenset[str]
    _native: _core.Detector | _core.Matcher | _core.ContextPrior | _core.Calibration

    @classmethod
    @abstractmethod
    def from_core(cls, core: Any) -> Self:
        """The handle on a model that the core has built or read."""

    def pixels(self, image: Image, value_range: ValueRange | None = None) -> Bytes:
        """An image as the model sees it: 8-bit grey or BGR."""
        return as_pixels(image, check_value_range(value_range) or self.value_range)

    def to_bytes(self) -> bytes:
        """The bytes that `save` writes."""
        return self._native.to_bytes()

    def save(self, path: PathLike) -> None:
        """Write the model to a file, all at once. `dotboost.load` opens it."""
        write_file(as_path(path, "the model's file"), self.to_bytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_bytes, (self.to_bytes(),)

    @classmethod
    def _from_bytes(cls, content: bytes) -> Self:
        return cls.from_core(_core.model_from_bytes(content))
