"""Fuzz the annotation readers. See docs/development.md for the command."""

import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import atheris

sys.path.append(str(Path(__file__).parents[1]))
with atheris.instrument_imports(include=["dotboost"]):
    import dotboost.data.importing
import dotboost
import exports

EXPORTS = [export() for export in exports.FORMATS] + [
    {"data.yaml": "train: ../images\nnames: {0: a, 1: b}", "one.txt": "1 .5 .5 .2 .2"},
    {"train.txt": "one.png", "one.txt": "1 .5 .5 .2 .2"},
]


def read_one(data):
    """The first byte picks an export. The rest takes the place of its first file."""
    files = EXPORTS[data[0] % len(EXPORTS)] if data else {}
    for old in LABELS.iterdir():
        old.unlink()
    exports.write(files, LABELS)
    for name in list(files)[:1]:
        (LABELS / name).write_bytes(data[1:])
    with suppress(dotboost.DotboostError), warnings.catch_warnings(action="ignore"):
        for sample in dotboost.Dataset.load(LABELS, images=IMAGES):
            sample.repaired((exports.WIDTH, exports.HEIGHT))[0].masks()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        LABELS, IMAGES, CORPUS = (
            Path(scratch, "set", name) for name in ("labels", "images", "corpus")
        )
        exports.write_images(IMAGES)
        LABELS.mkdir()
        exports.write(
            {str(i): chr(i) + next(iter(files.values())) for i, files in enumerate(EXPORTS)}, CORPUS
        )
        atheris.Setup([*sys.argv, str(CORPUS)], read_one)
        atheris.Fuzz()
