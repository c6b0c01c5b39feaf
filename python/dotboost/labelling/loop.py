"""The active learning loop: train on the labels so far, suggest boxes, choose the next image."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from dotboost.arrays import Indices
from dotboost.data.dataset import Dataset
from dotboost.data.sample import Sample
from dotboost.detector.estimate import Estimate
from dotboost.detector.model import Detector
from dotboost.detector.recipe import Recipe
from dotboost.errors import DotboostError
from dotboost.io.pixels import ValueRange
from dotboost.labelling.doubts import Doubt, find_doubts
from dotboost.labelling.store import Store
from dotboost.labelling.suggestions import unanswered, uncertainty
from dotboost.model.detections import Detections
from dotboost.progress import Progress

FEWEST_BOXES = 3
LEAST_CONFIDENCE = 0.05
# The most images that the first model and the later ones train on, so that neither takes long.
_FIRST_IMAGES, _LATER_IMAGES = 10, 300
# The most unfinished images that one model ranks.
_MOST_RANKED = 500


def first_recipe(recipe: Recipe) -> Recipe:
    """For the first suggestions, which the user is waiting for: about a tenth of the work."""
    return replace(recipe, effort=0.08, rounds=(12, 24), copies=20, shapes=1, candidates=15)


def later_recipe(recipe: Recipe) -> Recipe:
    """For the models that follow the labels as they come: about half of the work."""
    return replace(recipe, effort=min(recipe.effort, 0.3))


@dataclass(frozen=True, eq=False)
class Model:
    """A detector that makes suggestions, and the labels as they were when its training began."""

    # Counts the models from 1.
    number: int
    detector: Detector
    # The store's id of each of the detector's classes.
    class_ids: Indices
    samples: dict[int, Sample]
    found: dict[int, Detections] = field(default_factory=dict)


class Review(NamedTuple):
    """What a model made of an image. It holds for as long as the image has this sample."""

    sample: Sample | None
    uncertainty: float
    doubts: list[Doubt]


class Loop:
    """Nothing here starts a thread. One thread may train and review while others ask.

    Attributes:
        recipe: The final model's. The models that make suggestions take less time.
        estimates: Those of the models so far that had one.
    """

    def __init__(
        self, store: Store, recipe: Recipe | None = None, value_range: ValueRange | None = None
    ) -> None:
        self.store, self.recipe, self.value_range = store, recipe or Recipe(), value_range
        self.model: Model | None = None
        self.estimates: list[Estimate] = []
        self._reviews: dict[int, Review] = {}
        self._offered: set[int] = set()
        # Neighbours in a folder are often alike, so ties go by a shuffled order.
        self._shuffled = np.random.default_rng(0).permutation(len(store.images)).tolist()

    def needs_training(self) -> bool:
        """Whether there are enough boxes, and a better model is to be had from them."""
        samples = self.store.labelled()
        is_current = self.model and self.model.number > 1 and self.model.samples == samples
        return not is_current and sum(len(s.objects) for s in samples.values()) >= FEWEST_BOXES

    def retrain(self, progress: Progress | None = None) -> None:
        """Replace the model that makes suggestions."""
        samples, number = self.store.labelled(), self.model.number + 1 if self.model else 1
        recipe = (later_recipe if self.model else first_recipe)(self.recipe)
        chosen = _subset(list(samples.values()), _LATER_IMAGES if self.model else _FIRST_IMAGES)
        detector, class_ids = self._train(chosen, recipe, progress)
        self.model = Model(number, detector, class_ids, samples)
        if detector.estimate:
            self.estimates.append(detector.estimate)

    def train_final(self, progress: Progress | None = None) -> Detector:
        """A detector trained on all the labels, with the whole recipe."""
        samples = [sample for _, sample in sorted(self.store.labelled().items())]
        return self._train(samples, self.recipe, progress)[0]

    def suggestions(self, index: int) -> Detections:
        """The model's boxes in an image that the user has not answered, best first."""
        if (model := self.model) is None:
            return Detections(np.empty((0, 4), np.float32), np.empty(0), np.empty(0, np.int64))
        return unanswered(self._detect(model, index), self.store.sample(index))

    def review(self) -> Iterator[int]:
        """Run the model over the images, to rank them and find doubts. Yields after each."""
        if (model := self.model) is None:
            return
        finished = {index for index, sample in model.samples.items() if sample.complete}
        with_objects = sum(bool(model.samples[index].objects) for index in finished)
        share = (with_objects + 1) / (len(finished) + 2)
        order = np.random.default_rng(model.number).permutation(len(self.store.images)).tolist()
        fresh = [index for index in order if index not in model.samples][:_MOST_RANKED]
        # In turns, so that both jobs have something to show if the review is cut short.
        for index in chain.from_iterable(zip_longest(fresh, reversed(model.samples))):
            if index is None:
                continue
            learned = model.samples.get(index)
            self._reviews[index] = Review(learned, -1.0, [])
            # An image that cannot be read is offered last, and says why when it is opened.
            with suppress(DotboostError):
                found = self._detect(model, index)
                bits = uncertainty(found, self.store.sample(index), share)
                doubts = find_doubts(found, learned) if learned else []
                self._reviews[index] = Review(learned, bits, doubts)
            yield index

    def next_image(self, current: int | None = None) -> int | None:
        """The unfinished image that the model is least sure of, or None if there is no other.

        An image that was offered and left unfinished waits until the others have had their turn.
        """
        finished = {index for index, sample in self.store.labelled().items() if sample.complete}
        waiting = [i for i in self._shuffled if i not in finished and i != current]
        if self._offered.issuperset(waiting):
            self._offered.clear()
        if current is not None:
            self._offered.add(current)
        bits = {index: review.uncertainty for index, review in self._reviews.copy().items()}
        unseen = (index for index in waiting if index not in self._offered)
        return max(unseen, key=lambda index: bits.get(index, 0.0), default=None)

    def doubts(self) -> list[tuple[int, Doubt]]:
        """The doubts and their images, strongest first. An edited image waits for a new model."""
        doubts = [
            (index, doubt)
            for index, review in self._reviews.copy().items()
            for doubt in review.doubts
            if review.sample is self.store.sample(index)
        ]
        return sorted(doubts, key=lambda pair: (-pair[1].strength, pair[0]))

    def _train(
        self, samples: list[Sample], recipe: Recipe, progress: Progress | None
    ) -> tuple[Detector, Indices]:
        """A detector of the classes that have boxes, and the store's ids of those."""
        names = self.store.class_names
        used = sorted({label.class_id for sample in samples for label in sample.objects})
        if not used:
            raise DotboostError("there is nothing to train on yet: draw some boxes first")
        data = Dataset(samples, names).only(names[class_id] for class_id in used)
        detector = Detector.train(data, recipe, progress=progress, value_range=self.value_range)
        return detector, np.array(used)

    def _detect(self, model: Model, index: int) -> Detections:
        if index not in model.found:
            pixels = self.store.pixels(index, self.value_range)
            found = model.detector.detect(pixels, LEAST_CONFIDENCE)
            class_id = model.class_ids[found.class_id]
            model.found[index] = Detections(found.xyxy, found.confidence, class_id)
        return model.found[index]


def _subset(samples: list[Sample], most: int) -> list[Sample]:
    """About `most` of the samples: the newest of each class, the newest half, and random ones."""
    newest = {label.class_id: i for i, sample in enumerate(samples) for label in sample.objects}
    older = max(0, len(samples) - most // 2)
    drawn = np.random.default_rng(len(samples)).permutation(older)[: most // 2].tolist()
    return [samples[i] for i in sorted({*newest.values(), *drawn, *range(older, len(samples))})]
