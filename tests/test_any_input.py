"""Whatever a public function is given, it answers or raises a DotboostError."""

import copy
import dataclasses
import os
from contextlib import suppress

import dotboost
import numpy as np
import pytest
from dotboost import (
    ContextPrior,
    Dataset,
    Detections,
    Detector,
    DotboostError,
    Grid,
    Matcher,
    PriorRecipe,
    Recipe,
)
from drawn import background, frames
from fuzz.using import use
from hypothesis import given, settings
from hypothesis import strategies as st
from model_files import ModelFile

pytestmark = pytest.mark.filterwarnings(
    "ignore::dotboost.DotboostWarning",
    "ignore::RuntimeWarning",
    "ignore:Generating overly large repr",
)

PHOTO = np.dstack([frames(1, seed=7)[0].image(), background(0)[..., :2]])
TYPES = ["u1", "u1", "u1", "i1", "u2", ">u2", "i8", "f2", "f4", "f8", "?", "c8", "O"]


@st.composite
def images(draw):
    height, width = (
        draw(st.sampled_from([0, 1, 2, 7, 33, 90, 240])),
        draw(st.sampled_from([1, 3, 31, 64, 320])),
    )
    image = PHOTO[
        :height,
        :width,
        draw(st.sampled_from([0, slice(1), slice(2), slice(3), slice(3), slice(4)])),
    ]
    image = image.astype(draw(st.sampled_from(TYPES)), order=draw(st.sampled_from("CF")))
    if image.dtype.kind == "f":
        image *= draw(st.sampled_from([1, 0, -1, 1e-30, 1e30, np.inf]))
    image = image[:: draw(st.sampled_from([1, -1, 2])), :: draw(st.sampled_from([1, -1, 3]))]
    image.flags.writeable = False
    return image


NUMBERS = st.one_of(
    st.integers(-2, 300),
    st.floats(0, 1),
    st.floats(),
    st.sampled_from([10**30, 10**400, np.float32(2), np.int8(3)]),
)
ODD = st.sampled_from(
    [None, True, "", "auto", "\0", b"x", (), [[]], {}, object(), np.zeros((2, 2)), 1j]
)
PAIRS, BOXES = st.tuples(NUMBERS, NUMBERS), st.tuples(NUMBERS, NUMBERS, NUMBERS, NUMBERS)
ANYTHING = st.one_of(NUMBERS, ODD, PAIRS, BOXES, images())
PICTURES = st.one_of(images(), images(), images(), ODD)


def some(*names, most=2):
    """Keyword arguments for a few of these names."""
    return st.dictionaries(st.sampled_from(names), ANYTHING, max_size=most)


def settings_of(kind):
    return some(*(field.name for field in dataclasses.fields(kind)))


@settings(max_examples=300)
@given(
    PICTURES,
    some("threshold", "max_size", "region", "prior", "value_range"),
    st.sampled_from([None, 10, 1e9, -1, "x"]),
)
def test_detect(detector, image, options, min_size):
    with suppress(DotboostError):
        found = detector.detect(image, min_size=min_size, **options)
        assert np.isfinite(found.xyxy).all()
        detector.transfer(image, found[:2])
        found.draw(image)


@given(
    images(),
    st.lists(st.tuples(*[st.floats(width=32)] * 4), max_size=2),
    st.sampled_from(["best", "rescored", "refined", 3]),
)
def test_transfer_of_any_boxes(detector, image, xyxy, method):
    found = Detections(np.reshape(xyxy, (-1, 4)), np.ones(len(xyxy)), np.arange(len(xyxy)))
    with suppress(DotboostError):
        assert len(detector.transfer(image, found, method).masks) == len(xyxy)


@settings(max_examples=300)
@given(PICTURES, some("threshold", "max_matches", "region", "value_range"))
def test_match(badge_matcher, image, options):
    with suppress(DotboostError):
        assert np.isfinite(badge_matcher.match(image, **options).draw(image)).all()


@settings(max_examples=150)
@given(
    PICTURES, some("name", "mask", "angles", "scales", "polarity", "origin", "value_range", most=1)
)
def test_add(template, options):
    with suppress(DotboostError):
        found = (
            Matcher()
            .add(template, **{"angles": (0, 0), **options})
            .match(PHOTO[:60, :60, :3], threshold=0)
        )
        assert np.isfinite(found.matrix).all()


@settings(max_examples=200)
@given(
    PICTURES,
    some("n", "seed", "grid", "value_range"),
    some("budget", "seed", "grid", "batch"),
    ANYTHING,
)
def test_propose_and_search(prior, image, proposing, searching, returned):
    with suppress(DotboostError):
        assert np.isfinite(prior.propose(image, **proposing)).all()
    for score in (lambda _, windows: windows[:, 0], lambda *_: returned, returned):
        with suppress(DotboostError):
            prior.search(image, score, **{"budget": 40, **searching})


@settings(max_examples=200)
@given(settings_of(Recipe), settings_of(PriorRecipe), settings_of(Grid), ANYTHING)
def test_settings_and_odd_arguments(detector, recipe, prior_recipe, grid, odd):
    calls = [
        lambda: Recipe(**recipe),
        lambda: PriorRecipe(**prior_recipe),
        lambda: Grid(**{"window": (9, 9), **grid}),
        lambda: Matcher(odd),
        lambda: Matcher(backgrounds=odd),
        lambda: dotboost.load(odd),
        lambda: dotboost.evaluate(detector, odd),
        lambda: dotboost.evaluate(odd, odd),
        lambda: dotboost.set_num_threads(odd),
        lambda: Detector.train(odd),
        lambda: ContextPrior.train(odd),
        lambda: Dataset.from_arrays(odd, odd),
        lambda: Dataset.from_arrays([PHOTO], [odd], ignore=[odd]),
        *(
            lambda name=name: Dataset.from_arrays([PHOTO], [[1, 2, 30, 40]], **{name: [odd]})
            for name in ("labels", "masks", "metadata")
        ),
        lambda: frames(0, seed=0).only(odd),
        lambda: frames(0, seed=0).split(odd),
        lambda: Dataset.from_crops(odd),
        lambda: Dataset.load("absent", odd, odd, odd, odd),
        lambda: dotboost.stream(odd, []),
        lambda: dotboost.stream(detector, [], region=odd),
    ]
    for call in calls:
        with suppress(DotboostError):
            call()


TINY = Recipe(effort=0.01, rounds=(2, 2), copies=1, shapes=2)
CORNERS = st.tuples(*[st.integers(-20, 200)] * 4)


@settings(max_examples=int(os.environ.get("DOTBOOST_TEST_TRAININGS", 15)))
@given(
    st.lists(
        st.tuples(
            images().filter(lambda i: i.size and i.dtype.kind in "uib"),
            st.lists(CORNERS, min_size=1, max_size=3),
        ),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from(
        [
            TINY,
            dataclasses.replace(TINY, rotation=180),
            Recipe.paper(rounds=(2, 2), examples=2, window_cells=30),
        ]
    ),
    st.booleans(),
)
def test_training(pairs, recipe, all_ignored):
    pictures = [
        np.atleast_3d(image)[..., :1] if image.shape[2:] == (2,) else image for image, _ in pairs
    ]
    with suppress(DotboostError):
        ignore = [[[0, 0, 999, 999]] * all_ignored] * len(pairs)
        data = Dataset.from_arrays(pictures, [xyxy for _, xyxy in pairs], ignore=ignore)
        dotboost.evaluate(
            ContextPrior.train(
                data, recipe=PriorRecipe(patches_per_tree=100, trees=1, ranking_trees=1)
            ),
            data,
        )
        dotboost.evaluate(Detector.train(data, recipe), data)


def spoil(value, rng):
    """Change one leaf of nested settings, in place."""
    key = rng.choice(list(value) if isinstance(value, dict) else len(value))
    if isinstance(value[key], dict | list) and value[key] and rng.random() < 0.9:
        spoil(value[key], rng)
    else:
        choices = [-1, 0, 1, 3, 10**6, 10**30, 1e-30, float("nan"), "x", None, [], {}]
        value[key] = choices[rng.integers(len(choices))]


@pytest.mark.parametrize("kind", ["detector", "badge_matcher", "prior"])
def test_an_impossible_model_with_a_valid_checksum(request, tmp_path, kind):
    sound = ModelFile.parse(request.getfixturevalue(kind).to_bytes())
    rng, refused = np.random.default_rng(0), 0
    for _ in range(250):
        contents = copy.deepcopy(sound)
        name = rng.choice(sorted(contents.arrays))
        array, how = contents.arrays[name], rng.integers(5)
        if how < 2:
            spoil(contents.settings, rng)
        elif how < 4 and array.size:
            array.flat[rng.integers(array.size, size=3)] = rng.choice(
                [-1e9, -3, 0, 200, 1e9, np.nan], 3
            ).astype(array.dtype)
        else:
            contents.arrays[name] = [array[1:], array.ravel(), array.astype(np.float64), array.T][
                rng.integers(4)
            ]
        (tmp_path / "model").write_bytes(contents.to_bytes())
        try:
            use(dotboost.load(tmp_path / "model"))
        except DotboostError:
            refused += 1
    assert refused > 50
