"""Which split a file belongs to, by its name or its folders."""

import re
from collections.abc import Iterable
from pathlib import PurePath

from dotboost.errors import DotboostError, listed

TRAIN, HELD_OUT = "train", "held-out"
_NAMES = {
    "train": "train|training|trainval",
    "valid": "val|valid|validation",
    "test": "test|testing",
}


def split_named(word: str) -> str | None:
    """The split that a word such as "Val2017" stands for."""
    return next(
        (name for name, words in _NAMES.items() if re.fullmatch(rf"({words})\d*", word.lower())),
        None,
    )


def split_in(names: Iterable[str]) -> str | None:
    """The split that the last of these names to hold one speaks of: "valid" for "images_val"."""
    words = [word for name in names for word in re.split(r"[\W_]+", name)]
    return next(filter(None, map(split_named, reversed(words))), None)


def split_of_folders(path: PurePath) -> str | None:
    """The split of a file's innermost folder named for one, like "train" or "train_images"."""
    plain = r"(?i)(?:^|(?<=[\W_]))(images?|imgs?|labels?|annotations?|set|data|split)(?=$|[\W_])"
    words = (re.sub(plain, "", folder).strip(" _-") for folder in reversed(path.parent.parts))
    return next(filter(None, map(split_named, words)), None)


def choose(present: set[str], wanted: str | None, where: object) -> str:
    """The one of these splits to read."""
    if wanted is None:
        options: list[str | None] = [*present] if len(present) == 1 else [TRAIN]
    else:
        options = ["test", "valid"] if wanted == HELD_OUT else [split_named(str(wanted))]
    for name in options:
        if name and name in present:
            return name
    raise DotboostError(
        f"{where} has no {wanted or TRAIN} split; it has {listed(sorted(present))}: pass split="
    )
