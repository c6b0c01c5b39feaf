"""The matcher as users see it."""

import sys
import threading
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from dotboost import _core
from dotboost.arrays import Bytes
from dotboost.data.dataset import unlabelled
from dotboost.data.sample import DEFAULT_CLASS
from dotboost.errors import (
    DotboostError,
    check_choice,
    check_integer,
    check_number,
    check_pair,
    listed,
)
from dotboost.geometry import boxes
from dotboost.io.files import PathLike
from dotboost.io.images import Image
from dotboost.io.pixels import ValueRange, check_value_range
from dotboost.matcher.build import tuning
from dotboost.matcher.build.picture import Picture
from dotboost.matcher.build.template import Template
from dotboost.matcher.matches import Matches
from dotboost.model.base import Model

_DEFAULT_THRESHOLD = 0.6


class Matcher(Model):
    """Finds specific objects, each from one picture or a few, with their poses.

    `add` may run while other threads match: each match sees the templates present when it began.

    Args:
        mask_learning: How the coarse templates are thinned so that they seldom match background:
            "original" (not at all), "opt", "svm-region" or "svm-bit".
        backgrounds: A folder or a list of pictures to do that against, in place of clutter.
    """

    value_range = None
    training_images = frozenset[str]()
    _native: _core.Matcher

    def __init__(
        self,
        mask_learning: tuning.Mode = "svm-bit",
        backgrounds: PathLike | Iterable[Image] | None = None,
    ) -> None:
        training: dict[str, Any] = {
            "mask_learning": check_choice("mask_learning", mask_learning, tuple(tuning.MODES))
        }
        if backgrounds is not None and (pictures := unlabelled(backgrounds, "backgrounds")):
            training["backgrounds"] = tuning.background_map(pictures)
        record = {
            "threshold": _DEFAULT_THRESHOLD,
            "coder": tuning.CODER,
            "templates": [],
            "training": training,
        }
        self._hold(_core.Matcher(record))

    @classmethod
    def from_core(cls, core: _core.Matcher) -> Self:
        matcher = cls.__new__(cls)
        matcher._hold(core)
        return matcher

    def _hold(self, core: _core.Matcher) -> None:
        training = core.record()["training"]
        self.mask_learning = check_choice(
            "mask_learning", training["mask_learning"], tuple(tuning.MODES)
        )
        own = training.get("backgrounds")
        self._background_map = None if own is None else own.reshape((tuning.MAP_SIDE,) * 2)
        # The core's matcher never changes: `add` replaces it, so threads can share it.
        self._native, self._adding = core, threading.Lock()

    @property
    def threshold(self) -> float:
        """The least confidence that `match` reports by default."""
        return round(self._native.threshold, 6)

    @threshold.setter
    def threshold(self, value: float) -> None:
        with self._adding:
            self._native = self._native.with_threshold(check_number("threshold", value, 0, 1))

    @property
    def class_names(self) -> list[str]:
        """The name of each `class_id`, in the order in which they were first added."""
        return self._native.class_names

    @property
    def templates(self) -> tuple[Template, ...]:
        return tuple(map(Template.from_record, self._native.record()["templates"]))

    @cached_property
    def _backgrounds(self) -> tuning.Backgrounds:
        own = self._background_map
        return tuning.Backgrounds(tuning.generated_map() if own is None else own)

    def add(
        self,
        template: Image,
        name: str | None = None,
        mask: Image | None = None,
        angles: tuple[float, float] = (-180, 180),
        scales: tuple[float, float] = (1, 1),
        polarity: bool = True,
        origin: tuple[float, float] | None = None,
        *,
        value_range: ValueRange | None = None,
    ) -> Self:
        """Add a picture of an object. Pictures with the same name are views of one class.

        Args:
            name: By default a file's stem, or else "object", "object 2" and so on.
            mask: Which pixels are the object. An alpha channel does the same.
            angles: The range to search, in degrees counter-clockwise.
            scales: The range of sizes to search, relative to the picture.
            polarity: False also finds the object with dark and light swapped.
            origin: The point of the picture to report as `center`, in place of its middle.
            value_range: The values of black and white, if the picture is not 8-bit.
        """
        low, high = np.radians(check_pair("angles", angles, -720, 720))
        ranges = np.array([(low, high), check_pair("scales", scales, 0.05, 20)])
        point = None if origin is None else check_pair("origin", origin, -1e6, 1e6, ordered=False)
        signed = check_choice("polarity", polarity, (True, False))
        file = Path(template) if isinstance(template, str | Path) else None
        picture = Picture.of(template, mask, check_value_range(value_range))
        try:
            made = Template.of(
                picture, ranges, signed, point, self.mask_learning, self._backgrounds
            )
        except DotboostError as error:
            raise DotboostError(f"{file}: {error}") if file else error from None
        with self._adding:
            classes = len(self.class_names)
            unnamed = f"{DEFAULT_CLASS} {classes + 1}" if classes else DEFAULT_CLASS
            name = (file.stem if file else unnamed) if name is None else str(name)
            self._native = self._native.with_template(vars(made) | {"name": name})
        return self

    def match(
        self,
        scene: Image,
        threshold: float | None = None,
        max_matches: int | None = None,
        region: ArrayLike | None = None,
        *,
        value_range: ValueRange | None = None,
    ) -> Matches:
        """Find the objects in a scene, best first, with one match for each.

        Args:
            threshold: The least share of an outline to find; 0 gives every candidate.
            max_matches: Stop at this many.
            region: A box (x0, y0, x1, y1), or a mask of the scene's shape, that a match's middle
                must lie in.
            value_range: The values of black and white, if the scene is not 8-bit.
        """
        core, pixels = self._native, self.pixels(scene, value_range)
        least = None if threshold is None else check_number("threshold", threshold, 0, 1)
        most = (
            None
            if max_matches is None
            else check_integer("max_matches", max_matches, 1, sys.maxsize)
        )
        within = None if region is None else _as_region(region, pixels.shape[:2])
        return Matches(**core.find(pixels, least, most, within), class_names=core.class_names)

    def __repr__(self) -> str:
        templates = self.templates
        views = sum(len(template.views.poses) for template in templates)
        return (
            f"<Matcher of {listed(self.class_names)}: {len(templates)} templates in {views} views>"
        )


def _as_region(region: ArrayLike, shape: tuple[int, ...]) -> Bytes | list[float]:
    if not boxes.is_mask(region):
        return boxes.as_region(region).tolist()
    if region.shape != shape:
        raise DotboostError(
            f"a region's mask must have the scene's shape {shape}, got {region.shape}"
        )
    return np.ascontiguousarray(region != 0).view(np.uint8)
