"""What training can say of a detector's accuracy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """Accuracy on training images that were held out, before the model was finished on them all."""

    images: int
    objects: int
    ap50: float
    ap75: float
    precision: float
    recall: float
