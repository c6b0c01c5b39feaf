"""A matcher's templates, in words and pictures."""

from collections.abc import Iterator

import cv2
import numpy as np

from dotboost.arrays import Bytes
from dotboost.matcher.build.outline import AT, WEIGHT
from dotboost.matcher.build.template import Template
from dotboost.matcher.model import Matcher
from dotboost.viz.sheets import fitted, template_picture

Sections = Iterator[tuple[str, list[Bytes]]]
_MOST_SECTIONS = 30
_FOR, _FLAT = (130, 255, 130), (255, 140, 60)
_SIDE = 190


def template_summary(template: Template) -> str:
    (low, high), (least, most) = np.degrees(template.angles), template.freedom[1]
    return (
        f"{template.size[0]} x {template.size[1]} px, angles {low:g} to {high:g}, "
        f"scales {least:g} to {most:g}, "
        f"repeats every {np.degrees(template.period):g} degrees, {len(template.views.poses)} views"
    )


def matcher_sections(matcher: Matcher) -> Sections:
    for number, template in enumerate(matcher.templates[:_MOST_SECTIONS], 1):
        zoom = _SIDE / max(template.size)
        picture = fitted(np.zeros(template.size[::-1], np.uint8), _SIDE)
        edges = template.outlines[template.judged].points
        shades = np.minimum(1, 0.3 + edges[:, WEIGHT] / edges[:, WEIGHT].max())
        points = np.vstack([template.flats[:, AT], edges[:, AT]]) + template.anchor
        tints = [_FLAT] * len(template.flats) + np.outer(shades, _FOR).tolist()
        for place, tint in zip(np.rint(points * zoom).astype(int).tolist(), tints, strict=True):
            cv2.circle(picture, place, 1, tint, -1)
        views = template.views.templates()
        pictures = [template_picture(view) for view in views[:: -(-len(views) // 5)]]
        yield (
            f"Template {number}: edge points, flat points in blue, and some masked views",
            [picture, *pictures],
        )
