"""Whether a class may be mirrored or turned: only if its examples look as usual that way."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dotboost import _core
from dotboost.arrays import Floats
from dotboost.detector.recipe import Recipe
from dotboost.detector.train.examples import Example
from dotboost.dot.regions import Regions
from dotboost.geometry import boxes, rects
from dotboost.geometry.warping import turning

MIRROR = np.array([[-1.0, 0.0], [0.0, 1.0]])
# The most examples that are compared with each other.
_MOST_COMPARED = 200
# A change is harmless if no more than this share of the examples look less usual for it.
_MOST_UNUSUAL = 0.75
# An example looks less usual if it lies this many times further from its nearest neighbours.
_FURTHER = 1.03
# With fewer examples than this, turns cannot be judged.
_FEWEST_FOR_TURNS = 12
# An example lies at a slant if one of the first angles brings it this much nearer to another than
# any of the second does. Its upright box is larger then, so it is tried at several zooms.
_SLANTS, _UPRIGHTS = (-75, -60, -45, -30, 30, 45, 60, 75), (-15, -7, 0, 7, 15, 90, 180, 270)
_NEARER, _ZOOMS = 0.9, (0.62, 0.8, 1.0)
# Objects come at any angle if this share lie at a slant. Of upright ones, under 0.1 seem to.
_SLANTED_SHARE = 0.16
# That share of the copies is then turned, so that the usual angles keep their weight.
_TURNED_COPIES = 0.7
# The descriptor's channels of orientation and brightness, which come before those of colour.
_SHAPE_CHANNELS = 13


@dataclass(frozen=True)
class Symmetry:
    """The changes that leave an object what it is."""

    mirror: bool
    quarter_turns: bool
    # Degrees either way, and the share of the draws that they apply to.
    rotation: float
    rotated_share: float = 1.0

    def draw(self, rng: np.random.Generator, tilt: float = 0) -> Floats:
        """One of them at random, as a 2 x 2 matrix, turned by a further `tilt` degrees."""
        rotation = self.rotation * (rng.random() < self.rotated_share)
        degrees = (
            tilt + rng.uniform(-rotation, rotation) + 90 * rng.integers(4) * self.quarter_turns
        )
        turn = turning(np.radians(degrees))
        return turn @ MIRROR if self.mirror and rng.random() < 0.5 else turn


def find_symmetries(examples: Sequence[Example], recipe: Recipe) -> dict[int, Symmetry]:
    """The symmetry of each class that has examples."""
    automatic = recipe.flip == "auto"
    rotation, rotated_share = recipe.rotation, 1.0
    if not rotation and (
        recipe.oriented or (automatic and recipe.copies and _come_at_any_angle(examples))
    ):
        rotation, rotated_share = 180, _TURNED_COPIES
    symmetries = {}
    for class_id in sorted({example.label.class_id for example in examples}):
        own = [e for e in examples if e.label.class_id == class_id][:_MOST_COMPARED]
        mirror, turns = recipe.flip is True, False
        if automatic and len(own) > 1:
            mirror, turns = _harmless_changes(own)
        symmetries[class_id] = Symmetry(mirror, turns, rotation, rotated_share)
    return symmetries


def shared(symmetries: dict[int, Symmetry]) -> Symmetry:
    """What every class allows. Any other change could turn a background into an object."""
    each = list(symmetries.values())
    mirror, turns = all(own.mirror for own in each), all(own.quarter_turns for own in each)
    return Symmetry(mirror, turns, each[0].rotation, each[0].rotated_share)


def _harmless_changes(examples: Sequence[Example]) -> tuple[bool, bool]:
    """Whether a mirroring, and a quarter turn, leave the examples about as near to each other."""
    own = Regions.one_each([_core.Pyramid(e.image) for e in examples], [e.rect for e in examples])
    centres, extents, angles = rects.parts(own.rects)
    plain, neighbours = _describe(own), max(1, len(examples) // 8)

    def neighbour_distance(described: Floats, itself: float) -> Floats:
        distances = _distances(described, plain) + np.diag(np.full(len(plain), itself))
        return np.sort(distances, axis=1)[:, :neighbours].mean(axis=1)

    def harmless(changed: Floats) -> bool:
        # A changed example may be its own nearest: then it is nearly symmetric.
        unusual = neighbour_distance(_describe(own.at(changed)), 0) > _FURTHER * neighbour_distance(
            plain, np.inf
        )
        return bool(unusual.mean() <= _MOST_UNUSUAL)

    mirrored = rects.around(centres, extents * (-1, 1), angles)
    turned = rects.around(centres, extents[:, ::-1], np.array(np.pi / 2))
    return harmless(mirrored), len(examples) >= _FEWEST_FOR_TURNS and angles is None and harmless(
        turned
    )


def _come_at_any_angle(examples: Sequence[Example]) -> bool:
    """Whether many examples look clearly more like another one once they are turned."""
    if len(examples) < _FEWEST_FOR_TURNS:
        return False
    examples = examples[:_MOST_COMPARED]
    own = Regions.one_each([_core.Pyramid(e.image) for e in examples], [e.box for e in examples])
    centres, sides = boxes.centres(own.xyxy), boxes.sizes(own.xyxy)[:, None].repeat(2, axis=1)

    def described(degrees: float, zoom: float) -> Floats:
        return _describe(own.at(rects.around(centres, zoom * sides, np.radians(degrees))))

    plain = described(0, _ZOOMS[1])

    def nearest(angles: Sequence[float]) -> Floats:
        each = [_distances(described(angle, zoom), plain) for angle in angles for zoom in _ZOOMS]
        return (np.min(each, axis=0) + np.diag(np.full(len(plain), np.inf))).min(axis=1)

    return bool(np.mean(nearest(_SLANTS) < _NEARER * nearest(_UPRIGHTS)) >= _SLANTED_SHARE)


def _describe(regions: Regions) -> Floats:
    cells = _core.Descriptor(7, 7, 1).describe(regions.raw)[:, :_SHAPE_CHANNELS]
    return cells.reshape(len(cells), -1)


def _distances(a: Floats, b: Floats) -> Floats:
    """The squared distance from each row of `a` to each of `b`."""
    return (a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * np.einsum("ik,jk->ij", a, b)
