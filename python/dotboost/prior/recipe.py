"""The settings of a context prior."""

from dataclasses import dataclass, replace
from typing import Any, Self

from dotboost.errors import check_fields

_WHOLE_NUMBERS = {
    "trees": (1, 100),
    "ranking_trees": (0, 100),
    "images_per_tree": (1, 10_000),
    "patches_per_tree": (100, 500_000),
    "tests_per_node": (1, 100_000),
    "least_per_leaf": (1, 100_000),
    "depth": (0, 40),
    "windows_per_patch": (1, 10_000),
    "scouts": (1, 100_000),
    "moves": (0, 10),
}
_NUMBERS = {"pooling": (0, 2), "greed": (0, 8)}
_SWITCHES = dict.fromkeys(
    ["local", "descriptor", "edges", "log_sizes", "weighted", "flip"], (True, False)
)


@dataclass(frozen=True, kw_only=True)
class PriorRecipe:
    """How a context prior is trained and sampled.

    Attributes:
        patch: A patch's side in pixels. By default it follows the objects' size.
        local: False ignores the image, and fits one Gaussian to the boxes: the paper's baseline.
        descriptor: Features read channels that do not depend on contrast. With False they are the
            paper's: Haar features of the pixels' own colours, or Dalal and Triggs's HOG.
        edges: The descriptor's Haar features also read edge directions, and not only colour.
        flip: Also learn from mirrored images, unless position is a feature.
        log_sizes: Predict the logarithms of width and height.
        trees: Regression trees, which predict the nearest box.
        ranking_trees: Classification trees, which say whether a patch is on an object.
        images_per_tree, patches_per_tree: What each tree is grown on.
        tests_per_node, least_per_leaf, depth: How it is grown.
        windows_per_patch: `n` windows are drawn from `n` over this many patches.
        pooling: The sum of the leaves' covariances is divided by the number of trees to this power.
        weighted: Give more windows to patches with a small covariance.
        scouts: How many patches are ranked, before the best are asked for boxes.
        greed: The power of its rank by which a patch is favoured.
        moves: How often a patch moves to its own prediction and asks again.
    """

    patch: float | None = None
    local: bool = True
    descriptor: bool = True
    edges: bool = True
    flip: bool = True
    log_sizes: bool = True

    trees: int = 3
    ranking_trees: int = 4
    images_per_tree: int = 450
    patches_per_tree: int = 50_000
    tests_per_node: int = 6000
    least_per_leaf: int = 20
    depth: int = 11

    windows_per_patch: int = 20
    pooling: float = 1.0
    weighted: bool = False
    scouts: int = 450
    greed: float = 1.0
    moves: int = 1

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """The method as Ristin, Gall and Van Gool published it (ACCV 2012)."""
        published = cls(
            patch=256,
            descriptor=False,
            edges=False,
            flip=False,
            log_sizes=False,
            trees=5,
            ranking_trees=0,
            tests_per_node=30_000,
            least_per_leaf=10,
            depth=20,
            pooling=2,
            moves=0,
        )
        return replace(published, **changes)

    @property
    def sampling(self) -> dict[str, Any]:
        """The settings by which the core draws windows."""
        shared = (
            "windows_per_patch",
            "pooling",
            "weighted",
            "moves",
            "local",
            "log_sizes",
            "ranking_trees",
        )
        named = {"ranked_patches": self.scouts, "rank_exponent": self.greed}
        return {name: getattr(self, name) for name in shared} | named

    def __post_init__(self) -> None:
        patch = {} if self.patch is None else {"patch": (8, 100_000)}
        check_fields(self, _WHOLE_NUMBERS, _NUMBERS | patch, _SWITCHES)
