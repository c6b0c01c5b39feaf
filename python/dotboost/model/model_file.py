"""Recognising a model's file. The core reads and writes it; docs/model-file.md describes it."""

from pathlib import Path

SUFFIX = ".dotboost"


def is_model(path: Path) -> bool:
    """Whether a file is named like a model, or starts like one."""
    try:
        with path.open("rb") as file:
            return path.suffix == SUFFIX or file.read(24)[8:] == b'{"__metadata__":'
    except OSError:
        return path.suffix == SUFFIX
