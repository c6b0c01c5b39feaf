"""A matcher's templates, in words and pictures."""

from collections.abc import Iterator

import cv2
import numpy as np

from dotboost.arrays import Bytes, Floats
from dotboost.matcher.model import Matcher
from dotboost.matcher.template import AT, Template
from dotboost.viz.sheets import fitted, template_picture

Sections = Iterator[tuple[str, list[Bytes]]]
_MOST_SECTIONS, _MOST_VIEWS = 30, 5
_GREEN, _BLUE, _RED = (80, 255, 80), (255, 140, 60), (60, 60, 255)
_SIDE = 260
# What is left of the brightness of pixels that are not the object.
_DIMMED = 0.35


def template_summary(template: Template) -> str:
    (low, high), (least, most) = np.degrees(template.angles), template.scales
    parts = [
        template.name,
        f"{template.size[0]} x {template.size[1]} px",
        f"{len(template.edge_points)} edge points",
        f"angles {low:g} to {high:g}",
        f"scales {least:g} to {most:g}",
        *[f"tilt {np.degrees(template.tilt):g}"] * (template.tilt > 0),
        *_symmetry(template),
        f"{len(template.views.poses) if template.views else 0} views",
    ]
    if template.picture is None:
        parts.append("no picture: add it again for the appearance check")
    return ", ".join(parts)


def _symmetry(template: Template) -> Iterator[str]:
    symmetry = template.symmetry
    if symmetry is None:
        return
    folds = max(symmetry.folds, round(2 * np.pi / symmetry.period)) if symmetry.period else 0
    shape = "round" if symmetry.is_round or not folds else f"{folds}-fold symmetry"
    if folds == 1:
        yield "no symmetry"
    else:
        yield f"{shape} but for its marks" if len(_marks(template)) else shape
    if symmetry.repeats is not None and len(symmetry.repeats):
        yield f"repeats after {np.hypot(*symmetry.repeats.T).min():.1f} px"


def _marks(template: Template) -> Floats:
    marks = template.symmetry.marks if template.symmetry else None
    return np.empty((0, 2), np.float32) if marks is None else marks


def matcher_sections(matcher: Matcher) -> Sections:
    for number, template in enumerate(matcher.templates[:_MOST_SECTIONS], 1):
        views = template.views.grids() if template.views else []
        pictures = [template_picture(view) for view in views[:: -(-len(views) // _MOST_VIEWS)]]
        yield (
            f"Template {number}, {template.name}: green edge points, blue interior points, "
            "red marks that settle the pose; coarse views",
            [_with_points(template), *pictures],
        )


def _with_points(template: Template) -> Bytes:
    """The picture, dimmed where it is not the object, under the points that are compared."""
    pixels = np.atleast_3d(
        np.zeros(template.mask.shape) if template.pixels is None else template.pixels
    )
    shown = pixels * np.where(template.mask, 1, _DIMMED)[..., None]
    picture, zoom = fitted(shown.astype(np.uint8), _SIDE), _SIDE / max(template.size)
    for points, colour, radius in (
        (template.interior[:, AT] + template.anchor, _BLUE, 2),
        (template.edge_points, _GREEN, 1),
        (_marks(template) + template.anchor, _RED, 4),
    ):
        for place in (points * zoom).astype(int).tolist():
            cv2.circle(picture, place, radius, colour, 1)
    return picture
