import os
import pickle

import dotboost
import numpy as np
import pytest
from dotboost import DotboostError
from dotboost.model import model_file
from drawn import assert_same, frames


@pytest.fixture
def saved(detector, tmp_path):
    detector.save(tmp_path / "model.dotboost")
    return tmp_path / "model.dotboost"


def test_saving_and_pickling_change_nothing(detector, saved):
    image = frames(1, seed=5)[0].image()
    for copy in (dotboost.load(saved), pickle.loads(pickle.dumps(detector))):
        assert_same(copy.detect(image, threshold=0), detector.detect(image, threshold=0))
        assert (copy.recipe, copy.estimate) == (detector.recipe, detector.estimate)
        copy.save(saved.with_name("again"))
        assert saved.with_name("again").read_bytes() == saved.read_bytes()


def test_any_truncation_or_flipped_bit_is_refused(saved):
    content, rng = saved.read_bytes(), np.random.default_rng(0)
    header = 8 + int.from_bytes(content[:8], "little")
    for place in [*range(9), *rng.integers(0, header, 150), *rng.integers(0, len(content), 30)]:
        flipped = bytearray(content)
        flipped[place] ^= 1 << rng.integers(8)
        for damaged in (flipped, content[:place]):
            saved.write_bytes(damaged)
            with pytest.raises(DotboostError, match=r"model\.dotboost"):
                dotboost.load(saved)


def test_a_newer_format_says_to_upgrade(detector, saved, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT_VERSION", model_file.FORMAT_VERSION + 1)
        detector.save(saved)
    with pytest.raises(DotboostError, match="upgrade"):
        dotboost.load(saved)


def test_arrays_of_the_wrong_size_are_refused_despite_a_valid_checksum(saved):
    contents = model_file.read(saved)
    for name, array in contents.arrays.items():
        if name.endswith("portraits"):
            continue
        model_file.write(
            saved,
            model_file.Contents(
                "detector", contents.settings, {**contents.arrays, name: array[1:]}
            ),
        )
        with pytest.raises(DotboostError, match="impossible model"):
            dotboost.load(saved)


def test_a_full_disk_leaves_the_old_file_whole(two_classes, saved, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(DotboostError, match="No space left"):
        two_classes.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]
