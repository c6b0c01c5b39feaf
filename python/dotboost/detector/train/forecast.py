"""From the AP on held-out photos to the AP that the final detector is likely to have on new ones.

The constants were fitted to trainings on 5 to 150 images of nine data sets, each scored on other
images of its own training split.
"""

from dataclasses import dataclass

import numpy as np

# A few objects say little, so an AP is drawn towards a usual one, as by this many more objects.
USUAL_AP50, USUAL_AP75, _USUAL_OBJECTS = 0.6, 0.4, 3
# The final detector has had more photos and more steps than a fold's. With several folds, that adds
# these log odds: with few examples of each class, and with many.
_GAINS, _FEW_TO_MANY = (0.55, 0.1), (10, 100)
# One fold lacks only a fifth of the photos, and the gain is this share of that.
_GAIN_OF_ONE_FOLD = 0.5
# The standard normal quantile of a range that holds the truth eight times in ten.
_Z = 1.28
# The deviation of AP50 from one training, and one sample of test images, to the next.
_TRAINING_DEVIATION = 0.045
# With several folds, the error falls with the root of the number of photos, from this deviation.
_PHOTO_DEVIATION = 0.295


@dataclass(frozen=True)
class HeldOutSample:
    """How much an AP was measured on."""

    folds: int
    photos: float
    # About how many of their objects are independent.
    objects: float
    examples_per_class: float

    def expected(self, ap: float, usual: float) -> float:
        """The final detector's AP, given the held-out one."""
        drawn = (ap * self.objects + usual * _USUAL_OBJECTS) / (self.objects + _USUAL_OBJECTS)
        gain = np.interp(np.log(self.examples_per_class), np.log(_FEW_TO_MANY), _GAINS)
        odds = drawn / (1 - drawn) * np.exp(gain * (1 if self.folds > 1 else _GAIN_OF_ONE_FOLD))
        return float(odds / (1 + odds))

    def likely_range(self, expected: float) -> tuple[float, float]:
        """The range around an expected AP50 that holds the true one eight times in ten."""
        sampling = np.sqrt(expected * (1 - expected) / (self.objects + _USUAL_OBJECTS))
        deviation = np.hypot(sampling, _TRAINING_DEVIATION)
        if self.folds > 1:
            deviation = max(_PHOTO_DEVIATION / np.sqrt(self.photos), _TRAINING_DEVIATION)
        half = _Z * float(deviation)
        middle = min(max(expected, half), 1 - half)
        return middle - half, middle + half
