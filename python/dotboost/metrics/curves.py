"""Figures that follow from ranking detections and lowering the threshold."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dotboost.arrays import Flags, Floats


@dataclass(frozen=True, eq=False, repr=False)
class Curve:
    """Detections in order of confidence. Entry `i` of each array counts the first `i + 1`."""

    confidence: Floats
    correct: Flags
    objects: int
    images: int
    # The windows that the model scanned, if it says.
    windows: int = 0

    @property
    def precision(self) -> Floats:
        return np.cumsum(self.correct) / np.arange(1, len(self.correct) + 1)

    @property
    def recall(self) -> Floats:
        return np.cumsum(self.correct) / max(1, self.objects)

    @property
    def miss_rate(self) -> Floats:
        return 1 - self.recall

    @property
    def f1(self) -> Floats:
        return 2 * np.cumsum(self.correct) / (self.objects + np.arange(1, len(self.correct) + 1))

    @property
    def false_per_image(self) -> Floats:
        return np.cumsum(~self.correct) / self.images

    @property
    def false_per_window(self) -> Floats:
        return np.cumsum(~self.correct) / (self.windows or np.nan)

    @property
    def average_precision(self) -> float:
        """COCO's: the mean, over 101 recalls, of the best precision at that recall or beyond."""
        envelope = np.maximum.accumulate(np.append(self.precision, 0)[::-1])[::-1]
        return float(envelope[np.searchsorted(self.recall, np.linspace(0, 1, 101))].mean())

    @property
    def log_average_miss_rate(self) -> float:
        """The geometric mean of the miss rate at nine points from 0.01 to 1 false per image."""
        misses = 1 - self.detection_rate(np.logspace(-2, 0, 9))
        return float(np.exp(np.log(np.maximum(misses, 1e-10)).mean()))

    def detection_rate(self, false_per_image: ArrayLike) -> Floats:
        """The highest recall with no more than this many false positives per image."""
        allowed = np.searchsorted(self.false_per_image, false_per_image, side="right")
        return np.append(0, self.recall)[allowed]

    def at(self, threshold: float) -> tuple[float, float, float]:
        """Precision, recall and F1 of the detections with at least this confidence."""
        kept = int((self.confidence >= threshold).sum())
        if not kept:
            return 0.0, 0.0, 0.0
        return (
            float(self.precision[kept - 1]),
            float(self.recall[kept - 1]),
            float(self.f1[kept - 1]),
        )

    def best_threshold(self) -> tuple[float, float]:
        """The threshold with the best F1, and that F1."""
        if not len(self.correct):
            return 0.0, 0.0
        # No threshold can part detections of equal confidence.
        reachable = np.append(np.diff(self.confidence) < 0, True)
        best = int((self.f1 * reachable).argmax())
        return float(self.confidence[best]), float(self.f1[best])
