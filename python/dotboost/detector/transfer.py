"""Metadata transfer: a detection's closest training examples lend it what is attached to them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np

from dotboost import _core
from dotboost.arrays import Bytes, Flags, Floats, Indices
from dotboost.data.segmentation import cut_out
from dotboost.dot.coder import Coder
from dotboost.dot.regions import Regions
from dotboost.errors import DotboostError
from dotboost.geometry import boxes
from dotboost.model.detections import Detections

Method = Literal["best", "rescored", "refined"]
METHODS = ("best", "rescored", "refined")

# Every box is stretched to this square, so that examples of any shape compare cell by cell.
_CELLS, _CELL_PIXELS = 16, 4
SIDE = _CELLS * _CELL_PIXELS
WINDOW = (_CELLS, _CELLS, 0)
# The gradient threshold and the local contrast that new galleries are coded with.
CODER = (12, 0.6)
_CLOSEST = 5
_BLENDED = 9
# The size at which an outline is fitted to the image, and the context around it.
_FITTED_PIXELS, _FITTED_MARGIN = 110, 8


@dataclass(frozen=True, eq=False)
class Transfer:
    """What each detection takes over from the training examples that it most resembles."""

    # (n, h, w). Without outlines in training, a mask is the box, or what stands out within it.
    masks: Flags
    # (n, up to 5), closest first, as positions among all the objects of the training data, counted
    # through its samples in order. -1 pads a class with fewer.
    examples: Indices
    # The closest example's metadata, and the name of its image.
    metadata: list[Any]
    sources: list[str]


@dataclass(frozen=True, eq=False)
class Gallery:
    """The training examples as templates. A mirrored example is an entry of its own."""

    templates: Bytes
    # Each entry's outline within its box, with bits packed along rows. Empty if none was drawn.
    outlines: Bytes
    # Each entry's class, position in the training data, and row in the two lists below.
    entries: Indices
    # A list, as JSON text.
    metadata: str
    sources: list[str]
    coder: tuple[int, float]

    def __post_init__(self) -> None:
        search_of(self.coder)
        count = len(self.templates)
        types = [array.dtype.name for array in (self.templates, self.outlines, self.entries)]
        shapes = (self.templates.shape, self.entries.shape, self.outlines.shape[1:])
        if (
            shapes != ((count, _CELLS, _CELLS), (count, 3), (SIDE, SIDE // 8))
            or types != ["uint8", "uint8", "int64"]
            or not count
            or len(self.outlines) not in (0, count)
            or not np.isin(
                self.entries[:, 2], range(min(len(json.loads(self.metadata)), len(self.sources)))
            ).all()
        ):
            raise DotboostError("its examples do not fit together")

    def transfer(self, pixels: Bytes, found: Detections, method: Method) -> Transfer:
        scene = _core.Pyramid(pixels)
        samples = search_of(self.coder).samples(
            WINDOW, squares([scene] * len(found), found.xyxy).raw
        )
        similarities = _core.Samples(samples).similarities(self.templates).T
        masks = np.zeros((len(found), *pixels.shape[:2]), bool)
        examples = np.full((len(found), _CLOSEST), -1)
        rows = []
        for index, class_id in enumerate(found.class_id):
            own = np.flatnonzero(self.entries[:, 0] == class_id)
            own = own if len(own) else np.arange(len(self.entries))
            ranked = own[np.argsort(-similarities[index, own].astype(int), kind="stable")]
            closest = list(dict.fromkeys(self.entries[ranked[: 2 * _CLOSEST], 1]))[:_CLOSEST]
            examples[index, : len(closest)] = closest
            rows.append(self.entries[ranked[0], 2])
            chance = self._chance(ranked, samples[index], method)
            _paint(masks[index], found.xyxy[index], chance, scene if method == "refined" else None)
        metadata = json.loads(self.metadata)
        return Transfer(
            masks, examples, [metadata[r] for r in rows], [self.sources[r] for r in rows]
        )

    def _chance(self, ranked: Indices, sample: Bytes, method: Method) -> Floats:
        """The chance of object at each point of the box, by the closest entries with outlines."""
        drawn = ranked[self.outlines[ranked].any(axis=(1, 2))] if len(self.outlines) else ranked[:0]
        if not len(drawn):
            return np.full((SIDE, SIDE), 0.9, np.float32)
        masks = np.unpackbits(self.outlines[drawn[:_BLENDED]], axis=2).astype(np.float32)
        if method == "best":
            return masks[0]
        if method == "refined":
            return masks.mean(axis=0)
        inside = (
            masks[:_CLOSEST]
            .reshape(-1, _CELLS, _CELL_PIXELS, _CELLS, _CELL_PIXELS)
            .any(axis=(2, 4))
        )
        masked = self.templates[drawn[:_CLOSEST]] * inside
        matched = np.count_nonzero(masked & sample, axis=(1, 2))
        return masks[np.argmax(matched / np.maximum(1, np.count_nonzero(masked, axis=(1, 2))))]


def search_of(coder: tuple[int, float]) -> _core.Search:
    return Coder(_CELL_PIXELS, *coder).search()


def squares(pictures: Sequence[_core.Pyramid], xyxy: Floats) -> Regions:
    """Each box stretched to the square, with a quarter of its side as context."""
    regions = boxes.around(boxes.centres(xyxy), 1.5 * boxes.sides(xyxy))
    side = SIDE * 3 // 2
    cut = [_core.Pyramid(p.crop(r, (side, side))) for p, r in zip(pictures, regions, strict=True)]
    return Regions.one_each(cut, [np.array([1, 1, 5, 5]) * SIDE / 4] * len(cut))


def _paint(mask: Flags, box: Floats, chance: Floats, scene: _core.Pyramid | None) -> None:
    """Stretch the chances over a box of the mask. Given the image, first fit them to it."""
    x0, y0, x1, y1 = np.rint(boxes.clipped(box, mask.shape[::-1])).astype(int).tolist()
    if x1 <= x0 or y1 <= y0:
        return
    if scene is not None:
        extent = np.array([x1 - x0, y1 - y0])
        size = np.ceil(extent * min(1, _FITTED_PIXELS / np.sqrt(extent.prod()))).astype(int)
        margin = _FITTED_MARGIN * extent / size
        region = np.array([x0, y0, x1, y1]) + np.concatenate([-margin, margin])
        image = scene.crop(region.tolist(), (size + 2 * _FITTED_MARGIN).tolist())
        # Only the core of what all the examples share is certain, and only what none comes near.
        soft = cv2.resize(cv2.GaussianBlur(chance, (0, 0), 2), size.tolist())
        fitted = cut_out(
            image, np.pad(np.where(soft > 0.95, 1, np.where(soft < 0.01, 0, soft)), _FITTED_MARGIN)
        )
        fitted = fitted[_FITTED_MARGIN:-_FITTED_MARGIN, _FITTED_MARGIN:-_FITTED_MARGIN]
        chance = fitted.astype(np.float32) if fitted.mean() > 0.25 * soft.mean() else chance
    mask[y0:y1, x0:x1] = cv2.resize(chance, (x1 - x0, y1 - y0)) > 0.5
