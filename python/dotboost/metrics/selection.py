"""Which of a data set's images a result covers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Selection:
    """What every kind of result says about the images behind its figures.

    Attributes:
        seen: How many of the images the model was trained on. They are left out of the figures,
            unless `training_fit` is set.
        training_fit: True if no other image had an object, so that the seen ones were scored. The
            figures are then the fit to the training images, and flatter the model.
        unreadable: The names of the images that could not be read, and were skipped.
    """

    seen: int = 0
    training_fit: bool = False
    unreadable: Sequence[str] = ()

    def figures(self) -> dict[str, Any]:
        """These facts, by name, as plain data."""
        return {
            "training_fit": self.training_fit,
            "seen": self.seen,
            "unreadable": list(self.unreadable),
        }

    def _heading(self) -> str:
        """How the result's `repr` begins."""
        name = type(self).__name__
        if self.training_fit:
            return f"{name} of the fit to the training images"
        return f"{name} without {self.seen} training images" if self.seen else name
