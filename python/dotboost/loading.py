"""Opening a saved model of any kind."""

from typing import Any

from dotboost import model_file
from dotboost.detector.model import Detector
from dotboost.errors import DotboostError
from dotboost.files import PathLike, as_path
from dotboost.matcher.model import Matcher
from dotboost.prior.model import ContextPrior

_KINDS: dict[str, type[model_file.Saveable]] = {
    "detector": Detector,
    "matcher": Matcher,
    "prior": ContextPrior,
}


def load(path: PathLike) -> Any:
    """Open a model that `save` wrote. The file holds only data: no code in it is run."""
    contents = model_file.read(as_path(path, "the model"))
    try:
        return _KINDS[contents.kind].from_contents(contents)
    except (ValueError, LookupError, TypeError, OverflowError, AttributeError) as error:
        raise DotboostError(f"{path} holds an impossible model: {error}") from error
