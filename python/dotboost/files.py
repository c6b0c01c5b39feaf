"""Reading and writing whole files, with errors that name them."""

import os
from pathlib import Path
from typing import TypeAlias

from dotboost.errors import DotboostError

PathLike: TypeAlias = str | os.PathLike[str]


def as_path(path: object, name: str) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise DotboostError(f"{name} must be a path, got {path!r:.80}")
    return Path(path)


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise DotboostError(f"cannot read {path}: {error.strerror}") from error


def write_file(path: Path, content: bytes) -> None:
    """Replace a file all at once: after a kill or a full disk, the old one is still whole."""
    draft = path.parent / f".dotboost-{os.urandom(8).hex()}.tmp"
    try:
        try:
            with draft.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise DotboostError(f"cannot write {path}: {error.strerror}") from error
