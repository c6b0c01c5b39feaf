"""The detector as users see it."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from math import inf
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from dotboost import _core
from dotboost.data.dataset import Dataset, check_dataset, unlabelled
from dotboost.data.sample import plain_metadata
from dotboost.detector.estimate import Estimate
from dotboost.detector.recipe import Recipe
from dotboost.detector.train.assembly import Assembly
from dotboost.detector.transfer import METHODS, Gallery, Method, Transfer
from dotboost.detector.windows import count_windows
from dotboost.dot.cascade import Cascade
from dotboost.errors import (
    DotboostError,
    check_choice,
    check_instance,
    check_integer,
    check_number,
    listed,
)
from dotboost.geometry import boxes
from dotboost.io.files import PathLike
from dotboost.io.images import Image, as_pixels
from dotboost.io.pixels import ValueRange, check_value_range, with_channels
from dotboost.model import model_file
from dotboost.model.detections import Detections
from dotboost.model.model_file import Contents
from dotboost.prior.model import ContextPrior
from dotboost.progress import Progress

# A box may come out this much beyond a size limit: it is an estimate, and the border may cut it.
_SIZE_TOLERANCE = 1.25
_PRIOR_WINDOWS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Detector(model_file.Saveable):
    """Finds objects of a category. Make one with `Detector.train` or `dotboost.load`.

    It never changes, so any number of threads may share it.

    Attributes:
        class_names: The name of each `class_id`.
        threshold: The least confidence that `detect` reports by default.
        min_size: The smallest object that `detect` looks for by default, in pixels.
        colour: Whether the training objects were in colour.
        mirrored: The classes whose examples were mirrored in training.
        value_range: The values taken as black and white in images that are not 8-bit, if fixed.
        estimate: The accuracy on held-out training images, or None if there were under three.
    """

    class_names: list[str]
    threshold: float
    min_size: float
    colour: bool
    mirrored: list[str]
    value_range: ValueRange | None
    estimate: Estimate | None
    _assembly: Assembly
    _gallery: Gallery
    _compiled: _core.Detector = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_compiled", self._assembly.compiled())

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
        from dotboost.detector.train import pipeline as training

        check_dataset(data)
        check_instance("recipe", recipe, Recipe)
        for sample in data:
            plain_metadata(sample.metadata, sample.name)
        value_range = check_value_range(value_range)
        extra = [] if backgrounds is None else unlabelled(backgrounds, "backgrounds")
        seed = check_integer("seed", seed, 0)
        trained = training.train(data, recipe or Recipe(), extra, value_range, seed, progress)
        material, symmetries = trained.material, trained.symmetries
        return cls(
            list(data.class_names),
            trained.threshold,
            material.min_size * material.shrink,
            material.colour,
            [data.class_names[index] for index, symmetry in symmetries.items() if symmetry.mirror],
            value_range,
            trained.estimate,
            trained.assembly,
            trained.gallery,
        )

    @property
    def recipe(self) -> Recipe:
        return self._assembly.recipe

    @property
    def cascades(self) -> list[Cascade]:
        """The boosted templates of each window shape."""
        return self._assembly.cascades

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
        pixels = as_pixels(image, check_value_range(value_range) or self.value_range)
        least = self.threshold if threshold is None else check_number("threshold", threshold, 0, 1)
        largest = inf if max_size is None else check_number("max_size", max_size, 1)
        smallest = min(self.min_size, largest)
        if min_size is not None:
            smallest = check_number("min_size", min_size, 1, min(largest, 1e9))
        likely = None
        if prior is not None:
            likely = check_instance("prior", prior, ContextPrior).propose(pixels, _PRIOR_WINDOWS)
        if region is not None:
            x0, y0, x1, y1 = boxes.pixel_region(region, pixels.shape[1], pixels.shape[0])
            pixels = np.ascontiguousarray(pixels[y0:y1, x0:x1])
            likely = None if likely is None else likely - np.array([x0, y0] * 2, np.float32)
        if not self.colour:
            pixels = with_channels(pixels, 1)
        found = Detections(
            *self._compiled.detect(pixels, (smallest, largest), least, likely), self.class_names
        )
        if region is not None:
            found.xyxy += (x0, y0, x0, y0)
        if min_size is not None or max_size is not None:
            sizes = boxes.sizes(found.xyxy)
            found = found[
                (sizes >= (min_size or 0) / _SIZE_TOLERANCE) & (sizes <= largest * _SIZE_TOLERANCE)
            ]
        return found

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
        pixels = as_pixels(image, check_value_range(value_range) or self.value_range)
        return self._gallery.transfer(pixels, found, method)

    def count_windows(self, width: int, height: int) -> int:
        """About how many windows `detect` tests in an image of this size."""
        windows = (cascade.window for cascade in self._assembly.cascades)
        return round(
            sum(count_windows(width * height, self.min_size, w, self.recipe) for w in windows)
        )

    def to_contents(self) -> Contents:
        assembly, arrays = self._assembly.to_plain()
        gallery = self._gallery
        settings = {
            "class_names": self.class_names,
            "threshold": self.threshold,
            "min_size": self.min_size,
            "colour": self.colour,
            "mirrored": self.mirrored,
            "value_range": self.value_range,
            "estimate": self.estimate and asdict(self.estimate),
            "assembly": assembly,
            "gallery": {name: getattr(gallery, name) for name in _GALLERY_SETTINGS},
        }
        arrays |= {f"gallery.{name}": getattr(gallery, name) for name in _GALLERY_ARRAYS}
        return Contents("detector", settings, arrays)

    @classmethod
    def from_contents(cls, contents: Contents) -> Self:
        settings, arrays = contents.settings, contents.arrays
        assembly = Assembly.from_plain(settings["assembly"], arrays)
        if len(settings["class_names"]) != assembly.classes:
            raise DotboostError(f"it does not name its {assembly.classes} classes")
        gallery: list[Any] = [arrays[f"gallery.{name}"] for name in _GALLERY_ARRAYS]
        gallery += [settings["gallery"][name] for name in _GALLERY_SETTINGS]
        return cls(
            [str(name) for name in settings["class_names"]],
            check_number("threshold", settings["threshold"], 0, 1),
            check_number("min_size", settings["min_size"], 1, 1e9),
            bool(settings["colour"]),
            list(settings["mirrored"]),
            check_value_range(settings["value_range"]),
            settings["estimate"] and Estimate(**settings["estimate"]),
            assembly,
            Gallery(*gallery),
        )

    def __repr__(self) -> str:
        accuracy = f", estimated AP50 {self.estimate.ap50:.0%}" if self.estimate else ""
        return (
            f"<Detector of {listed(self.class_names)}: sizes from {self.min_size:.0f} px, "
            f"threshold {self.threshold:.2f}{accuracy}>"
        )


_GALLERY_ARRAYS = ("templates", "outlines", "entries")
_GALLERY_SETTINGS = ("metadata", "sources", "coder")
