"""Opening a saved model of any kind."""

from typing import Any

import dotboost
from dotboost import _core
from dotboost.errors import DotboostError
from dotboost.io.files import PathLike, as_path, read_file


def load(path: PathLike) -> Any:
    """Open a Detector, Matcher, ContextPrior or Calibration. No code in the file is run."""
    content = read_file(as_path(path, "the model"))
    try:
        core = _core.model_from_bytes(content)
    except DotboostError as error:
        raise DotboostError(f"{path}: {error}") from None
    try:
        # Each handle is named as its class in the core, and only the one in use is imported.
        return getattr(dotboost, type(core).__name__).from_core(core)
    except (ValueError, LookupError, TypeError, ArithmeticError, AttributeError) as error:
        raise DotboostError(f"{path}: the file holds an impossible model: {error}") from error
