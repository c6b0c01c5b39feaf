"""Fuzz the model loader, past its checksum. See docs/development.md for the command."""

import json
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris
import numpy as np

sys.path.append(str(Path(__file__).parents[1]))
with atheris.instrument_imports(include=["dotboost"]):
    import dotboost
    from dotboost import ContextPrior, Detector, Matcher  # noqa: F401
from model_files import ModelFile
from using import use

PATHS = sorted(Path(__file__).parents[1].glob("saved/*.dotboost"))
# Each as it was released, and in the current format.
SAVED = [path.read_bytes() for path in PATHS] + [dotboost.load(path).to_bytes() for path in PATHS]


def load_one(data):
    """The first byte picks a saved model. Each further five say where to change it, and to what."""
    file = ModelFile.parse(SAVED[data[0] % len(SAVED) if data else 0])
    header = bytearray(json.dumps(file.header, sort_keys=True).encode())
    digits = [at for at, byte in enumerate(header) if chr(byte).isdigit()]
    arrays = [array.reshape(-1).view(np.uint8) for _, array in sorted(file.arrays.items())]
    arrays = [array for array in arrays if array.size]
    for at in range(1, min(len(data) - 4, 40), 5):
        kind, place, value = data[at] % 4, int.from_bytes(data[at + 1 : at + 4]), data[at + 4]
        if kind == 0:
            header[digits[place % len(digits)]] = b"0123456789e-."[value % 13]
        elif kind == 1:
            header[place % len(header)] = value % 128
        else:
            array = arrays[data[at] // 4 % len(arrays)]
            array[place % len(array)] = value
    FILE.write_bytes(file.to_bytes(header.decode()))
    with suppress(dotboost.DotboostError), warnings.catch_warnings(action="ignore"):
        use(dotboost.load(FILE))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        FILE = Path(scratch, "model")
        atheris.Setup(sys.argv, load_one)
        atheris.Fuzz()
