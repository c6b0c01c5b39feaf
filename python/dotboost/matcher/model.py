"""The matcher as users see it."""

import sys
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from dotboost import _core
from dotboost.arrays import Bytes
from dotboost.calibration.model import Calibration
from dotboost.data.dataset import unlabelled
from dotboost.data.sample import DEFAULT_CLASS
from dotboost.errors import (
    DotboostError,
    check_choice,
    check_instance,
    check_integer,
    check_number,
    check_pair,
    listed,
)
from dotboost.geometry import boxes
from dotboost.io.files import PathLike
from dotboost.io.images import Image
from dotboost.io.pixels import ValueRange, check_value_range
from dotboost.matcher.build import masks
from dotboost.matcher.build.builder import Settings, build
from dotboost.matcher.build.picture import Picture
from dotboost.matcher.build.rectified import rectified_cutout
from dotboost.matcher.differences import Differences
from dotboost.matcher.inspector import Inspector, aligned
from dotboost.matcher.matches import Matches
from dotboost.matcher.template import Template
from dotboost.model.base import Model

# It admits an object that is about 30 % hidden.
_DEFAULT_THRESHOLD = 0.6
# The limits of a range of angles, in degrees, and of scales.
_ANGLES, _SCALES = (-720, 720), (0.05, 20)
_MAX_TILT = 60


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
        mask_learning: masks.Mode = masks.DEFAULT_MODE,
        backgrounds: PathLike | Iterable[Image] | None = None,
    ) -> None:
        training: dict[str, Any] = {
            "mask_learning": check_choice("mask_learning", mask_learning, tuple(masks.MODES))
        }
        if backgrounds is not None and (pictures := unlabelled(backgrounds, "backgrounds")):
            training["backgrounds"] = masks.background_map(pictures)
        record = {
            "threshold": _DEFAULT_THRESHOLD,
            "coder": masks.CODER,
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
            "mask_learning", training["mask_learning"], tuple(masks.MODES)
        )
        own = training.get("backgrounds")
        codes = None if own is None else own.reshape((masks.MAP_SIDE,) * 2)
        self._learning = masks.MaskLearning(self.mask_learning, codes)
        self._templates: tuple[tuple[Template, ...], _core.Matcher | None] = ((), None)
        self._inspector = Inspector(Matcher)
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
        """What is kept of each picture, in the order in which they were added."""
        (known, read), core = self._templates, self._native
        if read is not core:
            known += tuple(map(Template.from_record, core.record()["templates"][len(known) :]))
            self._templates = known, core
        return known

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
        box: ArrayLike | None = None,
        color: bool = True,
        tilt: float = 0,
        calibration: Calibration | None = None,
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
            box: The part (x0, y0, x1, y1) of the picture that is the template. `origin` and the
                results are then measured from its corner.
            color: False also finds the object in another hue.
            tilt: How far a flat object may lean away from facing the camera, in degrees.
            calibration: That of the camera which took the picture, which must be a whole photo
                with a `box`. The template is rectified, as `match` will rectify each scene.
            value_range: The values of black and white, if the picture is not 8-bit.
        """
        low, high = np.radians(check_pair("angles", angles, *_ANGLES)).tolist()
        settings = Settings(
            (low, high),
            check_pair("scales", scales, *_SCALES),
            float(np.radians(check_number("tilt", tilt, 0, _MAX_TILT))),
            check_choice("polarity", polarity, (True, False)),
            check_choice("color", color, (True, False)),
            None if origin is None else check_pair("origin", origin, -1e6, 1e6, ordered=False),
        )
        file = Path(template) if isinstance(template, str | Path) else None
        levels = check_value_range(value_range)
        if camera := check_instance("calibration", calibration, Calibration):
            cutout = rectified_cutout(camera, template, mask, box, settings.origin, levels)
            template, mask, box = cutout.image, cutout.mask, None
            settings = settings._replace(origin=cutout.origin)
        picture = Picture.of(template, mask, box, levels)
        try:
            made = build(picture, settings, self._learning)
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
        angles: tuple[float, float] | None = None,
        scales: tuple[float, float] | None = None,
        classes: str | Iterable[str] | None = None,
        calibration: Calibration | None = None,
        value_range: ValueRange | None = None,
    ) -> Matches:
        """Find the objects in a scene, best first, with one match for each.

        Args:
            threshold: The least confidence to report; 0 gives the best candidates, however poor.
            max_matches: Stop at this many.
            region: A box (x0, y0, x1, y1), or a mask of the scene's shape, that a match's middle
                must lie in.
            angles: A narrower range than the templates were added with, for this call.
            scales: The same for scale.
            classes: The names of the classes to look for.
            calibration: Allow for this camera's lens and slant, and give world positions. Angles
                and scales are then those of `calibration.rectify(scene)`.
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
        names, camera = core.class_names, check_instance("calibration", calibration, Calibration)
        found = core.find(
            pixels,
            least,
            most,
            within,
            None if angles is None else check_pair("angles", angles, *_ANGLES),
            None if scales is None else check_pair("scales", scales, *_SCALES),
            None if classes is None else _class_ids(classes, names),
            camera._native if camera else None,
        )
        templates = self.templates
        edges = {at: templates[at].edge_points for at in found["template_id"].tolist()}
        return Matches(**found, class_names=names, edge_points=edges)

    def align(
        self, scene: Image, found: Matches, *, value_range: ValueRange | None = None
    ) -> list[Bytes]:
        """Each match, cut out upright at its template's size. Beyond the scene it is black."""
        return aligned(self.pixels(scene, value_range), found, self.templates)

    def differences(
        self,
        scene: Image,
        found: Matches,
        threshold: float | None = None,
        *,
        value_range: ValueRange | None = None,
    ) -> Differences:
        """Where the matches differ from the pictures of their class, and a verdict on each.

        Args:
            found: What `match` gave for this scene.
            threshold: The least confidence of a place that is reported; by default 0.5.
        """
        pixels = self.pixels(scene, value_range)
        return self._inspector.differences(pixels, found, self.templates, threshold)

    def __repr__(self) -> str:
        templates = self.templates
        views = sum(len(template.views.poses) for template in templates if template.views)
        return (
            f"<Matcher of {listed(self.class_names)}: {len(templates)} templates in {views} views>"
        )


def _class_ids(classes: str | Iterable[str], names: list[str]) -> list[int]:
    wanted = (
        list(classes)
        if isinstance(classes, Iterable) and not isinstance(classes, str)
        else [classes]
    )
    if unknown := [name for name in wanted if name not in names]:
        raise DotboostError(f"classes: there is no {unknown[0]!r}; the matcher has {listed(names)}")
    return [names.index(name) for name in wanted]


def _as_region(region: ArrayLike, shape: tuple[int, ...]) -> Bytes | list[float]:
    if not boxes.is_mask(region):
        return boxes.as_region(region).tolist()
    if region.shape != shape:
        raise DotboostError(
            f"a region's mask must have the scene's shape {shape}, got {region.shape}"
        )
    return np.ascontiguousarray(region != 0).view(np.uint8)
