"""The settings by which pixels become cells."""

from dataclasses import dataclass

from dotboost import _core


@dataclass(frozen=True)
class Coder:
    """How an image is coded, and at which sizes. `Recipe` describes each setting."""

    cell_pixels: int
    gradient_threshold: int
    local_contrast: float
    layers_per_octave: int = 1
    strides_per_layer: int = 1

    def search(self) -> _core.Search:
        """The core's coder, which cuts samples and templates."""
        return _core.Search(self)
