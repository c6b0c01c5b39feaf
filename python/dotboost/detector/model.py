"""The detector as users see it."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from dotboost import _core
from dotboost.data.dataset import Dataset, check_dataset, unlabelled
from dotboost.data.sample import plain_metadata
from dotboost.detector.estimate import Estimate
from dotboost.detector.recipe import Recipe
from dotboost.detector.transfer import METHODS, Gallery, Method, Transfer
from dotboost.detector.windows import count_windows
from dotboost.dot.cascade import Cascade
from dotboost.errors import (
    DotboostError,
    DotboostWarning,
    check_choice,
    check_instance,
    check_integer,
    check_number,
    listed,
)
from dotboost.geometry import boxes
from dotboost.io.files import PathLike
from dotboost.io.images import Image
from dotboost.io.pixels import ValueRange, check_value_range
from dotboost.model.base import Model
from dotboost.model.detections import Detections
from dotboost.prior.model import ContextPrior
from dotboost.progress import Progress

# The windows that are drawn from a prior to bound the search.
_PRIOR_WINDOWS = 1000


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Detector(Model):
    """Finds objects of a category. Make one with `Detector.train` or `dotboost.load`.

    It never changes, so any number of threads may share it.

    Attributes:
        class_names: The name of each `class_id`.
        threshold: The least confidence that `detect` reports by default.
        min_size: The smallest object that `detect` looks for by default, in pixels.
        colour: Whether the training objects were in colour.
        mirrored: The classes whose examples were mirrored in training.
        recipe: The settings that it was trained with.
        cascades: The boosted templates of each window shape.
        estimate: The accuracy on held-out training images, or None if under three were separate.
    """

    class_names: list[str]
    threshold: float
    min_size: float
    colour: bool
    mirrored: list[str]
    value_range: ValueRange | None
    estimate: Estimate | None
    recipe: Recipe
    training_images: frozenset[str]
    cascades: list[Cascade]
    _gallery: Gallery
    _native: _core.Detector

    @classmethod
    def from_core(cls, core: _core.Detector) -> Self:
        record, detector = core.record(), cls()
        training = record["training"]
        vars(detector).update(
            {name: record[name] for name in ("class_names", "threshold", "min_size", "colour")},
            mirrored=list(training["mirrored"]),
            value_range=check_value_range(record["value_range"]),
            estimate=training["estimate"] and Estimate(**training["estimate"]),
            recipe=Recipe(**training["recipe"]),
            training_images=frozenset(training["images"]),
            cascades=[Cascade.from_record(cascade) for cascade in record["cascades"]],
            _gallery=Gallery(**record["gallery"]),
            _native=core,
        )
        return detector

    @classmethod
    def train(
        cls,
        data: Dataset,
        recipe: Recipe | None = None,
        backgrounds: PathLike | Iterable[Image] | None = None,
        seed: int = 0,
        progress: Progress | None = None,
        value_range: ValueRange | None = None,
    ) -> Self:
        """Learn the classes of a data set. The same data and seed give the same model.

        Args:
            backgrounds: A folder or a list of pictures that hold none of the objects.
            progress: Called with the name of a step and the share of it that is done.
            value_range: The values of black and white in images that are not 8-bit.
        """
        from dotboost.detector.train import pipeline

        check_dataset(data)
        recipe = check_instance("recipe", recipe, Recipe) or Recipe()
        for sentence in recipe.without_effect():
            warnings.warn(sentence, DotboostWarning, stacklevel=2)
        for sample in data:
            plain_metadata(sample.metadata, sample.name)
        value_range = check_value_range(value_range)
        extra = [] if backgrounds is None else unlabelled(backgrounds, "backgrounds")
        seed = check_integer("seed", seed, 0)
        return cls.from_core(pipeline.train(data, recipe, extra, value_range, seed, progress))

    def detect(
        self,
        image: Image,
        threshold: float | None = None,
        min_size: float | None = None,
        max_size: float | None = None,
        region: ArrayLike | None = None,
        prior: ContextPrior | None = None,
        *,
        value_range: ValueRange | None = None,
    ) -> Detections:
        """Find the objects in an image, best first.

        Args:
            threshold: The least confidence to report; 0 gives every candidate.
            min_size: The smallest object, as the square root of its box's area. Larger is faster.
            max_size: The largest object. By default there is no limit.
            region: A box (x0, y0, x1, y1) to search, in place of the whole image.
            prior: Search only the places and sizes that this prior finds likely.
            value_range: The values of black and white, if the image is not 8-bit.
        """
        pixels = self.pixels(image, value_range)
        least = None if threshold is None else check_number("threshold", threshold, 0, 1)
        sizes = (
            None if min_size is None else check_number("min_size", min_size, 1),
            None if max_size is None else check_number("max_size", max_size, 1),
        )
        box = None if region is None else boxes.as_region(region).tolist()
        proposals = None
        if prior is not None:
            proposals = check_instance("prior", prior, ContextPrior).propose(pixels, _PRIOR_WINDOWS)
        xyxy, confidence, class_id, turned = self._native.detect(
            pixels, least, sizes, box, proposals
        )
        return Detections(xyxy, confidence, class_id, self.class_names, *turned or ())

    def transfer(
        self,
        image: Image,
        found: Detections,
        method: Method = "refined",
        *,
        value_range: ValueRange | None = None,
    ) -> Transfer:
        """Give each detection its closest training examples, their metadata, and an outline.

        Args:
            method: "best" takes the closest example's outline. "rescored" compares the closest five
                again, each inside its own outline. "refined" blends several outlines and fits the
                result to the image's colours.
        """
        if not isinstance(found, Detections):
            raise DotboostError(f"found must be what detect returned, got {type(found).__name__}")
        if not np.isfinite(found.xyxy).all():
            raise DotboostError("found holds a box that is not finite")
        method = check_choice("method", method, METHODS)
        pixels = self.pixels(image, value_range)
        return self._gallery.transfer(pixels, found, method, self.cascades, self.recipe.coder)

    def count_windows(self, width: int, height: int) -> int:
        """About how many windows `detect` tests in an image of this size."""
        windows = (cascade.window for cascade in self.cascades)
        return round(
            sum(count_windows(width * height, self.min_size, w, self.recipe) for w in windows)
        )

    def __repr__(self) -> str:
        accuracy = f", estimated AP50 {self.estimate.ap50:.0%}" if self.estimate else ""
        return (
            f"<Detector of {listed(self.class_names)}: sizes from {self.min_size:.0f} px, "
            f"threshold {self.threshold:.2f}{accuracy}>"
        )
