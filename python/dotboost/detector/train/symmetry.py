"""Whether a class may be mirrored or turned: only if its examples look as usual that way."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dotboost import _core
from dotboost.arrays import Floats
from dotboost.detector.recipe import Recipe
from dotboost.detector.train.examples import Example
from dotboost.dot.regions import Regions
from dotboost.geometry.warping import turning

# The most examples of a class that are compared with each other.
_MOST_COMPARED = 200
# A change is harmless if no more than this share of the examples look less usual for it.
_MOST_UNUSUAL = 0.75
# An example looks less usual if it lies this many times further from its nearest neighbours.
_FURTHER = 1.03
# With fewer examples than this, quarter turns cannot be judged.
_LEAST_FOR_TURNS = 12
MIRROR = np.array([[-1.0, 0.0], [0.0, 1.0]])
QUARTER_TURN = np.array([[0.0, 1.0], [-1.0, 0.0]])


@dataclass(frozen=True)
class Symmetry:
    """The changes that leave an object what it is."""

    mirror: bool
    quarter_turns: bool
    rotation: float

    def draw(self, rng: np.random.Generator, tilt: float = 0) -> Floats:
        """One of them at random, as a 2 x 2 matrix, turned by a further `tilt` degrees."""
        degrees = tilt + rng.uniform(-self.rotation, self.rotation)
        angle = np.radians(degrees + 90 * rng.integers(4) * self.quarter_turns)
        turn = turning(angle)
        return turn @ MIRROR if self.mirror and rng.random() < 0.5 else turn


def find_symmetries(examples: Sequence[Example], recipe: Recipe) -> dict[int, Symmetry]:
    """The symmetry of each class that has examples."""
    symmetries = {}
    # Turned boxes imply objects at any angle, unless the recipe names a range.
    rotation = recipe.rotation or 180 * recipe.oriented
    for class_id in sorted({example.label.class_id for example in examples}):
        own = [e for e in examples if e.label.class_id == class_id][:_MOST_COMPARED]
        mirror, turns = recipe.flip is True, False
        if recipe.flip == "auto" and len(own) > 1:
            mirror = unusual_share(own, MIRROR) <= _MOST_UNUSUAL
            turns = (
                len(own) >= _LEAST_FOR_TURNS and unusual_share(own, QUARTER_TURN) <= _MOST_UNUSUAL
            )
        symmetries[class_id] = Symmetry(mirror, turns, rotation)
    return symmetries


def shared(symmetries: dict[int, Symmetry]) -> Symmetry:
    """What every class allows. Any other change could turn a background into an object."""
    each = list(symmetries.values())
    return Symmetry(
        all(s.mirror for s in each), all(s.quarter_turns for s in each), each[0].rotation
    )


def unusual_share(examples: Sequence[Example], change: Floats) -> float:
    """The share of examples that a change takes clearly further from their nearest neighbours."""
    plain = _describe(examples, np.eye(2))
    neighbours = max(1, len(examples) // 8)

    def neighbour_distance(described: Floats, itself: float) -> Floats:
        squares = (described**2).sum(axis=1)[:, None] + (plain**2).sum(axis=1)
        distances = squares - 2 * np.einsum("ik,jk->ij", described, plain)
        distances[np.diag_indices_from(distances)] += itself
        return np.sort(distances, axis=1)[:, :neighbours].mean(axis=1)

    # A changed example may be its own nearest: then it is nearly symmetric.
    changed = neighbour_distance(_describe(examples, change), 0)
    return float(np.mean(changed > _FURTHER * neighbour_distance(plain, np.inf)))


def _describe(examples: Sequence[Example], change: Floats) -> Floats:
    """The orientations inside each box, after a mirroring or quarter turn."""
    pictures, xyxy = [], []
    for example in examples:
        image, box = example.image, example.box
        if change[0, 0] == 0:
            image, box = image.swapaxes(0, 1), box[[1, 0, 3, 2]]
        flipped = change.sum(axis=1) < 0
        pictures.append(_core.Pyramid(np.ascontiguousarray(image)))
        xyxy.append(np.where(np.tile(flipped, 2), box[[2, 3, 0, 1]], box))
    cells = _core.Descriptor(7, 7, 1).describe(Regions.one_each(pictures, xyxy).raw)[:, :13]
    return cells.reshape(len(cells), -1)
