"""The matcher as users see it."""

import sys
import threading
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import cv2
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
from dotboost.io.images import Image, as_pixels
from dotboost.io.pixels import ValueRange, check_value_range
from dotboost.matcher.build import tuning
from dotboost.matcher.build.picture import Picture
from dotboost.matcher.matches import Matches, Table
from dotboost.matcher.template import Template
from dotboost.model import model_file
from dotboost.model.model_file import Contents

MOST_TEMPLATES = 10_000


class Matcher(model_file.Saveable):
    """Finds specific objects, each from one picture or a few, with their poses.

    `add` may run while other threads match: each match sees the templates present when it began.

    Args:
        mask_learning: How the coarse templates are thinned so that they seldom match background:
            "original" (not at all), "opt", "svm-region" or "svm-bit".
        backgrounds: A folder or a list of pictures to do that against, in place of clutter.
    """

    threshold = 0.6
    value_range = None

    def __init__(
        self,
        mask_learning: tuning.Mode = "svm-bit",
        backgrounds: PathLike | Iterable[Image] | None = None,
    ) -> None:
        self.mask_learning = check_choice("mask_learning", mask_learning, tuple(tuning.MODES))
        pictures = [] if backgrounds is None else unlabelled(backgrounds, "backgrounds")
        self._background_map = tuning.background_map(pictures) if pictures else None
        self._table = Table()
        self._coder, self._search = tuning.CODER, tuning.SEARCH
        self._adding = threading.Lock()

    @property
    def class_names(self) -> list[str]:
        """The name of each `class_id`, in the order in which they were first added."""
        return list(self._table.class_names)

    @property
    def templates(self) -> tuple[Template, ...]:
        return self._table.templates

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
        _check_count(len(self._table.templates) + 1)
        file = Path(template) if isinstance(template, str | Path) else None
        picture = Picture.of(template, mask, check_value_range(value_range))
        try:
            made = Template.of(
                picture, ranges, signed, point, self.mask_learning, self._backgrounds
            )
        except DotboostError as error:
            raise DotboostError(f"{file}: {error}") if file else error from None
        with self._adding:
            classes = len(self._table.class_names)
            unnamed = f"{DEFAULT_CLASS} {classes + 1}" if classes else DEFAULT_CLASS
            name = (file.stem if file else unnamed) if name is None else str(name)
            self._table = self._table.adding(made, name)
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
        table = self._table
        if not table.templates:
            raise DotboostError("the matcher has no template: call add first")
        pixels = as_pixels(scene, check_value_range(value_range))
        least = self.threshold if threshold is None else check_number("threshold", threshold, 0, 1)
        most = (
            sys.maxsize
            if max_matches is None
            else check_integer("max_matches", max_matches, 1, sys.maxsize)
        )
        corner, allowed = (0, 0), None
        if region is not None:
            reach = max(np.hypot(*t.size) / 2 * t.freedom[1, 1] for t in table.templates)
            pixels, allowed, corner = _around_region(pixels, region, int(reach) + 8)
        rows = _core.find_matches(self._search, table.shapes, pixels, least, most, allowed).astype(
            np.float64
        )
        rows[:, 3:5] += corner
        return Matches.of(rows, table)

    def to_contents(self) -> Contents:
        table = self._table
        plain = [template.to_plain() for template in table.templates]
        for (own, _), class_id in zip(plain, table.facts[:, 0], strict=True):
            own["name"] = table.class_names[int(class_id)]
        arrays = {
            f"{i}.{name}": array for i, (_, own) in enumerate(plain) for name, array in own.items()
        }
        if self._background_map is not None:
            arrays["backgrounds"] = self._background_map
        settings = {
            "mask_learning": self.mask_learning,
            "threshold": self.threshold,
            "coder": self._coder,
        }
        return Contents("matcher", {**settings, "templates": [own for own, _ in plain]}, arrays)

    @classmethod
    def from_contents(cls, contents: Contents) -> Self:
        settings = contents.settings
        _check_count(len(settings["templates"]))
        matcher = cls(settings["mask_learning"])
        matcher.threshold = check_number("threshold", settings["threshold"], 0, 1)
        matcher._coder = tuple(settings["coder"])
        matcher._search = _core.Search(*matcher._coder)
        arrays: dict[str, dict[str, Any]] = {}
        for key, array in contents.arrays.items():
            owner, _, name = key.partition(".")
            arrays.setdefault(owner, {})[name] = array
        if "backgrounds" in arrays:
            matcher._background_map = arrays["backgrounds"][""].reshape((tuning.MAP_SIDE,) * 2)
        for index, own in enumerate(settings["templates"]):
            template = Template.from_plain(own, arrays[str(index)])
            matcher._table = matcher._table.adding(template, str(own["name"]))
        return matcher

    def __repr__(self) -> str:
        templates, _, names, _ = self._table
        views = sum(len(template.views.poses) for template in templates)
        return f"<Matcher of {listed(names)}: {len(templates)} templates in {views} views>"


def _check_count(templates: int) -> None:
    if templates > MOST_TEMPLATES:
        raise DotboostError(f"a matcher holds at most {MOST_TEMPLATES} templates")


def _around_region(
    pixels: Bytes, region: ArrayLike, reach: int
) -> tuple[Bytes, Bytes, tuple[int, int]]:
    """The part of the scene within reach of a region, the region's mask there, and its corner."""
    height, width = pixels.shape[:2]
    if boxes.is_mask(region):
        if region.shape != (height, width):
            raise DotboostError(
                f"a region's mask must have the scene's shape {(height, width)}, got {region.shape}"
            )
        mask = np.ascontiguousarray(region != 0).view(np.uint8)
        x, y, across, down = cv2.boundingRect(mask)
        x0, y0, x1, y1 = x, y, x + across, y + down
    else:
        x0, y0, x1, y1 = boxes.pixel_region(region, width, height)
        mask = np.zeros((height, width), np.uint8)
        mask[y0:y1, x0:x1] = 1
    left, top = max(0, x0 - reach), max(0, y0 - reach)
    part = np.s_[top : y1 + reach, left : x1 + reach]
    return np.ascontiguousarray(pixels[part]), np.ascontiguousarray(mask[part]), (left, top)
