"""The active learning loop: train on the labels so far, suggest boxes, choose the next image."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, zip_longest

import numpy as np

from dotboost.data.sample import Sample
from dotboost.detector.estimate import Estimate
from dotboost.detector.model import Detector
from dotboost.errors import DotboostError
from dotboost.labelling.doubts import Doubt, find_doubts
from dotboost.labelling.store import Store
from dotboost.labelling.suggestions import unanswered, uncertainty
from dotboost.labelling.training import Model, Training
from dotboost.model.detections import Detections
from dotboost.progress import Progress, counted

FEWEST_BOXES = 3
# The most images without labels that one model ranks.
_MOST_RANKED = 500
# With fewer images that hold objects, a model of half of them doubts mostly right labels.
_FEWEST_CROSS_VALIDATED = 12


@dataclass(frozen=True, eq=False)
class Round:
    """A model that makes suggestions, and the labels as they were when its training began."""

    # Counts the rounds from 1.
    number: int
    model: Model
    samples: dict[int, Sample]
    found: dict[int, Detections] = field(default_factory=dict)


class Loop:
    """Nothing here starts a thread. One thread may train and review while others ask.

    Attributes:
        estimates: Those of the rounds so far that had one.
    """

    def __init__(self, store: Store, training: Training | None = None) -> None:
        self.store, self.training = store, training or Training()
        self.round: Round | None = None
        self.estimates: list[Estimate] = []
        # Each image's uncertainty, by the last model that reviewed it.
        self._bits: dict[int, float] = {}
        # Each image's doubts, which hold for as long as it has that sample.
        self._doubts: dict[int, tuple[Sample, list[Doubt]]] = {}
        self._cross_validated: dict[int, Sample] = {}
        self._offered: set[int] = set()
        # Neighbours in a folder are often alike, so ties go by a shuffled order.
        self._shuffled = np.random.default_rng(0).permutation(len(store.images)).tolist()

    def needs_training(self) -> bool:
        """Whether there are enough boxes, and a better model is to be had from them."""
        samples = self.store.labelled()
        is_current = self.round and self.round.number > 1 and self.round.samples == samples
        return not is_current and sum(len(s.objects) for s in samples.values()) >= FEWEST_BOXES

    def retrain(self, progress: Progress | None = None) -> None:
        """Replace the model that makes suggestions."""
        samples = self.store.labelled()
        train = self.training.later if self.round else self.training.first
        model = train(list(samples.values()), self.store.class_names, progress)
        self.round = Round(self.round.number + 1 if self.round else 1, model, samples)
        if model.detector.estimate:
            self.estimates.append(model.detector.estimate)

    def train_final(self, progress: Progress | None = None) -> Detector:
        """A detector trained on all the labels, with the whole recipe."""
        samples = [sample for _, sample in sorted(self.store.labelled().items())]
        return self.training.final(samples, self.store.class_names, progress).detector

    def suggestions(self, index: int) -> Detections:
        """The model's boxes in an image that the user has not answered, best first."""
        if (current := self.round) is None:
            return Detections(np.empty((0, 4), np.float32), np.empty(0), np.empty(0, np.int64))
        best = self._found(current, index)[: current.model.most_suggestions]
        return unanswered(best, self.store.sample(index))

    def review(self) -> Iterator[int]:
        """Run the model over the images, to rank them and find doubts. Yields after each."""
        if (current := self.round) is None:
            return
        finished = [sample for sample in current.samples.values() if sample.complete]
        share = (sum(bool(sample.objects) for sample in finished) + 1) / (len(finished) + 2)
        order = np.random.default_rng(current.number).permutation(len(self.store.images)).tolist()
        fresh = [index for index in order if index not in current.samples][:_MOST_RANKED]
        # In turns, so that both jobs have something to show if the review is cut short.
        for index in chain.from_iterable(zip_longest(fresh, reversed(current.samples))):
            if index is None:
                continue
            try:
                found = self._found(current, index)
            except DotboostError:
                # An image that cannot be read is offered last, and says why when it is opened.
                self._bits[index] = -1
            else:
                self._bits[index] = uncertainty(found, self.store.sample(index), share)
                sample = current.samples.get(index)
                if sample and sample is not self._cross_validated.get(index):
                    self._doubts[index] = (
                        sample,
                        find_doubts(found, sample, current.model.class_ids),
                    )
            yield index

    def needs_cross_validation(self) -> bool:
        samples = self.store.labelled()
        with_objects = sum(bool(sample.objects) for sample in samples.values())
        return with_objects >= _FEWEST_CROSS_VALIDATED and samples != self._cross_validated

    def cross_validate(self, progress: Progress | None = None) -> None:
        """Doubt each half of the labels by a model of the other half.

        A model learns many wrong labels by heart, so it finds fewer among those it was trained on.
        """
        samples = self.store.labelled()
        order = sorted(samples, key=lambda index: (not samples[index].objects, index))
        doubts = {}
        for learned, held in (order[::2], order[1::2]), (order[1::2], order[::2]):
            half = [samples[index] for index in learned]
            model = self.training.later(half, self.store.class_names, progress)
            for index in counted(held, len(held), "Checking labels", progress):
                with suppress(DotboostError):
                    found, sample = self._detect(model, index), samples[index]
                    doubts[index] = sample, find_doubts(found, sample, model.class_ids)
        self._doubts |= doubts
        self._cross_validated = samples

    def doubts(self) -> list[tuple[int, Doubt]]:
        """The doubts and their images, strongest first. An edited image waits for a new model."""
        doubts = [
            (index, doubt)
            for index, (sample, own) in self._doubts.copy().items()
            for doubt in own
            if sample is self.store.sample(index)
        ]
        return sorted(doubts, key=lambda pair: (-pair[1].strength, pair[0]))

    def next_image(self, current: int | None = None) -> int | None:
        """The unfinished image that the model is least sure of, or None if there is no other.

        An image that was left unfinished waits until the others have had their turn.
        """
        finished = {index for index, sample in self.store.labelled().items() if sample.complete}
        waiting = [i for i in self._shuffled if i not in finished and i != current]
        if self._offered.issuperset(waiting):
            self._offered.clear()
        if current is not None:
            self._offered.add(current)
        unseen = (index for index in waiting if index not in self._offered)
        return max(unseen, key=lambda index: self._bits.get(index, 0.0), default=None)

    def _found(self, current: Round, index: int) -> Detections:
        if index not in current.found:
            current.found[index] = self._detect(current.model, index)
        return current.found[index]

    def _detect(self, model: Model, index: int) -> Detections:
        return model.detect(self.store.pixels(index, self.training.value_range))
