"""A detector's learned parts, and how they are handed to the core."""

from dataclasses import dataclass, field
from typing import Any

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
    # The shares of the network's box offsets, and of its score, that are used.
    offset_weight: float = 1.0
    score_weight: float = 1.0


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: the line from a score to the log odds of being right."""

    slope: float = 1.0
    intercept: float = 0.0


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
    calibration: Calibration = field(default_factory=Calibration)
    threshold: float = 0.5

    def build(self, **more: Any) -> _core.Detector:
        """The core's detector, with any further fields that it should keep."""
        record = vars(self) | more
        recipe, classes = record.pop("recipe"), record.pop("cascade_classes")
        each = zip(self.cascades, classes, strict=True)
        record["cascades"] = [cascade.to_record(recipe.row_step, own) for cascade, own in each]
        return _core.Detector(record | {"coder": recipe.coder})
