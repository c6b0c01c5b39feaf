"""The file that holds any model: safetensors, with one JSON header and a checksum over it all.

docs/model-file.md describes the layout.
"""

import hashlib
import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy

from dotboost.arrays import Array
from dotboost.errors import DotboostError
from dotboost.io.files import PathLike, as_path, read_file, write_file

FORMAT_VERSION = 1
# Counts the changes to how pixels become features. A model keeps its results only under its own.
CODER_VERSION = 1
SUFFIX = ".dotboost"
_KEY = "dotboost"


@dataclass(frozen=True)
class Contents:
    """A model as plain data."""

    kind: str
    settings: dict[str, Any]
    arrays: dict[str, Array]


class Saveable(ABC):
    """A model that can turn into plain data and back, and so be saved and pickled."""

    @abstractmethod
    def to_contents(self) -> Contents: ...

    @classmethod
    @abstractmethod
    def from_contents(cls, contents: Contents) -> Self: ...

    def save(self, path: PathLike) -> None:
        """Write the model to a file, all at once. `dotboost.load` opens it."""
        write(as_path(path, "the model's file"), self.to_contents())

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_contents, (self.to_contents(),)


def _header(contents: Contents) -> dict[str, Any]:
    return {
        "format": FORMAT_VERSION,
        "coder": CODER_VERSION,
        "kind": contents.kind,
        "settings": contents.settings,
    }


def _digest(header: dict[str, Any], arrays: dict[str, Array]) -> str:
    layout = {name: [array.dtype.name, array.shape] for name, array in arrays.items()}
    digest = hashlib.sha256(json.dumps([header, layout], sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()


def checksum(contents: Contents) -> str:
    return _digest(_header(contents), contents.arrays)


def is_model(path: Path) -> bool:
    """Whether a file is named like a model, or starts like one."""
    try:
        with path.open("rb") as file:
            return path.suffix == SUFFIX or file.read(24)[8:] == b'{"__metadata__":'
    except OSError:
        return path.suffix == SUFFIX


def write(path: Path, contents: Contents) -> None:
    arrays = {name: np.ascontiguousarray(array) for name, array in contents.arrays.items()}
    text = json.dumps({**_header(contents), "sha256": checksum(contents)}, sort_keys=True)
    write_file(path, safetensors.numpy.save(arrays, {_KEY: text}))


def read(path: Path) -> Contents:
    content = read_file(path)
    try:
        arrays = safetensors.numpy.load(content)
        # The library returns metadata only from a path, and the file could change between reads.
        length = int.from_bytes(content[:8], "little")
        header = json.loads(json.loads(content[8 : 8 + length])["__metadata__"][_KEY])
        recorded = header.pop("sha256")
        newer = header["format"] > FORMAT_VERSION or header["coder"] > CODER_VERSION
        contents = Contents(header["kind"], header["settings"], arrays)
    except Exception as error:
        raise DotboostError(f"{path} is not a dotboost model, or is damaged") from error
    if newer:
        raise DotboostError(f"{path} was saved by a newer dotboost: upgrade to open it")
    if recorded != _digest(header, arrays):
        raise DotboostError(f"{path} is damaged: its checksum does not match")
    return contents
