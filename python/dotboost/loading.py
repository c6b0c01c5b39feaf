"""Opening a saved model of any kind."""

from typing import Any

import dotboost
from dotboost.errors import DotboostError
from dotboost.io.files import PathLike, as_path
from dotboost.model import model_file

_CLASSES = {"detector": "Detector", "matcher": "Matcher", "prior": "ContextPrior"}


def load(path: PathLike) -> Any:
    """Open a Detector, Matcher or ContextPrior. The file holds only data: no code in it is run."""
    contents = model_file.read(as_path(path, "the model"))
    try:
        return getattr(dotboost, _CLASSES[contents.kind]).from_contents(contents)
    except (ValueError, LookupError, TypeError, ArithmeticError, AttributeError) as error:
        raise DotboostError(f"{path} holds an impossible model: {error}") from error
