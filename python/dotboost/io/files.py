"""Reading and writing whole files, with errors that name them."""

import os
import stat
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from dotboost.errors import DotboostError, DotboostWarning

PathLike: TypeAlias = str | os.PathLike[str]
_MOST_BYTES = 1 << 32
_DRAFT_NAME = ".dotboost-{}.tmp"


def as_path(path: object, name: str) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise DotboostError(f"{name} must be a path, got {path!r:.80}")
    # Parsing a path again costs as much as opening its file.
    return path if isinstance(path, Path) else Path(path)


@contextmanager
def reading(path: Path) -> Iterator[BinaryIO]:
    """An open regular file. An `OSError` in the block becomes an error that names it."""
    try:
        # Opening a pipe would wait for a writer.
        if not stat.S_ISREG(path.stat().st_mode):
            raise DotboostError(f"cannot read {path}: it is not a file")
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise DotboostError(f"cannot read {path}: {error.strerror or error}") from error


def read_file(path: Path, most: int = _MOST_BYTES) -> bytes:
    """A file's content, unless it has over `most` bytes."""
    with reading(path) as file:
        return read_all(file, path, most)


def read_all(file: BinaryIO, path: Path, most: int = _MOST_BYTES) -> bytes:
    """As `read_file`, for a file that is open."""
    if (size := file.seek(0, os.SEEK_END)) > most:
        raise DotboostError(f"cannot read {path}: it is over the limit of {most >> 20} MB")
    file.seek(0)
    return file.read(size)


def walk(folder: Path) -> Iterator[Path]:
    """The files in a folder and below it, in order, without hidden files and folders."""

    def warn(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            message = f"skipped the folder {error.filename}: {error.strerror}"
            warnings.warn(message, DotboostWarning, stacklevel=2)

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=warn, followlinks=True):
        # A link may lead back to a folder that was already read.
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "__MACOSX")
        yield from map(Path(parent).joinpath, sorted(name for name in names if name[0] != "."))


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


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[BinaryIO]:
    """An open draft, which takes the place of `path` only if the block ends without an error.

    So after a kill or a full disk, the old file is still whole. A `durable` write waits for the
    disk, so that the same holds after a power cut.
    """
    draft = path.parent / _DRAFT_NAME.format(os.urandom(8).hex())
    try:
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                if durable:
                    os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise DotboostError(f"cannot write {path}: {error.strerror}") from error


def write_file(path: Path, content: bytes | Iterable[bytes], durable: bool = True) -> None:
    """Replace a file all at once, as `replacing` does."""
    with replacing(path, durable) as file:
        file.writelines([content] if isinstance(content, bytes) else content)


def remove_drafts(folder: Path) -> None:
    """Delete what killed writers left in a folder. The caller must hold the folder's lock."""
    for draft in folder.glob(_DRAFT_NAME.format("*")):
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, inside: bool = False) -> Iterator[None]:
    """Hold the sole right to write a file or a folder, or fail at once.

    The lock is a hidden file beside it, or `inside` it. The system releases it after a kill.
    """
    import filelock

    real = Path(os.path.realpath(path))
    lock = filelock.FileLock((real if inside else real.parent) / f".{real.name}.dotboost-lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise DotboostError(f"will not write {path}: another run is writing it") from None
    except OSError as error:
        raise DotboostError(f"cannot write {path}: {error.strerror}") from error
    try:
        yield
    finally:
        # Safe while the lock is held: filelock rejects a lock on a file that has been deleted.
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()
