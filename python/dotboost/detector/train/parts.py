"""A detector's learned parts, and how they are handed to the core."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from dotboost import _core
from dotboost.detector.recipe import Recipe
from dotboost.dot.cascade import Cascade


@dataclass(frozen=True)
class Overlap:
    """Two boxes are one object beyond this IoU, or this share of the smaller inside the larger."""

    iou: float
    # Above 1, a box may lie wholly inside another.
    containment: float = 1.1


@dataclass(frozen=True)
class ClassOverlap:
    # The lesser first.
    classes: tuple[int, int]
    overlap: Overlap


@dataclass(frozen=True)
class Stage:
    """One pass of a network over the candidates, followed by suppression."""

    network: int
    # The share of the previous score that is added to the network's.
    previous_weight: float
    # Candidates that score less are dropped, except for this many of the best.
    min_score: float
    min_kept: int
    overlap: Overlap
    # Pairs of different classes whose objects may overlap more.
    class_overlaps: tuple[ClassOverlap, ...] = ()
    # The share of the network's box offsets that is used.
    offset_weight: float = 1.0
    # Whether the network sees each candidate's mirror image, as a second opinion.
    mirrored: bool = False


@dataclass(frozen=True)
class BySize:
    """What a box's size adds to the log odds, and to its own log width and height."""

    # The middle of the training objects' sizes, and half the range of their logarithms.
    size: float
    log_radius: float
    # Weights of the log size, scaled to run from -1 to 1, and of its square.
    odds: list[float]
    # For each side: weights of the log width and height, measured from `size`, and a constant.
    sides: list[list[float]]


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: the line from a score to the log odds of being right."""

    slope: float = 1.0
    intercept: float = 0.0
    by_size: BySize | None = None


@dataclass(frozen=True)
class ClassSize:
    """A class's typical size in pixels, and the deviation of its logarithm."""

    size: float
    log_deviation: float


@dataclass(frozen=True, eq=False)
class DetectorParts:
    recipe: Recipe
    class_names: list[str]
    min_size: float
    colour: bool
    cascades: list[Cascade]
    # The class that each cascade finds, where there is no network to name it.
    cascade_classes: list[int]
    overlap: Overlap
    networks: list[dict[str, Any]] = field(default_factory=list)
    stages: list[Stage] = field(default_factory=list)
    class_sizes: list[ClassSize] = field(default_factory=list)
    # The area of image to which each stage's `min_kept` applies. A larger one keeps more.
    typical_area: float | None = None
    calibration: Calibration = field(default_factory=Calibration)
    threshold: float = 0.5

    def enlarged(self, factor: float) -> Self:
        """The detector for pictures that are this much larger."""
        by_size = self.calibration.by_size
        by_size = by_size and replace(by_size, size=by_size.size * factor)
        return replace(
            self,
            min_size=self.min_size * factor,
            cascades=[cascade.enlarged(factor) for cascade in self.cascades],
            class_sizes=[replace(own, size=own.size * factor) for own in self.class_sizes],
            calibration=replace(self.calibration, by_size=by_size),
            typical_area=self.typical_area and self.typical_area * factor**2,
        )

    def build(self, **more: Any) -> _core.Detector:
        """The core's detector, with any further fields that it should keep."""
        record = vars(self) | more
        recipe, classes = record.pop("recipe"), record.pop("cascade_classes")
        each = zip(self.cascades, classes, strict=True)
        record["cascades"] = [cascade.to_record(recipe.row_step, own) for cascade, own in each]
        return _core.Detector(record | {"coder": recipe.coder})
