import pickle
from dataclasses import replace

import cv2
import dotboost
import numpy as np
import pytest
from dotboost import ContextPrior, Dataset, DotboostError, Grid, PriorRecipe
from dotboost.geometry import boxes
from drawn import QUICK_PRIOR, assert_finds, frames, roads

UNSEEN = roads(10, seed=1)
IMAGE, TRUTH = UNSEEN[0].image(), UNSEEN[0].xyxy
PAPER = PriorRecipe.paper(patch=96, trees=3, patches_per_tree=4000, tests_per_node=1000)


def recall(prior, data=UNSEEN, n=200, change=lambda image: image):
    return np.mean(
        [boxes.nearest(s.xyxy, prior.propose(change(s.image()), n))[0] >= 0.5 for s in data]
    )


def test_a_local_prior_beats_the_global_gaussian(prior):
    data = roads(30, seed=0)
    hog = ContextPrior.train(data, "hog", recipe=QUICK_PRIOR)
    baseline = ContextPrior.train(data, recipe=PriorRecipe(local=False))
    assert min(recall(prior), recall(hog)) >= 0.85 > 0.65 >= recall(baseline) > 0.1


@pytest.mark.parametrize(("features", "channels"), [("haar", 3), ("hog", 36)])
def test_the_papers_recipe_reads_plain_colours_or_hog_blocks(features, channels):
    prior = ContextPrior.train(roads(30, seed=0), features, recipe=PAPER)
    assert recall(prior) >= 0.8
    record = prior._native.record()
    assert record["layout"]["channel_set"] == {"haar": "colour", "hog": "hog"}[features]
    splits = np.vstack([tree["features"][tree["links"] >= 0] for tree in record["regression"]])
    assert set(splits[:, 0]) == set(range(channels))
    assert (splits[:, 8:] > 0).all(axis=1).mean() == (features == "haar")


def test_ranking_weighting_and_moves_each_put_more_windows_on_objects(prior):
    def share_on_objects(**sampling):
        one = prior.with_sampling(**{"ranking_trees": 0, "moves": 0} | sampling)
        return np.mean(
            [boxes.nearest(one.propose(s.image(), 4000), s.xyxy)[0] > 0.3 for s in UNSEEN]
        )

    plain = share_on_objects()
    assert share_on_objects(ranking_trees=4) > 2 * plain
    assert share_on_objects(weighted=True) > 1.05 * plain
    assert share_on_objects(moves=1) > 1.05 * plain


def test_a_models_fields_cannot_be_replaced(prior, detector):
    for model in (prior, detector):
        with pytest.raises(TypeError):
            replace(model, value_range=(0, 1))


def test_position_finds_what_nothing_in_the_picture_shows():
    blank = Dataset.from_arrays([np.zeros((240, 320), np.uint8)] * 5, [[[150, 110, 170, 130]]] * 5)
    placed, unplaced = (
        ContextPrior.train(blank, position=p, recipe=QUICK_PRIOR) for p in (True, False)
    )
    overlaps = [
        boxes.iou(prior.propose(blank[0].image()), blank[0].xyxy) for prior in (placed, unplaced)
    ]
    assert (overlaps[0] > 0.5).mean() > 0.4 > 0.1 > (overlaps[1] > 0.5).mean()


@pytest.mark.parametrize(
    "change",
    [
        lambda i: cv2.cvtColor(i, cv2.COLOR_BGR2GRAY),
        lambda i: i // 3 + 50,
        lambda i: cv2.GaussianBlur(i, (0, 0), 2),
        lambda i: i / 255,
    ],
    ids=["grey", "faint", "blur", "float"],
)
def test_the_same_places_under_other_conditions(prior, change):
    assert recall(prior, change=change) >= 0.85


@pytest.mark.parametrize("shape", [(1, 1), (3, 700, 3), (473, 601)])
@pytest.mark.parametrize("n", [0, 1, 777])
def test_exactly_n_proper_boxes_for_any_image(prior, shape, n):
    windows = prior.propose(np.zeros(shape, np.uint8), n)
    assert windows.shape == (n, 4)
    assert (boxes.sides(windows) > 0.99).all()


def test_seeds_threads_and_files(prior, tmp_path):
    dotboost.set_num_threads(1)
    ContextPrior.train(roads(30, seed=0), recipe=QUICK_PRIOR).save(tmp_path / "prior")
    for copy in (dotboost.load(tmp_path / "prior"), pickle.loads(pickle.dumps(prior))):
        np.testing.assert_array_equal(copy.propose(IMAGE, seed=3), prior.propose(IMAGE, seed=3))
    assert (prior.propose(IMAGE, seed=3) != prior.propose(IMAGE, seed=4)).any()


def test_windows_snap_to_a_grid(prior):
    windows = prior.propose(IMAGE, grid=Grid((10, 12), stride=4, scale_step=1.2))
    scale = boxes.sides(windows) / (10, 12)
    for steps in (np.log(scale) / np.log(1.2), windows[:, :2] / (4 * scale)):
        np.testing.assert_allclose(steps, np.rint(steps), atol=1e-3)
    assert (boxes.nearest(TRUTH, windows)[0] > 0.5).all()


def test_search_keeps_its_budget_and_closes_in(prior):
    # Beside the objects, so that the prior alone does not lead there.
    calls, goal = [], TRUTH + np.array([7, -5, 7, -5])

    def score(image, windows):
        assert image is IMAGE
        calls.append(windows)
        return boxes.nearest(windows, goal)[0]

    found = prior.search(IMAGE, score, budget=300, batch=64)
    assert max(map(len, calls)) == 64
    assert 280 < len(np.unique(np.vstack(calls), axis=0)) == sum(map(len, calls)) <= 300
    assert_finds(found[found.confidence > 0.6], goal, overlap=0.75)
    assert found.confidence[:2].sum() > boxes.nearest(goal, prior.propose(IMAGE, 300))[0].sum()
    with pytest.raises(DotboostError, match="a number for each"):
        prior.search(IMAGE, lambda image, windows: [1.0])
    with pytest.raises(DotboostError, match="grid must be a Grid"):
        prior.search(IMAGE, score, grid=(64, 128))


def test_the_heat_map_and_the_coverage(prior):
    heat = prior.heatmap(IMAGE)
    x, y = boxes.centres(TRUTH).astype(int).T
    assert heat.shape == IMAGE.shape[:2]
    assert heat[y, x].min() > 5 * heat.mean()
    coverage = dotboost.evaluate(prior, UNSEEN)
    assert coverage.recall(0.85)[0] < coverage.recall(0.85)[-1] == 1
    by_overlap = [coverage.recall(overlap) for overlap in np.linspace(0, 1, 500)]
    np.testing.assert_allclose(coverage.area, np.mean(by_overlap, axis=0), atol=0.01)


def test_a_detector_searches_only_where_the_prior_points(detector):
    (sample,) = frames(1, seed=7)
    first = Dataset.from_arrays([sample.image()], [sample.xyxy[:1]])
    prior = ContextPrior.train(first, recipe=PriorRecipe(local=False))
    assert_finds(detector.detect(sample.image(), prior=prior), sample.xyxy[:1])
    assert_finds(
        detector.detect(sample.image(), prior=prior, region=(3, 2, 320, 240)), sample.xyxy[:1]
    )


@pytest.mark.filterwarnings("ignore::dotboost.DotboostWarning")
def test_real_streets(real_data):
    recipe = PriorRecipe(patches_per_tree=20_000, tests_per_node=3000)
    prior = ContextPrior.train(Dataset.load(real_data / "street")[::2], recipe=recipe)
    for split, least in [("test", 0.9), ("other-camera", 0.8)]:
        coverage = dotboost.evaluate(prior, Dataset.load(real_data / "street", split=split)[::2])
        assert coverage.recall()[coverage.windows.index(1000)] >= least
