"""A detector's learned parts, and how they are put together for the core."""

from dataclasses import asdict, dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np

from dotboost import _core
from dotboost.arrays import Array
from dotboost.detector.recipe import Recipe
from dotboost.detector.train.network import Network
from dotboost.dot.cascade import Cascade

# Two boxes are one object beyond this IoU, or this share of the smaller inside the larger.
Overlap = tuple[float, float]


class Stage(NamedTuple):
    """One pass of a network over the candidates."""

    network: int
    # The share of the previous score that is added to the network's.
    carry: float
    # Candidates that score less are dropped, except for this many of the best.
    floor: float
    spared: int
    overlap: Overlap


@dataclass(frozen=True, eq=False)
class Assembly:
    recipe: Recipe
    classes: int
    cascades: list[Cascade]
    # The class that each cascade finds, where there is no network to name it.
    cascade_classes: list[int]
    overlap: Overlap
    networks: list[Network]
    stages: list[Stage]
    # The slope and intercept from a score to the log odds of being right.
    calibration: tuple[float, float] = (1.0, 0.0)

    def compiled(self) -> _core.Detector:
        networks = [network.compiled() for network in self.networks]
        cascades = [cascade.compiled(self.recipe.row_step) for cascade in self.cascades]
        return _core.Detector(
            self.recipe.search(),
            list(zip(cascades, self.cascade_classes, strict=True)),
            self.overlap,
            [(networks[s.network], *s[1:]) for s in self.stages],
            self.classes,
            self.calibration,
        )

    def to_plain(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Settings that fit JSON, and arrays by name."""
        arrays = {
            f"cascade.{index}.{name}": array
            for index, cascade in enumerate(self.cascades)
            for name, array in asdict(cascade).items()
        }
        networks = [asdict(network) for network in self.networks]
        for index, network in enumerate(networks):
            arrays[f"network.{index}"] = network.pop("parameters")
        settings = {
            "recipe": asdict(self.recipe),
            "classes": self.classes,
            "cascade_classes": self.cascade_classes,
            "overlap": self.overlap,
            "networks": networks,
            "stages": [stage._asdict() for stage in self.stages],
            "calibration": self.calibration,
        }
        return settings, arrays

    @classmethod
    def from_plain(cls, settings: dict[str, Any], arrays: dict[str, Array]) -> Self:
        cascades = [
            Cascade(*(arrays[f"cascade.{index}.{field.name}"] for field in fields(Cascade)))
            for index in range(len(settings["cascade_classes"]))
        ]
        networks = [
            Network(**network, parameters=arrays[f"network.{index}"])
            for index, network in enumerate(settings["networks"])
        ]
        stages = [
            Stage(**{**stage, "overlap": _pair(stage["overlap"])}) for stage in settings["stages"]
        ]
        return cls(
            Recipe(**settings["recipe"]),
            settings["classes"],
            cascades,
            settings["cascade_classes"],
            _pair(settings["overlap"]),
            networks,
            stages,
            _pair(settings["calibration"]),
        )


def _pair(values: Any) -> tuple[float, float]:
    first, second = np.asarray_chkfinite(values, float).tolist()
    return first, second
