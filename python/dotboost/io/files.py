"""Reading and writing whole files, with errors that name them."""

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

from dotboost.errors import DotboostError

PathLike: TypeAlias = str | os.PathLike[str]


def as_path(path: object, name: str) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise DotboostError(f"{name} must be a path, got {path!r:.80}")
    return Path(path)


def for_opencv(path: Path) -> Any:
    """Absolute, lest it be taken for an address; and bytes, since invalid text crashes OpenCV."""
    return os.fsencode(path.absolute())


def read_file(path: Path, most: int = 1 << 32) -> bytes:
    try:
        status = path.stat()
        if status.st_size > most or not stat.S_ISREG(status.st_mode):
            cause = f"over the limit of {most >> 20} MB" if status.st_size > most else "not a file"
            raise DotboostError(f"cannot read {path}: it is {cause}")
        return path.read_bytes()
    except OSError as error:
        raise DotboostError(f"cannot read {path}: {error.strerror}") from error


def walk(folder: Path) -> Iterator[Path]:
    """The files in a folder and below it, in order, without hidden files and folders."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        # A link may lead back to a folder that was already read.
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "__MACOSX")
        yield from (Path(parent, name) for name in sorted(names) if name[0] != ".")


def check_not_input(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse outputs that are also inputs, under any name: a symbolic or a hard link too.

    `inputs` is gone through only if some output exists already.
    """
    existing = {identity: path for path in outputs if (identity := _identity(path))}
    for path in inputs if existing else ():
        if output := existing.get(_identity(path) or ()):
            which = "an input" if output == path else f"the input {path}"
            raise DotboostError(f"will not replace {output}: it is {which}")


def _identity(path: Path) -> tuple[object, ...] | None:
    """What all the names of one file share, or None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    # Some network drives number no files.
    return status.st_dev, status.st_ino or os.path.realpath(path)


def make_folder(folder: Path, empty: bool) -> None:
    """Make sure that a folder is there. If it must be `empty`, nothing in it can be replaced."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if empty and any(folder.iterdir()):
            raise DotboostError(f"will not write into {folder}: it is not empty")
    except OSError as error:
        raise DotboostError(f"cannot make the folder {folder}: {error.strerror}") from error


def write_file(path: Path, content: bytes | Iterable[bytes], durable: bool = True) -> None:
    """Replace a file all at once: after a kill or a full disk, the old one is still whole.

    A `durable` write waits for the disk, so that the same holds after a power cut.
    """
    draft = path.parent / f".dotboost-{os.urandom(8).hex()}.tmp"
    try:
        try:
            with draft.open("xb") as file:
                file.writelines([content] if isinstance(content, bytes) else content)
                file.flush()
                if durable:
                    os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise DotboostError(f"cannot write {path}: {error.strerror}") from error
