from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "LESSONS_PER_STEP",
    "MOVE_UNIT",
    "SCORE_UNIT",
    "Cascade",
    "Channels",
    "Descent",
    "Descriptor",
    "Detector",
    "DotboostError",
    "Network",
    "Prior",
    "Samples",
    "Scene",
    "Search",
    "Shape",
    "best_votes",
    "find_matches",
    "grow_tree",
    "num_threads",
    "probe_edges",
    "set_num_threads",
    "simd_level",
    "suppress",
    "work_alone",
]

_Bytes: TypeAlias = NDArray[np.uint8]
_Floats: TypeAlias = NDArray[np.float32]
_Indices: TypeAlias = NDArray[np.int64]
_Places: TypeAlias = tuple[Sequence[Scene], _Indices, _Floats]
_Layout: TypeAlias = tuple[float, int, bool]
_Tree: TypeAlias = tuple[_Bytes, _Floats, NDArray[np.int32], _Floats]
_Pair: TypeAlias = tuple[float, float]

LESSONS_PER_STEP: int
MOVE_UNIT: float
SCORE_UNIT: float

class DotboostError(ValueError): ...

@final
class Scene:
    def __new__(cls, image: _Bytes, finest_step: float = 1.0) -> Self: ...
    @property
    def size(self) -> tuple[int, int]: ...
    @property
    def channels(self) -> int: ...
    def crop(self, xyxy: Sequence[float], size: Sequence[int]) -> _Bytes: ...

@final
class Search:
    def __new__(
        cls, cell: int, threshold: int, contrast: float, layers: int, strides: int
    ) -> Self: ...
    @property
    def strides(self) -> list[float]: ...
    def samples(self, window: Sequence[int], places: _Places) -> _Bytes: ...
    def templates(
        self, window: Sequence[int], places: _Places, strongest: int
    ) -> tuple[_Bytes, NDArray[np.int16]]: ...

@final
class Samples:
    def __new__(cls, samples: _Bytes) -> Self: ...
    def similarities(self, templates: _Bytes) -> _Bytes: ...
    def bit_weights(self, weights: _Floats) -> _Floats: ...

@final
class Cascade:
    def __new__(
        cls,
        scanning: tuple[int, int, Sequence[float]],
        templates: _Bytes,
        offsets: _Bytes,
        tables: NDArray[np.int8],
        floors: NDArray[np.int16],
        aspects: _Floats,
    ) -> Self: ...

@final
class Descriptor:
    def __new__(cls, columns: int, rows: int, margin: float) -> Self: ...
    def describe(self, places: _Places) -> _Floats: ...

@final
class Network:
    def __new__(
        cls,
        descriptor: Descriptor,
        layers: Sequence[Sequence[int]],
        classes: int,
        parameters: _Floats | None = None,
    ) -> Self: ...
    def verify(self, places: _Places) -> tuple[_Floats, _Floats]: ...

@final
class Descent:
    def __new__(cls, network: Network, decay: float, seed: int) -> Self: ...
    def fit(self, places: _Places, targets: _Floats, rates: Sequence[float]) -> None: ...
    def parameters(self) -> _Floats: ...

@final
class Detector:
    def __new__(
        cls,
        search: Search,
        cascades: Sequence[tuple[Cascade, int]],
        overlap: _Pair,
        stages: Sequence[tuple[Network, float, float, int, _Pair]],
        classes: int,
        calibration: _Pair,
    ) -> Self: ...
    def detect(
        self, image: _Bytes, sizes: _Pair, threshold: float, likely: NDArray[Any] | None
    ) -> tuple[_Floats, _Floats, _Indices]: ...
    def detect_in(self, scene: Scene, sizes: _Pair) -> tuple[_Floats, _Floats, _Indices]: ...
    def propose(
        self, scene: Scene, sizes: _Pair, limit: int
    ) -> tuple[_Floats, NDArray[np.int16], _Bytes]: ...

@final
class Shape:
    def __new__(
        cls,
        outlines: Sequence[tuple[float, _Floats]],
        judged: int,
        flats: _Floats,
        hull: Sequence[Sequence[float]],
        centre: Sequence[float],
        freedom: Sequence[Sequence[float]],
        views: Sequence[tuple[Cascade, Sequence[float]]],
    ) -> Self: ...

@final
class Channels:
    def __new__(cls, image: _Bytes, layout: _Layout) -> Self: ...
    @property
    def cells(self) -> tuple[int, int]: ...

@final
class Prior:
    def __new__(
        cls, layout: _Layout, regression: Sequence[_Tree], ranking: Sequence[_Tree], recipe: object
    ) -> Self: ...
    def propose(self, image: _Bytes, count: int, seed: int) -> _Floats: ...

def grow_tree(
    images: Sequence[Channels],
    places: _Indices,
    targets: _Floats,
    pool: _Bytes,
    floor: Sequence[float] | None,
    limits: Sequence[int],
    check: Callable[[], None],
) -> _Tree: ...
def suppress(xyxy: _Floats, overlap: _Pair) -> _Indices: ...
def find_matches(
    search: Search,
    shapes: Sequence[Shape],
    image: _Bytes,
    threshold: float,
    most: int,
    region: _Bytes | None,
) -> _Floats: ...
def probe_edges(image: _Bytes, points: _Floats) -> tuple[_Floats, _Floats]: ...
def best_votes(
    similarities: _Bytes,
    weights: _Floats,
    positives: int,
    signs: Sequence[float] | None,
    shrinkage: float,
) -> tuple[_Bytes, NDArray[np.int8], _Floats]: ...
def work_alone(alone: bool) -> None: ...
def num_threads() -> int: ...
def set_num_threads(count: int) -> None: ...
def simd_level() -> str: ...
