"""Training on the labels so far, in less time than the final model takes."""

from dataclasses import dataclass, field, replace

import numpy as np

from dotboost.arrays import Bytes, Indices
from dotboost.data.dataset import Dataset
from dotboost.data.sample import Sample
from dotboost.detector.model import Detector
from dotboost.detector.recipe import Recipe
from dotboost.errors import DotboostError
from dotboost.io.pixels import ValueRange
from dotboost.model.detections import Detections
from dotboost.progress import Progress

LEAST_CONFIDENCE = 0.05
# The most images that the first model and the later ones train on, so that neither takes long.
_FIRST_IMAGES, _LATER_IMAGES = 10, 300
# The first model takes about 3 s on one core, and a later one a little over half the final's time.
_FIRST_EFFORT, _LATER_EFFORT = 0.16, 0.5
# A model of a few boxes is sure of far too much. It suggests at most this many per image for each
# box that it learned from, so that the user never has to reject them by the hundred.
_SUGGESTIONS_PER_BOX = 10
# Until there are images to calibrate on, log odds are divided by this. Otherwise right and wrong
# boxes alike show 100 %, and the slider cannot part them.
_UNCALIBRATED_TEMPERATURE = 3.0


@dataclass(frozen=True, eq=False)
class Model:
    """A detector of the classes that had boxes, with the store's id of each."""

    detector: Detector
    class_ids: Indices
    most_suggestions: int

    def detect(self, pixels: Bytes) -> Detections:
        """Every detection that could be worth suggesting, with the store's class ids."""
        found = self.detector.detect(pixels, LEAST_CONFIDENCE)
        temperature = 1 if self.detector.estimate else _UNCALIBRATED_TEMPERATURE
        right, wrong = np.array([found.confidence, 1 - found.confidence]) ** (1 / temperature)
        return Detections(found.xyxy, right / (right + wrong), self.class_ids[found.class_id])


@dataclass(frozen=True)
class Training:
    """The settings of the final model, and the quicker ones that follow from them."""

    recipe: Recipe = field(default_factory=Recipe)
    value_range: ValueRange | None = None

    def first(self, samples: list[Sample], names: list[str], progress: Progress | None) -> Model:
        """A rough model, for a user who is waiting for the first suggestions."""
        recipe = replace(
            self.recipe, effort=_FIRST_EFFORT, rounds=(12, 24), copies=20, shapes=1, candidates=15
        )
        return self._train(_subset(samples, _FIRST_IMAGES), names, recipe, progress)

    def later(self, samples: list[Sample], names: list[str], progress: Progress | None) -> Model:
        """A model that takes little over half the final one's time."""
        recipe = replace(self.recipe, effort=min(self.recipe.effort, _LATER_EFFORT))
        return self._train(_subset(samples, _LATER_IMAGES), names, recipe, progress)

    def final(self, samples: list[Sample], names: list[str], progress: Progress | None) -> Model:
        return self._train(samples, names, self.recipe, progress)

    def _train(
        self, samples: list[Sample], names: list[str], recipe: Recipe, progress: Progress | None
    ) -> Model:
        used = sorted({label.class_id for sample in samples for label in sample.objects})
        if not used:
            raise DotboostError("there is nothing to train on yet: draw some boxes first")
        data = Dataset(samples, names).only(names[class_id] for class_id in used)
        detector = Detector.train(data, recipe, progress=progress, value_range=self.value_range)
        boxes = sum(len(sample.objects) for sample in samples)
        return Model(detector, np.array(used), _SUGGESTIONS_PER_BOX * boxes)


def _subset(samples: list[Sample], most: int) -> list[Sample]:
    """About `most` of the samples: the last of each class, the last half, and random ones."""
    last = {label.class_id: i for i, sample in enumerate(samples) for label in sample.objects}
    older = max(0, len(samples) - most // 2)
    drawn = np.random.default_rng(len(samples)).permutation(older)[: most // 2].tolist()
    return [samples[i] for i in sorted({*last.values(), *drawn, *range(older, len(samples))})]
