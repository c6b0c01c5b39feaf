from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "BATCH_SIZE",
    "OFFSET_UNIT",
    "SCORE_UNIT",
    "CandidateSearch",
    "Channels",
    "ContextPrior",
    "Descriptor",
    "Detector",
    "DotboostError",
    "Matcher",
    "Pyramid",
    "Samples",
    "Search",
    "Trainer",
    "best_votes",
    "grow_tree",
    "model_from_bytes",
    "num_threads",
    "probe_edges",
    "set_num_threads",
    "simd_level",
    "suppress",
    "to_8_bit",
    "work_alone",
]

_Bytes: TypeAlias = NDArray[np.uint8]
_Floats: TypeAlias = NDArray[np.float32]
_Indices: TypeAlias = NDArray[np.int64]
_Regions: TypeAlias = tuple[Sequence[Pyramid], _Indices, _Floats]
_Record: TypeAlias = dict[str, Any]
_Found: TypeAlias = tuple[_Floats, _Floats, _Indices, list[_Floats] | None]
_Tree: TypeAlias = tuple[_Bytes, _Floats, NDArray[np.int32], _Floats]
_Pair: TypeAlias = tuple[float, float]

BATCH_SIZE: int
OFFSET_UNIT: float
SCORE_UNIT: float

class DotboostError(ValueError): ...

@final
class Pyramid:
    def __new__(cls, image: _Bytes, finest_step: float = 1.0) -> Self: ...
    @property
    def size(self) -> tuple[int, int]: ...
    @property
    def channels(self) -> int: ...
    def crop(self, xyxy: Sequence[float], size: Sequence[int]) -> _Bytes: ...

@final
class Search:
    def __new__(cls, coder: object) -> Self: ...
    @property
    def strides(self) -> list[float]: ...
    def samples(self, window: Sequence[int], regions: _Regions) -> _Bytes: ...
    def templates(
        self, window: Sequence[int], regions: _Regions, strongest: int
    ) -> tuple[_Bytes, NDArray[np.int16]]: ...

@final
class Samples:
    def __new__(cls, samples: _Bytes) -> Self: ...
    def similarities(self, templates: _Bytes) -> _Bytes: ...
    def bit_weights(self, weights: _Floats) -> _Floats: ...

@final
class CandidateSearch:
    def __new__(cls, record: _Record) -> Self: ...
    def run(
        self, pyramid: Pyramid, min_size: float, limit: int
    ) -> tuple[_Floats, NDArray[np.int16], _Bytes]: ...

@final
class Descriptor:
    def __new__(cls, columns: int, rows: int, margin: float) -> Self: ...
    def describe(self, regions: _Regions) -> _Floats: ...

@final
class Trainer:
    def __new__(
        cls,
        descriptor: Descriptor,
        layers: Sequence[Sequence[int]],
        head: tuple[int, bool],
        weight_decay: float,
        seed: int,
    ) -> Self: ...
    @staticmethod
    def from_record(
        record: _Record, head: tuple[int, bool], weight_decay: float, seed: int
    ) -> Trainer: ...
    def verify(self, regions: _Regions) -> tuple[_Floats, _Floats]: ...
    def fit(self, regions: _Regions, targets: _Floats, rates: Sequence[float]) -> None: ...
    def record(self) -> _Record: ...

@final
class Channels:
    def __new__(cls, image: _Bytes, layout: object) -> Self: ...
    @property
    def cells(self) -> tuple[int, int]: ...

@final
class Detector:
    def __new__(cls, record: _Record) -> Self: ...
    def record(self) -> _Record: ...
    def to_bytes(self) -> bytes: ...
    @property
    def class_names(self) -> list[str]: ...
    def detect(
        self,
        image: _Bytes,
        threshold: float | None,
        sizes: tuple[float | None, float | None],
        region: Sequence[float] | None,
        proposals: NDArray[Any] | None,
    ) -> _Found: ...
    def detect_in(self, pyramid: Pyramid, calibrated: bool = False) -> _Found: ...

@final
class Matcher:
    def __new__(cls, record: _Record) -> Self: ...
    def record(self) -> _Record: ...
    def to_bytes(self) -> bytes: ...
    @property
    def class_names(self) -> list[str]: ...
    @property
    def threshold(self) -> float: ...
    def with_threshold(self, threshold: float) -> Self: ...
    def with_template(self, record: _Record) -> Self: ...
    def find(
        self,
        image: _Bytes,
        threshold: float | None,
        max_matches: int | None,
        region: _Bytes | Sequence[float] | None,
    ) -> dict[str, Any]: ...

@final
class ContextPrior:
    def __new__(cls, record: _Record) -> Self: ...
    def record(self) -> _Record: ...
    def to_bytes(self) -> bytes: ...
    @property
    def class_names(self) -> list[str]: ...
    def propose(self, image: _Bytes, count: int, seed: int) -> _Floats: ...

def model_from_bytes(content: bytes) -> Detector | Matcher | ContextPrior: ...
def to_8_bit(image: NDArray[Any], value_range: _Pair | None) -> _Bytes: ...
def grow_tree(
    images: Sequence[Channels],
    places: _Indices,
    targets: _Floats,
    pool: _Bytes,
    min_variances: Sequence[float] | None,
    limits: Sequence[int],
    check: Callable[[], None],
) -> _Tree: ...
def suppress(xyxy: _Floats, overlap: _Pair) -> _Indices: ...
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
