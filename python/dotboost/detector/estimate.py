"""What training can say of a detector's accuracy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """Accuracy on training images that were held out, before the model was finished on them all.

    Attributes:
        ap50: The AP to expect on new images. It allows for the final model's further training, and
            is less extreme than the measured one where the objects are few. So is `ap75`.
        ap50_range: The range that holds the AP50 on new images of the same kind about eight times
            in ten. Models saved by version 0.1 have none.
    """

    images: int
    objects: int
    ap50: float
    ap75: float
    precision: float
    recall: float
    ap50_range: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        for name in ("ap50", "ap75", "precision", "recall"):
            object.__setattr__(self, name, float(getattr(self, name)))
        if self.ap50_range is not None:
            low, high = self.ap50_range
            object.__setattr__(self, "ap50_range", (low, high))
