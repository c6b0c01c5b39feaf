"""The report's pictures of mistakes, each cut out of its image and captioned."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape
from pathlib import Path

import cv2
import numpy as np

from dotboost.arrays import Bytes, Floats
from dotboost.data.sample import Sample
from dotboost.geometry import boxes, turned_boxes
from dotboost.geometry.warping import cropped
from dotboost.io.pixels import ValueRange, with_channels
from dotboost.metrics.mistakes import Mistake
from dotboost.threads import parallel_map

# A picture's side in pixels, and the side of what it shows over the longer side of the box.
SIDE = 168
_CONTEXT = 1.6
_LABEL_COLOUR, _DETECTION_COLOUR = (0, 220, 0), (40, 40, 255)


def gallery(
    mistakes: Sequence[Mistake], missed: bool, oriented: bool, value_range: ValueRange | None
) -> str:
    """A figure for each of some misses, or else false alarms, in order."""

    def figures(sample: Sample) -> dict[int, str]:
        pixels = sample.image(value_range)
        return {
            rank: _figure(mistake, _picture(mistake, pixels, missed, oriented), missed)
            for rank, mistake in enumerate(mistakes)
            if mistake.sample is sample
        }

    # Each image is read once, however many of the mistakes it holds.
    by_image = parallel_map(figures, dict.fromkeys(mistake.sample for mistake in mistakes))
    ranked = sorted(item for some in by_image for item in some.items())
    return f'<div class="row">{"".join(figure for _, figure in ranked) or "None."}</div>'


def _picture(mistake: Mistake, pixels: Bytes, missed: bool, oriented: bool) -> Bytes:
    """The mistake with a thick line, and the labels and detection around it with thin ones."""
    side = _CONTEXT * boxes.sides(mistake.xyxy).max()
    region = boxes.around(boxes.centres(mistake.xyxy), np.full(2, side))
    picture = with_channels(cropped(pixels, region, (SIDE, SIDE)), 3)

    def draw(corners: Floats, colour: tuple[int, int, int], thickness: int) -> None:
        points = np.rint((corners - region[:2]) * SIDE / side - 0.5).astype(np.int32)
        cv2.polylines(picture, [points], True, colour, thickness, cv2.LINE_AA)

    objects = mistake.sample.objects
    for index in np.flatnonzero(boxes.intersection(mistake.sample.xyxy, region)).tolist():
        outline = objects[index].outline if oriented else None
        draw(turned_boxes.enclosing(outline, objects[index].box), _LABEL_COLOUR, 1)
    draw(mistake.corners, _LABEL_COLOUR if missed else _DETECTION_COLOUR, 2)
    if missed and mistake.counterpart:
        draw(mistake.counterpart.corners, _DETECTION_COLOUR, 1)
    return picture


def _figure(mistake: Mistake, picture: Bytes, missed: bool) -> str:
    near, confidence = mistake.counterpart, f"{mistake.confidence:.3f}"
    if missed:
        title = mistake.class_name
        detail = f"nearest: {near.class_name} {confidence}" if near else "nothing found near it"
    else:
        title = f"{mistake.class_name} {confidence}"
        detail = f"on a label of {near.class_name}" if near else "on no label"
    detail += f", IoU {near.iou:.2f}" if near else ""
    name, (x, y) = mistake.sample.name, boxes.centres(mistake.xyxy)
    content = b64encode(cv2.imencode(".jpg", picture)[1].tobytes()).decode()
    return (
        f'<figure title="{escape(name)}"><img alt="" src="data:image/jpeg;base64,{content}">'
        f"<figcaption><b>{escape(title)}</b><br>{escape(detail)}<br>"
        f"<i>{escape(Path(name).name)}</i> at {x:.0f}, {y:.0f}</figcaption></figure>"
    )
