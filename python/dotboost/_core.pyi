from collections.abc import Sequence
from typing import Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "LESSONS_PER_STEP",
    "MOVE_UNIT",
    "SCORE_UNIT",
    "Cascade",
    "Descent",
    "Descriptor",
    "Detector",
    "DotboostError",
    "Network",
    "Samples",
    "Scene",
    "Search",
    "best_votes",
    "num_threads",
    "set_num_threads",
    "simd_level",
]

_Bytes: TypeAlias = NDArray[np.uint8]
_Floats: TypeAlias = NDArray[np.float32]
_Indices: TypeAlias = NDArray[np.int64]
_Places: TypeAlias = tuple[Sequence[Scene], _Indices, _Floats]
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
        margin: int,
        favour: Sequence[float],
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
        stages: Sequence[tuple[Network, float, float, _Pair]],
        classes: int,
        calibration: _Pair,
    ) -> Self: ...
    def detect(
        self, image: _Bytes, sizes: _Pair, threshold: float
    ) -> tuple[_Floats, _Floats, _Indices]: ...
    def detect_in(self, scene: Scene, sizes: _Pair) -> tuple[_Floats, _Floats, _Indices]: ...
    def propose(
        self, scene: Scene, sizes: _Pair, limit: int
    ) -> tuple[_Floats, NDArray[np.int16], _Bytes]: ...

def best_votes(
    similarities: _Bytes,
    weights: _Floats,
    positives: int,
    signs: Sequence[float] | None,
    shrinkage: float,
) -> tuple[_Bytes, NDArray[np.int8], _Floats]: ...
def num_threads() -> int: ...
def set_num_threads(count: int) -> None: ...
def simd_level() -> str: ...
