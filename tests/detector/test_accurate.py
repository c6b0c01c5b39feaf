import hashlib
import re
import sys
from dataclasses import replace

import dotboost
import numpy as np
import pytest
import safetensors.numpy
from dotboost import Detector, DotboostError, Recipe
from dotboost.detector.train import pretrained
from drawn import assert_same, frames

QUICK = Recipe.accurate(effort=0.08, rounds=(12, 32), copies=10)
# Each convolution's name, that of its batch norm, its output and input channels, and its kernel.
SMALL_NETWORK = [
    ("conv_stem", "bn1", 16, 3, 3),
    *(
        (f"blocks.{stage}.{at}.conv", f"blocks.{stage}.{at}.bn1", 16, 16, kernel)
        for stage in (0, 1)
        for at, kernel in enumerate((3, 1))
    ),
    *(
        (f"blocks.2.{block}.{part}.conv", f"blocks.2.{block}.{part}.bn", *shape)
        for block in range(6)
        for part, *shape in [("pw_exp", 32, 16, 1), ("dw_mid", 32, 1, 3), ("pw_proj", 16, 32, 1)]
    ),
]


def random_tensors():
    """A narrow network that is laid out as the pretrained one is."""
    rng, tensors = np.random.default_rng(0), {}
    for convolution, norm, outputs, inputs, kernel in SMALL_NETWORK:
        deviation = np.sqrt(2 / inputs) / kernel
        tensors[f"{convolution}.weight"] = rng.normal(
            0, deviation, (outputs, inputs, kernel, kernel)
        )
        for name, mean in {"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1}.items():
            tensors[f"{norm}.{name}"] = rng.normal(mean, 0.1, outputs)
    return {name: values.astype(np.float32) for name, values in tensors.items()}


@pytest.fixture
def weights(tmp_path, monkeypatch):
    contents = safetensors.numpy.save(random_tensors())
    monkeypatch.setattr(pretrained, "SHA256", hashlib.sha256(contents).hexdigest())
    (tmp_path / "weights").mkdir()
    (tmp_path / "weights" / pretrained.FILE).write_bytes(contents)
    return tmp_path / "weights"


def test_the_saved_model_needs_no_weights_and_does_not_name_their_folder(weights, tmp_path):
    kinds = ("badge", "plate")
    model = Detector.train(frames(2, seed=0, kinds=kinds), replace(QUICK, weights=weights))
    model.save(tmp_path / "model")
    (weights / pretrained.FILE).unlink()
    loaded, unseen = dotboost.load(tmp_path / "model"), frames(4, seed=1, kinds=kinds)
    assert_same(loaded.detect(unseen[0].image()), model.detect(unseen[0].image()))
    assert dotboost.evaluate(loaded, unseen).ap50 > 0.8
    contents = (tmp_path / "model").read_bytes()
    assert b"depthwise" in contents
    assert tmp_path.name.encode() not in contents


def test_turned_boxes_are_learned_alike_on_any_number_of_threads(weights, tmp_path):
    data = frames(2, seed=0, kinds=("plate",), aspects=(2, 2), angle=30)
    recipe, files = replace(QUICK, weights=weights, oriented=True, effort=0.03), []
    for threads in (1, 3):
        dotboost.set_num_threads(threads)
        model = Detector.train(data, recipe)
        model.save(tmp_path / "model")
        files.append((tmp_path / "model").read_bytes())
    assert files[0] == files[1]
    assert dotboost.evaluate(model, data).ap50 > 0.7


def test_the_first_layer_gives_from_the_cores_pixels_what_it_gave_from_imagenets():
    tensors, rgb = random_tensors(), np.random.default_rng(1).uniform(0, 255, (3, 3, 3))
    standard = (rgb / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    expected = np.einsum("oiyx,yxi->o", tensors["conv_stem.weight"], standard)
    first = pretrained.backbone(tensors, 1)[0]
    got = np.einsum("yxio,yxi->o", first["weights"], (rgb[..., ::-1] - 128) / 64)
    np.testing.assert_allclose(
        got - first["batch_norm"]["means"], expected - tensors["bn1.running_mean"], atol=1e-4
    )


def test_a_folder_without_the_right_weights_is_refused_with_the_way_to_get_them(tmp_path):
    data, path = frames(1, seed=0), re.escape(str(tmp_path / pretrained.FILE))
    with pytest.raises(DotboostError, match=f"cannot read {path}.*download https://"):
        Detector.train(data, Recipe.accurate(tmp_path))
    safetensors.numpy.save_file(random_tensors(), tmp_path / pretrained.FILE)
    with pytest.raises(DotboostError, match=f"{path} is damaged.*download https://"):
        Detector.train(data, Recipe.accurate(tmp_path))


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(DotboostError, match=r"dotboost\[accurate\].*download https://"):
        pretrained.read_weights(None)


def test_the_hub_is_asked_only_until_its_cache_has_the_file(weights, monkeypatch):
    def unreachable(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    with pytest.raises(DotboostError, match=r"cannot fetch.*ConnectionError.*download https://"):
        pretrained.read_weights(None)
    cached = str(weights / pretrained.FILE)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: cached)
    assert "conv_stem.weight" in pretrained.read_weights(None)


def test_the_real_weights_learn_two_classes_from_two_images():
    try:
        pretrained.read_weights(None)
    except DotboostError as error:
        pytest.skip(str(error))
    kinds = ("left", "right")
    model = Detector.train(frames(2, seed=0, kinds=kinds), QUICK)
    assert dotboost.evaluate(model, frames(6, seed=1, kinds=kinds)).ap50 > 0.85
