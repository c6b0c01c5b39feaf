"""What the names of files and folders say: which belong together, and to which split."""

import re
from collections.abc import Iterable
from functools import lru_cache
from unicodedata import combining, normalize

from dotboost.data.formats.entries import ANY_SUFFIX
from dotboost.io.images import SUFFIXES

TRAIN = "train"
# What a user may ask for besides a split's name: the best of those held out, or no division.
HELD_OUT, ALL = "held-out", "all"
# The splits that are kept from training, in the order in which evaluation prefers them.
HELD_OUT_SPLITS = ("test", "valid", "holdout", "eval", "dev")
_SPLIT_WORDS = {
    "train": "train training trainval trn entrainement entrenamiento treino treinamento"
    " 训练 训练集",
    "valid": "val valid validation validate vld validacion validacao 验证 验证集",
    "test": "test testing tst teste prueba 测试 测试集",
    "holdout": "holdout heldout",
    "eval": "eval evaluation",
    "dev": "dev",
}
_SPLIT_OF_WORD = {word: split for split, words in _SPLIT_WORDS.items() for word in words.split()}
# Words that say what kind of file a folder holds, and not which files.
_GENERIC = (
    "(?:jpeg|png)?images?|imgs?|photos?|pictures?|pics|frames?|labels?|labeltxt|annotations?|anns?"
    "|annots?|instances|xmls?|txts?|jsons?|data|dataset|set|split|list|files|obj"
)
_JOINED = re.compile(rf"({'|'.join(_SPLIT_OF_WORD)})(?:{_GENERIC})")


def stem_and_suffix(name: str) -> tuple[str, str]:
    """A written path's last part, as its stem and its image extension, which may be empty."""
    last = name.replace("\\", "/").rpartition("/")[2]
    stem, dot, suffix = last.rpartition(".")
    known = (dot + suffix).lower() in SUFFIXES or dot + suffix == ANY_SUFFIX
    return (stem, dot + suffix) if known else (last, "")


def stem_of(name: str) -> str:
    """A file's name without folders, image extension, case, or a system's form of accents."""
    return normalize("NFKC", stem_and_suffix(name)[0]).casefold()


@lru_cache(maxsize=1 << 16)
def distinctive(name: str) -> str:
    """A folder's name without generic words, and with one spelling for each split.

    So "labels" and "JPEGImages" give "", and "val_labels" and "ValidationImages" give "valid".
    """
    plain = "".join(letter for letter in normalize("NFKD", name) if not combining(letter))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain).casefold()
    spaced = re.sub(r"(hold|held|train)[\W_](out|val)(?![a-z])", r"\1\2", spaced)
    words = (
        _JOINED.fullmatch(word) or [word, word] for word in re.findall(r"[^\W\d_]+|\d+", spaced)
    )
    kept = (word[1] for word in words if not re.fullmatch(_GENERIC, word[1]))
    return " ".join(_SPLIT_OF_WORD.get(word, word) for word in kept)


def distinctive_names(folders: Iterable[str]) -> tuple[str, ...]:
    """`distinctive` of each name, without those of which nothing is left."""
    return tuple(filter(None, map(distinctive, folders)))


def split_named(*names: str) -> str | None:
    """The split for which the last such name stands alone, as "Val2017" and "train_images" do."""
    keys = (distinctive(name).rstrip("0123456789 ") for name in reversed(names))
    return next((key for key in keys if key in _SPLIT_WORDS), None)


def split_in(*names: str) -> str | None:
    """`split_named`; or else the last split that is a word of a name, as in "train_night"."""
    words = reversed(" ".join(map(distinctive, names)).split())
    # Within a longer name, "dev" is more often a device or a developer.
    partial = (word for word in words if word in _SPLIT_WORDS and word != "dev")
    return split_named(*names) or next(partial, None)


def subset_name(written: str) -> str:
    """The name of a split that a file declares, with one spelling for each of the usual ones."""
    return split_in(written) or written.casefold()


def is_trainval(name: str) -> bool:
    """Whether a name stands for the training and the validation split together."""
    return bool(re.search(r"train[\W_]?val", name, re.IGNORECASE))
