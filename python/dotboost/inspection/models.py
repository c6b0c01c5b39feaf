"""A model's settings, and pictures of what it learned."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import cv2
import numpy as np

from dotboost.arrays import Bytes
from dotboost.calibration.drawing import draw_grid
from dotboost.calibration.model import Calibration
from dotboost.detector.model import Detector
from dotboost.inspection.matchers import matcher_sections, template_summary
from dotboost.matcher.model import Matcher
from dotboost.prior.model import ContextPrior
from dotboost.viz.sheets import fitted, sheet, template_picture

Sections = Iterator[tuple[str, list[Bytes]]]
_MOST_PICTURES, _MOST_SECTIONS = 40, 30
_FOR, _AGAINST = (130, 255, 130), (130, 130, 255)
_SIDE = 190
# The frame that is drawn for a calibration that has no size, and the largest side of any.
_ANY_FRAME, _LARGEST_FRAME = (1280, 960), 10_000


def inspect_model(model: Detector | Matcher | ContextPrior | Calibration) -> tuple[str, Bytes]:
    """A model's settings as text, and a sheet of pictures of what it learned."""
    settings: dict[str, Any]
    if isinstance(model, Detector):
        public = (
            "class_names",
            "threshold",
            "min_size",
            "colour",
            "mirrored",
            "value_range",
            "estimate",
        )
        settings = {name: getattr(model, name) for name in public} | asdict(model.recipe)
        sections = _detector(model)
    elif isinstance(model, Matcher):
        settings = {
            name: getattr(model, name) for name in ("class_names", "threshold", "mask_learning")
        }
        for index, one in enumerate(model.templates[:_MOST_SECTIONS], 1):
            settings[f"template {index}"] = template_summary(one)
        sections = matcher_sections(model)
    elif isinstance(model, Calibration):
        settings = {name: getattr(model, name) for name in ("image_size", "pixel_size", "error")}
        sections = _calibration(model)
    else:
        settings = {name: getattr(model, name) for name in ("class_names", "features", "position")}
        settings, sections = settings | asdict(model.recipe), _prior(model)
    width = max(map(len, settings))
    lines = [f"  {name:<{width}}  {_plain(value)}" for name, value in settings.items()]
    return "\n".join([repr(model), *lines]), sheet(list(sections))


def _plain(value: Any) -> str:
    if hasattr(value, "__dataclass_fields__"):
        return ", ".join(f"{name} {_plain(part)}" for name, part in asdict(value).items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_plain, value)) or "none"
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _detector(detector: Detector) -> Sections:
    for number, cascade in enumerate(detector.cascades[:_MOST_SECTIONS], 1):
        columns, rows, _ = cascade.window
        title = f"Cascade {number}, {columns} x {rows} cells"
        yield (
            f"{title}: the mean of each view cluster",
            [fitted(mean, 130) for mean in cascade.cluster_means],
        )
        each = zip(cascade.templates[:_MOST_PICTURES], cascade.tables, strict=False)
        pictures = [
            template_picture(t, _FOR if table[-1] > table[0] else _AGAINST) for t, table in each
        ]
        count = f"{len(pictures)} of {len(cascade.templates)} templates"
        yield f"{title}: {count}. Green votes for, red against; black is masked out", pictures


def _prior(prior: ContextPrior) -> Sections:
    pictures = [
        fitted(cv2.applyColorMap((255 * use).astype(np.uint8), cv2.COLORMAP_INFERNO), 2 * _SIDE)
        for use in prior.attention()
    ]
    yield "Where in a patch the trees look: for the box, and for the rank", pictures


def _calibration(calibration: Calibration) -> Sections:
    width, height = np.clip(calibration.image_size or _ANY_FRAME, 1, _LARGEST_FRAME)
    picture, step = draw_grid(calibration, np.zeros((height, width), np.uint8))
    yield f"The plane in the frame, with a line every {step:g} units", [fitted(picture, 4 * _SIDE)]
