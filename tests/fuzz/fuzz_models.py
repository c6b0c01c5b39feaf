"""Fuzz the model loader, past its checksum. See docs/development.md for the command."""

import sys
import warnings
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import ANY

import atheris

sys.path.append(str(Path(__file__).parents[1]))
with atheris.instrument_imports(include=["dotboost"]):
    import dotboost
    from dotboost import ContextPrior, Detector, Matcher, model_file  # noqa: F401
from using import use

SAVED = [path.read_bytes() for path in sorted(Path(__file__).parents[1].glob("saved/*.dotboost"))]
# Any checksum passes, as it would for a file that was made to do harm.
model_file._digest = lambda *_: ANY


def load_one(data):
    """The first byte picks a saved model. Each further five say where to change it, and to what."""
    content = bytearray(SAVED[data[0] % len(SAVED)] if data else b"")
    header = 8 + int.from_bytes(content[:8], "little")
    digits = [at for at, byte in enumerate(content[:header]) if chr(byte).isdigit()]
    for at in range(1, min(len(data) - 4, 40), 5):
        kind, place, value = data[at] % 4, int.from_bytes(data[at + 1 : at + 4]), data[at + 4]
        if kind == 0:
            content[digits[place % len(digits)]] = b"0123456789e-."[value % 13]
        else:
            content[place % (header if kind == 1 else len(content))] = value
    FILE.write_bytes(content)
    with suppress(dotboost.DotboostError), warnings.catch_warnings(action="ignore"):
        use(dotboost.load(FILE))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        FILE = Path(scratch, "model")
        atheris.Setup(sys.argv, load_one)
        atheris.Fuzz()
