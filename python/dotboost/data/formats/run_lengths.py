"""Run-length masks: the lengths of alternate runs of background and object, background first."""

from collections.abc import Sequence

import numpy as np

from dotboost.arrays import Flags
from dotboost.errors import DotboostError
from dotboost.io.pixels import MOST_PIXELS


def decode(runs: Sequence[int], rows: int, columns: int) -> Flags:
    """The mask whose runs go along each row in turn."""
    if sum(runs) != rows * columns or rows * columns > MOST_PIXELS:
        raise DotboostError(f"a run-length mask does not fill its {rows * columns} pixels")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(rows, columns)


def encode(mask: Flags) -> list[int]:
    """The runs along each row in turn."""
    changes = np.flatnonzero(np.diff(mask.ravel(), prepend=False))
    return np.diff(changes, prepend=0, append=mask.size).tolist()


def unpack(text: str) -> list[int]:
    """The runs in COCO's string: signed, five bits to a character, less the last but one."""
    runs: list[int] = []
    value = shift = 0
    for character in text:
        group = ord(character) - ord("0")
        value |= (group & 31) << shift
        shift += 5
        if shift > 60:
            raise DotboostError("a run-length mask is damaged")
        if not group & 32:
            value -= (1 << shift) if group & 16 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
