"""A model's settings, and pictures of what it learned."""

from collections.abc import Iterator
from dataclasses import asdict, fields
from typing import Any

import cv2
import numpy as np

from dotboost.arrays import Bytes
from dotboost.detector.model import Detector
from dotboost.inspection.sheets import fitted, sheet, template_picture
from dotboost.matcher.model import Matcher
from dotboost.matcher.outline import AT, WEIGHT
from dotboost.matcher.template import Template
from dotboost.prior.model import ContextPrior

Sections = Iterator[tuple[str, list[Bytes]]]
_MOST_PICTURES, _MOST_SECTIONS = 40, 30
_FOR, _AGAINST, _FLAT = (130, 255, 130), (130, 130, 255), (255, 140, 60)
_SIDE = 190


def inspect_model(model: Detector | Matcher | ContextPrior) -> tuple[str, Bytes]:
    settings: dict[str, Any]
    if isinstance(model, Detector):
        public = (field.name for field in fields(model) if not field.name.startswith("_"))
        settings = {name: getattr(model, name) for name in public} | asdict(model.recipe)
        sections = _detector(model)
    elif isinstance(model, Matcher):
        settings = {
            name: getattr(model, name) for name in ("class_names", "threshold", "mask_learning")
        }
        for index, one in enumerate(model.templates[:_MOST_SECTIONS], 1):
            settings[f"template {index}"] = _summary(one)
        sections = _matcher(model)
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
            [fitted(mean, 130) for mean in cascade.portraits],
        )
        each = zip(cascade.templates[:_MOST_PICTURES], cascade.tables, strict=False)
        pictures = [
            template_picture(t, _FOR if table[-1] > table[0] else _AGAINST) for t, table in each
        ]
        count = f"{len(pictures)} of {len(cascade.templates)} templates"
        yield f"{title}: {count}. Green votes for, red against; black is masked out", pictures


def _summary(template: Template) -> str:
    (low, high), (least, most) = np.degrees(template.angles), template.freedom[1]
    return (
        f"{template.size[0]} x {template.size[1]} px, angles {low:g} to {high:g}, "
        f"scales {least:g} to {most:g}, "
        f"repeats every {np.degrees(template.period):g} degrees, {len(template.views.poses)} views"
    )


def _matcher(matcher: Matcher) -> Sections:
    for number, template in enumerate(matcher.templates[:_MOST_SECTIONS], 1):
        zoom = _SIDE / max(template.size)
        picture = fitted(np.zeros(template.size[::-1], np.uint8), _SIDE)
        edges = template.outlines[template.judged]
        shades = np.minimum(1, 0.3 + edges[:, WEIGHT] / edges[:, WEIGHT].max())
        points = np.vstack([template.flats[:, AT], edges[:, AT]]) + template.anchor
        tints = [_FLAT] * len(template.flats) + np.outer(shades, _FOR).tolist()
        for place, tint in zip(np.rint(points * zoom).astype(int).tolist(), tints, strict=True):
            cv2.circle(picture, place, 1, tint, -1)
        views = [cascade.templates.max(axis=0) for cascade in template.views.cascades()]
        pictures = [template_picture(view) for view in views[:: -(-len(views) // 5)]]
        yield (
            f"Template {number}: edge points, flat points in blue, and some masked views",
            [picture, *pictures],
        )


def _prior(prior: ContextPrior) -> Sections:
    pictures = [
        fitted(cv2.applyColorMap((255 * use).astype(np.uint8), cv2.COLORMAP_INFERNO), 2 * _SIDE)
        for use in prior.attention()
    ]
    yield "Where in a patch the trees look: for the box, and for the rank", pictures
