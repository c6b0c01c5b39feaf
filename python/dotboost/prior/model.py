"""The context prior as users see it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from dotboost import _core
from dotboost.arrays import Array, Floats
from dotboost.data.dataset import Dataset, check_dataset
from dotboost.errors import (
    DotboostError,
    check_choice,
    check_instance,
    check_integer,
    check_number,
    listed,
)
from dotboost.geometry import boxes
from dotboost.io.images import Image
from dotboost.io.pixels import ValueRange, check_value_range, with_channels
from dotboost.model.base import Model
from dotboost.model.detections import Detections
from dotboost.prior import searching
from dotboost.prior.features import KINDS, Kind
from dotboost.prior.grid import Grid
from dotboost.prior.recipe import PriorRecipe
from dotboost.prior.trees import Layout
from dotboost.progress import Progress

MOST_WINDOWS = 5_000_000
# The share of the tests that are of position, for `position=True`.
_POSITION_WEIGHT = 0.1
# The windows that make a smooth heat map, and the fewest among which `search` finds the modes.
_HEAT_WINDOWS, _SEARCH_DRAWS = 20_000, 10_000
# Beside a slow detector there is time to rank this many patches, and so to trust the best.
_SEARCH_SCOUTS = 2000
_SAMPLING_SETTINGS = (
    *("windows_per_patch", "pooling", "weighted"),
    *("scouts", "greed", "moves", "ranking_trees"),
)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class ContextPrior(Model):
    """Says where objects are likely to be, so that a slow detector can skip the rest.

    Make one with `ContextPrior.train` or `dotboost.load`. Any number of threads may share it.
    """

    class_names: list[str]
    features: Kind
    position: float
    recipe: PriorRecipe
    value_range: ValueRange | None
    training_images: frozenset[str]
    _layout: Layout
    _native: _core.ContextPrior

    @classmethod
    def from_core(cls, core: _core.ContextPrior) -> Self:
        record, prior = core.record(), cls()
        training = record["training"]
        vars(prior).update(
            class_names=record["class_names"],
            features=check_choice("features", training["features"], KINDS),
            position=check_number("position", training["position"], 0, 1),
            recipe=PriorRecipe(**training["recipe"]),
            value_range=check_value_range(record["value_range"]),
            training_images=frozenset(training["images"]),
            _layout=Layout(**record["layout"]),
            _native=core,
        )
        return prior

    @classmethod
    def _build(cls, record: dict[str, Any], recipe: PriorRecipe) -> Self:
        record["training"]["recipe"] = recipe
        return cls.from_core(_core.ContextPrior(record | {"sampling": recipe.sampling}))

    @classmethod
    def train(
        cls,
        data: Dataset,
        features: Kind = "haar",
        position: bool | float = False,
        seed: int = 0,
        progress: Progress | None = None,
        recipe: PriorRecipe | None = None,
        value_range: ValueRange | None = None,
    ) -> Self:
        """Learn where the objects of a data set are, whatever their class.

        Args:
            features: "haar", differences between rectangles, or "hog", single histogram entries.
            position: Also use a patch's place in the frame, which suits a fixed camera. A number
                from 0 to 1 says how often that is offered as a test.
        """
        from dotboost.prior import training

        check_dataset(data)
        recipe = check_instance("recipe", recipe, PriorRecipe) or PriorRecipe()
        kind = check_choice("features", features, KINDS)
        weight = _POSITION_WEIGHT if position is True else check_number("position", position, 0, 1)
        value_range, seed = check_value_range(value_range), check_integer("seed", seed, 0)
        layout, regression, ranking, images = training.train(
            data, recipe, kind, weight, value_range, seed, progress
        )
        record = {
            "class_names": list(data.class_names),
            "value_range": value_range,
            "layout": layout,
            "regression": regression,
            "ranking": ranking,
            "training": {"features": kind, "position": weight, "images": images},
        }
        return cls._build(record, recipe)

    def with_sampling(self, **settings: Any) -> Self:
        """The same trees, with other `PriorRecipe` settings for drawing windows from them."""
        for name in settings:
            check_choice("a sampling setting", name, _SAMPLING_SETTINGS)
        return self._build(self._native.record(), replace(self.recipe, **settings))

    @cached_property
    def _for_search(self) -> Self:
        """This prior with more patches ranked, and with its `greed` doubled, up to 2."""
        scouts, greed = max(self.recipe.scouts, _SEARCH_SCOUTS), self.recipe.greed
        return self.with_sampling(scouts=scouts, greed=max(greed, 2 * min(greed, 1)))

    def propose(
        self,
        image: Image,
        n: int = 1000,
        seed: int = 0,
        grid: Grid | None = None,
        *,
        value_range: ValueRange | None = None,
    ) -> Floats:
        """`n` likely boxes, as an (n, 4) array in no order. They may reach past the image's edge.

        Args:
            grid: A detector's positions and scales, to snap the boxes to.
        """
        pixels = self.pixels(image, value_range)
        n, seed = check_integer("n", n, 0, MOST_WINDOWS), check_integer("seed", seed, 0)
        windows = self._native.propose(pixels, n, seed % (1 << 64))
        return grid.snap(windows) if check_instance("grid", grid, Grid) and grid else windows

    def search(
        self,
        image: Image,
        score: searching.Scorer,
        budget: int = 5000,
        seed: int = 0,
        grid: Grid | None = None,
        batch: int = 256,
        *,
        value_range: ValueRange | None = None,
    ) -> Detections:
        """Run any detector on the likely windows, and then around those that it likes best.

        The result holds the best window at each place, and its `confidence` is the score.

        Args:
            score: Called as `score(image, boxes)`; returns a number for each box, higher for
                better. An array is passed on as it was given, and any other image as BGR pixels.
            budget: The most windows to score.
            batch: The most boxes in one call.
        """
        if not callable(score):
            raise DotboostError(f"score must be a function, got {type(score).__name__}")
        check_instance("grid", grid, Grid)
        budget = check_integer("budget", budget, 1, MOST_WINDOWS)
        batch = check_integer("batch", batch, 1)
        pixels = self.pixels(image, value_range)
        given = image if isinstance(image, np.ndarray) else with_channels(pixels, 3)
        count = int(np.ceil(searching.PROPOSED * budget))
        draws = min(_SEARCH_DRAWS + 10 * count, MOST_WINDOWS)
        proposals = searching.modes(self._for_search.propose(pixels, draws, seed), count)
        rng = np.random.default_rng(seed)
        xyxy, scores = searching.search(
            proposals, lambda some: score(given, some), budget, grid, batch, rng
        )
        return self.as_detections(xyxy, scores)

    def as_detections(self, xyxy: Floats, scores: Floats) -> Detections:
        """Windows as results, all of one class that is named after the prior's."""
        return Detections(
            xyxy, scores, np.zeros(len(xyxy), np.int64), [" or ".join(self.class_names)]
        )

    def heatmap(
        self, image: Image, seed: int = 0, *, value_range: ValueRange | None = None
    ) -> Floats:
        """Where the prior looks: the windows on each pixel, scaled so that the most is 1."""
        pixels = self.pixels(image, value_range)
        height, width = pixels.shape[:2]
        windows = self.propose(pixels, _HEAT_WINDOWS, seed)
        return _cover(windows, width, height)

    def attention(self) -> list[Floats]:
        """For each forest, how often its tests read each cell of a patch, from 0 to 1."""
        maps, record = [], self._native.record()
        for trees in filter(None, (record["regression"], record["ranking"])):
            rectangles = np.vstack([tree["features"] for tree in trees]).reshape(-1, 5)[:, 1:]
            maps.append(_cover(rectangles, self._layout.patch_cells, self._layout.patch_cells))
        return maps

    def __repr__(self) -> str:
        patch = self._layout.cell_pixels * self._layout.patch_cells
        sees = f"{self.features} features of {patch:.0f} px patches"
        sees += ", with position" if self.position else ""
        sees = sees if self.recipe.local else "one global Gaussian"
        return f"<ContextPrior of {listed(self.class_names)}: {sees}>"


def _cover(xyxy: Array, width: int, height: int) -> Floats:
    """How many boxes cover each pixel, scaled so that the most is 1."""
    corners = np.rint(boxes.corners(boxes.clipped(xyxy, (width, height)))).astype(np.int64)
    steps = np.zeros((height + 1, width + 1), np.float32)
    np.add.at(steps, (corners[..., 1], corners[..., 0]), np.array([1, -1, 1, -1], np.float32))
    heat = steps.cumsum(axis=0).cumsum(axis=1)[:height, :width]
    return heat / max(1, heat.max())
