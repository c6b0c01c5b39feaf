"""Each step of the paper's method, as it shows in a model trained with `Recipe.paper()`."""

from dataclasses import replace

import numpy as np
import pytest
from dotboost import Dataset, Detector, Recipe, _core
from dotboost.detector.train import bootstrapping, pipeline
from dotboost.detector.train.boosting import boost
from dotboost.detector.train.exemplars import positive_pool
from dotboost.dot.regions import Regions
from dotboost.geometry import boxes
from drawn import background, frames

RECIPE = Recipe.paper(
    examples=16, negative_examples=30, rounds=(8, 40), window_cells=150, views=4, flip=False
)
# One class with two views: a wide plate and a tall arrow.
LOOKS = {"plate": 1.4, "left": 0.75}


def both_views(count, seed):
    samples = [
        sample
        for kind, aspect in LOOKS.items()
        for sample in frames(count, seed, (kind,), (70, 90), (aspect / 1.05, aspect * 1.05))
    ]
    columns = zip(*((s.image(), s.xyxy, s.masks(), s.metadata) for s in samples), strict=True)
    images, xyxy, masks, metadata = columns
    return Dataset.from_arrays(images, xyxy, masks=masks, metadata=metadata)


DATA, UNSEEN = both_views(8, seed=0), both_views(3, seed=1)
KINDS = np.array([own["kind"] for sample in DATA for own in sample.metadata])
ASPECTS = boxes.aspects(np.vstack([sample.xyxy for sample in DATA]))


@pytest.fixture(scope="module")
def training():
    """The model, the arguments of its pool, and those of each pass with its result."""
    pools, passes = [], []

    def pooled(*arguments):
        pools.append(arguments)
        return positive_pool(*arguments)

    def boosted(*arguments):
        passes.append((arguments, boost(*arguments)))
        return passes[-1][1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bootstrapping, "positive_pool", pooled)
        patch.setattr(bootstrapping, "boost", boosted)
        patch.setattr(pipeline, "choose_folds", lambda *_: pipeline.Folds([]))
        return Detector.train(DATA, RECIPE), pools[0], passes


@pytest.fixture
def model(training):
    return training[0]


def samples(model, images, xyxy):
    regions = Regions.grouped([_core.Pyramid(image) for image in images], xyxy)
    return RECIPE.coder.search().samples(model.cascades[0].window, regions.raw)


def unseen_samples(model):
    """The unseen objects, and 600 windows of background."""
    xyxy = boxes.around(np.random.default_rng(0).uniform(40, 200, (100, 2)), np.array([80, 80]))
    objects = samples(model, [s.image() for s in UNSEEN], [s.xyxy for s in UNSEEN])
    return objects, samples(model, map(background, range(500, 506)), [xyxy] * 6)


def pool_of(training, mask):
    *arguments, recipe, _ = training[1]
    return positive_pool(*arguments, replace(recipe, masks=(mask,)), np.random.default_rng(0))


def matched_share(templates, windows):
    cells = np.count_nonzero(templates, axis=(1, 2))
    return _core.Samples(windows).similarities(templates) / cells[:, None]


def test_a_template_still_matches_its_example_half_a_cell_away(training, model):
    objects, window = training[1][0], model.cascades[0].window
    regions, templates = objects.regions[: RECIPE.examples], pool_of(training, "none").templates
    cell = boxes.sizes(regions.xyxy)[:, None] / np.sqrt(window.inner.prod())

    def shifted(cells):
        moved = RECIPE.coder.search().samples(window, regions.at(regions.xyxy + cells * cell).raw)
        return matched_share(templates, moved).diagonal().mean()

    assert min(shifted(-0.4), shifted(0.4)) > 0.99 > 0.9 > shifted(1.4)


@pytest.mark.parametrize("mask", ["bit", "region", "outline"])
def test_a_mask_parts_a_templates_view_from_the_background(training, model, mask):
    plain, masked = (pool_of(training, kind) for kind in ("none", mask))
    whole = np.repeat(plain.templates, len(masked.templates) // len(plain.templates), axis=0)
    assert not (masked.templates & ~whole).any()
    in_part = (masked.templates != whole) & (masked.templates > 0)
    assert in_part.any() == (mask == "bit")

    objects, elsewhere = unseen_samples(model)
    kinds = np.array([own["kind"] for sample in UNSEEN for own in sample.metadata])

    def margin(pool):
        alike = KINDS[pool.examples[:, 0], None] == kinds
        shares = [matched_share(pool.templates, part) for part in (objects, elsewhere)]
        return shares[0][alike].mean() - shares[1].mean()

    assert margin(masked) > margin(plain) + 0.02


def test_views_are_clustered_and_give_their_templates_their_mean_shape(model):
    (cascade,) = model.cascades
    assert len(cascade.cluster_means) == RECIPE.views
    positive = cascade.examples[:, 0] >= 0
    expected = ASPECTS[cascade.examples[positive, 0]]
    assert 2 <= len(set(cascade.log_aspects[positive])) <= RECIPE.views
    np.testing.assert_allclose(cascade.log_aspects[positive], expected, atol=0.15)


def test_templates_of_background_vote_against_and_those_of_objects_for(model):
    (cascade,) = model.cascades
    negative = cascade.examples[:, 0] < 0
    assert 0 < negative.sum() < len(negative)
    rise = cascade.tables[:, -1].astype(int) - cascade.tables[:, 0]
    np.testing.assert_array_equal(np.sign(rise), np.where(negative, -1, 1))


def test_the_second_pass_also_learns_from_the_worst_false_alarms_of_the_first(training):
    ((objects, random, *_), first), ((_, negatives, *_), second) = training[2]
    np.testing.assert_array_equal(negatives[: len(random)], random)
    mined = negatives[len(random) :]
    assert len(mined) > 100
    scores = first.traces(mined)[-1]
    assert (np.diff(scores) <= 0).all()
    assert scores.mean() > np.quantile(first.traces(random)[-1], 0.95)
    assert second.traces(mined)[-1].max() < second.traces(objects)[-1].min()


def test_pruning_drops_background_early_and_keeps_the_training_objects(training, model):
    (cascade,), ((objects, *_), _) = model.cascades, training[2][-1]
    objects, elsewhere = (
        cascade.traces(part) >= cascade.rejection_thresholds[:, None]
        for part in (objects, unseen_samples(model)[1])
    )
    # What it keeps of an object is one window nearby, which need not be its exact box.
    assert objects.all(axis=0).mean() > 0.7
    assert elsewhere[: len(elsewhere) // 2].all(axis=0).mean() < 0.1


def test_a_box_takes_the_shape_of_its_view(model):
    aspects = {kind: [] for kind in LOOKS}
    for sample in DATA[::2]:
        found = model.detect(sample.image(), threshold=0)
        overlap, nearest = boxes.nearest(sample.xyxy, found.xyxy)
        assert overlap.min() > 0.5
        aspects[sample.metadata[0]["kind"]] += list(boxes.aspects(found.xyxy[nearest]))
    assert np.mean(aspects["plate"]) > np.mean(aspects["left"])
    assert np.mean(aspects["left"]) < model.cascades[0].window.aspect - 0.1


def test_the_closest_examples_gave_the_most_similar_templates_that_fired(model):
    (cascade,) = model.cascades
    for sample in DATA[::3]:
        found = model.detect(sample.image(), threshold=0)[:2]
        lent = model.transfer(sample.image(), found, "best")
        assert [own["kind"] for own in lent.metadata] == KINDS[lent.examples[:, 0]].tolist()
        windows = samples(model, [sample.image()], [found.xyxy])
        voted_for = np.diff(cascade.traces(windows), axis=0, prepend=0) > 0
        shares = matched_share(cascade.templates, windows) * voted_for
        for closest, own in zip(lent.examples, shares.T, strict=True):
            best = [own[cascade.examples[:, 0] == at].max(initial=0) for at in range(len(KINDS))]
            assert max(best) > 0
            np.testing.assert_allclose(np.take(best, closest), np.sort(best)[::-1][:5], atol=1e-6)
