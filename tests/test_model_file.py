import json
import os
import pickle
import re
from pathlib import Path

import dotboost
import numpy as np
import pytest
from dotboost import DotboostError
from drawn import assert_same, frames
from model_files import ModelFile, leaves

SAVED = Path(__file__).parent / "saved"
SCENE = SAVED / "scene.png"


def released(kind):
    return ModelFile.parse((SAVED / f"{kind}-1.dotboost").read_bytes())


@pytest.fixture
def saved(detector, tmp_path):
    detector.save(tmp_path / "model.dotboost")
    return tmp_path / "model.dotboost"


@pytest.fixture
def load(tmp_path):
    def load(file, text=None):
        (tmp_path / "changed").write_bytes(file.to_bytes(text))
        return dotboost.load(tmp_path / "changed")

    return load


@pytest.fixture(params=["detector", "badge_matcher", "prior"])
def model(request):
    return request.getfixturevalue(request.param)


def test_saving_and_pickling_change_nothing(detector, saved):
    image = frames(1, seed=5)[0].image()
    for copy in (dotboost.load(saved), pickle.loads(pickle.dumps(detector))):
        assert_same(copy.detect(image, threshold=0), detector.detect(image, threshold=0))
        assert (copy.recipe, copy.estimate) == (detector.recipe, detector.estimate)
        copy.save(saved.with_name("again"))
        assert saved.with_name("again").read_bytes() == saved.read_bytes()


def test_a_file_written_from_the_documentation_opens(model, load):
    assert load(ModelFile.parse(model.to_bytes())).to_bytes() == model.to_bytes()


def test_the_documentation_names_every_array_and_setting(model):
    page = (Path(__file__).parents[1] / "docs/model-file.md").read_text("utf-8")
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`(.*?)`", page))))
    file = ModelFile.parse(model.to_bytes())
    file.settings["training"] = dict.fromkeys(file.settings["training"])
    used = {key for _, key in leaves(file.settings) if isinstance(key, str)}
    used |= {part for name in file.arrays for part in name.split(".") if not part.isdigit()}
    assert not used - named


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


def test_a_newer_format_says_to_upgrade(detector, load):
    file = ModelFile.parse(detector.to_bytes())
    file.header["format"] += 1
    with pytest.raises(DotboostError, match="upgrade"):
        load(file)


def test_arrays_of_the_wrong_size_are_refused_despite_a_valid_checksum(detector, prior, load):
    for file in (ModelFile.parse(model.to_bytes()) for model in (detector, prior)):
        for name, array in file.arrays.items():
            # These are pictures for `inspect`, of which there may be any number.
            if not name.endswith("cluster_means"):
                # A kernel with a row less may be a possible one.
                cut = array[..., 1:] if name.endswith("weights") else array[1:]
                with pytest.raises(DotboostError, match="impossible model"):
                    load(ModelFile(file.header, file.arrays | {name: cut}))


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_nan_and_infinity_in_any_array_are_refused(model, load, value):
    file = ModelFile.parse(model.to_bytes())
    floats = {name: a for name, a in file.arrays.items() if a.dtype.kind == "f" and a.size}
    assert floats
    for name, array in [*floats.items(), ("unknown", np.zeros(3))]:
        spoiled = array.copy()
        spoiled.flat[-1] = value
        with pytest.raises(DotboostError, match="NaN or infinity"):
            load(ModelFile(file.header, file.arrays | {name: spoiled}))


# The last two are valid JSON, but infinite in single and in double precision.
@pytest.mark.parametrize("word", ["NaN", "-Infinity", "1e39", "1e999"])
def test_nan_and_infinity_in_any_setting_are_refused(model, load, word):
    file, tried = ModelFile.parse(model.to_bytes()), 0
    for holder, key in leaves(file.settings):
        if isinstance(value := holder[key], float):
            holder[key] = "here"
            with pytest.raises(DotboostError):
                load(file, json.dumps(file.header).replace('"here"', word))
            holder[key], tried = value, tried + 1
    assert tried > 2


@pytest.mark.parametrize("kind", ["detector", "matcher", "prior"])
def test_nan_and_infinity_in_format_1_are_refused(kind, load):
    file = released(kind)
    for name, array in file.arrays.items():
        if array.dtype.kind == "f":
            # There, NaN marked a template that came from no example.
            value = np.inf if name.endswith("aspects") else np.nan
            with pytest.raises(DotboostError, match="impossible model"):
                load(ModelFile(file.header, file.arrays | {name: np.full_like(array, value)}))
    for holder, key in leaves(file.settings):
        if isinstance(value := holder[key], float):
            holder[key] = np.nan
            with pytest.raises(DotboostError, match="impossible model"):
                load(file)
            holder[key] = value


@pytest.mark.parametrize(
    ("value", "kept"),
    [
        ([10**30, 0.1 + 0.2, '"NaN"'], [10**30, 0.1 + 0.2, '"NaN"']),
        ({"depth": np.nan, "range": [-np.inf, np.inf]}, {"depth": None, "range": [None, None]}),
    ],
)
def test_format_1_opens_with_whatever_metadata_python_wrote(load, value, kept):
    file = released("detector")
    gallery = file.settings["gallery"]
    gallery["metadata"] = [value] * len(gallery["metadata"])
    gallery["sources"] = ["caf\udce9 \U0001f600.png"] * len(gallery["sources"])
    detector = pickle.loads(pickle.dumps(load(file)))
    lent = detector.transfer(SCENE, detector.detect(SCENE), "best")
    assert lent.metadata[0] == kept
    assert lent.sources[0] == "caf\ufffd \U0001f600.png"


def test_a_full_disk_leaves_the_old_file_whole(prior, saved, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(DotboostError, match="No space left"):
        prior.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]
