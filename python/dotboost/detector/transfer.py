"""Metadata transfer: a detection's closest training examples lend it what is attached to them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import cv2
import numpy as np

from dotboost import _core
from dotboost.arrays import Bytes, Flags, Floats, Indices
from dotboost.data.segmentation import cut_out
from dotboost.dot.cascade import Cascade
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
# The examples that are named, as in the paper; and those whose outlines "refined" blends.
_CLOSEST, _BLENDED = 5, 9
# With no outline to go by, each point of a box is object with this chance.
_CHANCE_IN_BOX = 0.9
# The detections that are compared with the examples at once, which bounds the memory.
_BATCH = 256
# The size at which an outline is fitted to the image, and the context around it.
_FITTED_PIXELS, _FITTED_MARGIN = 110, 8


@dataclass(frozen=True, eq=False)
class Transfer:
    """What each detection takes over from the training examples that it most resembles.

    Attributes:
        examples: (n, 5), closest first, as positions among all the objects of the training data,
            counted through its samples in order. -1 pads a class with fewer.
        metadata: What was attached to the closest example.
        sources: The name of its image.
        box_masks: Each outline as a boolean image of its own box. Without outlines in training,
            that is the whole box, or what stands out within it.
        xyxy: Those boxes, in whole pixels and within the image.
        size: The image's width and height.
    """

    examples: Indices
    metadata: list[Any]
    sources: list[str]
    box_masks: list[Flags]
    xyxy: Indices
    size: tuple[int, int]

    @cached_property
    def masks(self) -> Flags:
        """The outlines as (n, height, width). This takes a whole frame's memory for each."""
        masks = np.zeros((len(self.xyxy), self.size[1], self.size[0]), bool)
        for mask, (x0, y0, x1, y1), own in zip(masks, self.xyxy, self.box_masks, strict=True):
            mask[y0:y1, x0:x1] = own
        return masks


@dataclass(frozen=True, eq=False)
class Gallery:
    """The training examples as templates. A mirrored example is a second, later entry."""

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

    def transfer(
        self,
        pixels: Bytes,
        found: Detections,
        method: Method,
        cascades: Sequence[Cascade],
        coder: Coder,
    ) -> Transfer:
        """The examples whose templates fired in the cascades come first, and then the others."""
        scene = _core.Pyramid(pixels)
        size, search = (pixels.shape[1], pixels.shape[0]), search_of(self.coder)
        xyxy = np.rint(boxes.clipped(found.xyxy, size)).astype(np.int64)
        xyxy[:, 2:] = np.maximum(xyxy[:, :2], xyxy[:, 2:])
        examples = np.full((len(found), _CLOSEST), -1)
        rows, masks = [], []
        for start in range(0, len(found), _BATCH):
            batch = found.xyxy[start : start + _BATCH]
            samples = search.samples(WINDOW, squares([scene] * len(batch), batch).raw)
            similarities = _core.Samples(samples).similarities(self.templates).T.astype(int)
            fired = self._fired(Regions.grouped([scene], [batch]), cascades, coder)
            for index, (sample, *keys) in enumerate(
                zip(samples, similarities, fired, strict=True), start
            ):
                own = np.flatnonzero(self.entries[:, 0] == found.class_id[index])
                own = own if len(own) else np.arange(len(self.entries))
                ranked = own[np.lexsort([-key[own] for key in keys])]
                closest = list(dict.fromkeys(self.entries[ranked[: 2 * _CLOSEST], 1]))[:_CLOSEST]
                examples[index, : len(closest)] = closest
                rows.append(self.entries[ranked[0], 2])
                chance = self._chance(ranked, sample, method)
                masks.append(_box_mask(xyxy[index], chance, scene if method == "refined" else None))
        metadata = json.loads(self.metadata)
        lent = [metadata[row] for row in rows], [self.sources[row] for row in rows]
        return Transfer(examples, *lent, masks, xyxy, size)

    def _fired(self, regions: Regions, cascades: Sequence[Cascade], coder: Coder) -> Floats:
        """For each box and entry, the best match of a template from it that voted for the box."""
        best = np.zeros((len(regions), len(self.entries)), np.float32)
        for cascade in cascades:
            if cascade.examples is None or (cascade.examples[:, 0] < 0).all():
                continue
            fired = cascade.fired(coder.search().samples(cascade.window, regions.raw))
            for shares, (position, mirrored) in zip(fired, cascade.examples, strict=True):
                entries = np.flatnonzero(self.entries[:, 1] == position)
                entry = entries[-1:] if mirrored else entries[:1]
                best[:, entry] = np.maximum(best[:, entry], shares[:, None])
        return best

    def _chance(self, ranked: Indices, sample: Bytes, method: Method) -> Floats:
        """The chance of object at each point of the box, by the closest entries with outlines."""
        drawn = ranked[self.outlines[ranked].any(axis=(1, 2))] if len(self.outlines) else ranked[:0]
        if not len(drawn):
            return np.full((SIDE, SIDE), _CHANCE_IN_BOX, np.float32)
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


def _box_mask(box: Indices, chance: Floats, scene: _core.Pyramid | None) -> Flags:
    """The chances stretched over a box, as a mask. Given the image, they are first fitted to it."""
    x0, y0, x1, y1 = box.tolist()
    if x1 == x0 or y1 == y0:
        return np.zeros((y1 - y0, x1 - x0), bool)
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
    return cv2.resize(chance, (x1 - x0, y1 - y0)) > 0.5
