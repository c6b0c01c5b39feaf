import os
import sys
from functools import cache
from pathlib import Path

import dotboost
import numpy as np
import pytest
from dotboost.data.backgrounds import background
from drawn import QUICK, QUICK_PRIOR, frames, roads, sprite
from filelock import FileLock
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
_FEW_GROUPS = "dotboost.detector.train.folds._FEW_GROUPS"
_BACKGROUND = "dotboost.detector.train.extra_scenes.background"


def pytest_configure():
    # Many containers forbid caching bytecode. Each of the tests' many processes would then compile
    # NumPy, Dask and the rest anew.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("DOTBOOST_DATA"):
        pytest.skip("DOTBOOST_DATA does not name the folder of real data")
    return Path(os.environ["DOTBOOST_DATA"])


@pytest.fixture(scope="session")
def shared_model(tmp_path_factory):
    """Gives `train()`, which only the first process of a run to ask for that name calls.

    Unless `every_fold` is set, it is called as under `one_fold`.
    DOTBOOST_TEST_MODELS may name a folder that keeps the models from one run to the next.
    """
    own = tmp_path_factory.getbasetemp()
    of_run = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    folder = Path(os.environ.get("DOTBOOST_TEST_MODELS") or of_run / "models")
    folder.mkdir(parents=True, exist_ok=True)

    def shared(name, train, every_fold=False):
        path = folder / f"{name}.dotboost"
        with FileLock(folder / f"{name}.lock"):
            if path.exists():
                return dotboost.load(path)
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(_FEW_GROUPS, np.inf if every_fold else 0)
                model = train()
            model.save(path)
            return model

    return shared


@pytest.fixture(scope="session")
def detector(shared_model):
    """Finds the "badge" of drawn.py, from about 40 pixels up."""
    data, recipe = frames(12, seed=0), dotboost.Recipe(effort=0.5)
    return shared_model("detector", lambda: dotboost.Detector.train(data, recipe), every_fold=True)


@pytest.fixture(scope="session")
def two_classes(shared_model):
    data = frames(12, seed=0, kinds=("left", "right"))
    return shared_model("two classes", lambda: dotboost.Detector.train(data, QUICK))


@pytest.fixture(scope="session")
def badge_matcher():
    return dotboost.Matcher().add(sprite("badge"), "badge", angles=(-10, 10), scales=(0.38, 0.7))


@pytest.fixture(scope="session")
def prior(shared_model):
    data = roads(30, seed=0)
    return shared_model("prior", lambda: dotboost.ContextPrior.train(data, recipe=QUICK_PRIOR))


@pytest.fixture
def one_fold(monkeypatch):
    """Hold out one part of a small set, as of a large one, which halves its training time."""
    monkeypatch.setattr(_FEW_GROUPS, 0)


@pytest.fixture(scope="session", autouse=True)
def _shared_backgrounds():
    """Trainings share their generated backgrounds, which would take an eighth of a quick one."""

    @cache
    def drawn(index, side, smallest):
        return background(index, np.random.default_rng(index), side, smallest)

    def shared(index, _rng, side, smallest):
        rounded = max(side, 384), 2.0 ** round(np.log2(smallest))
        return drawn(index, *rounded)[:side, :side].copy()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_BACKGROUND, shared)
        yield


@pytest.fixture
def own_backgrounds(monkeypatch):
    """Each training generates its own, as it does for a user."""
    monkeypatch.setattr(_BACKGROUND, background)


@pytest.fixture
def small_trees(monkeypatch):
    """The default prior learns from as few patches as the quick one."""
    defaults = dotboost.PriorRecipe.__init__.__kwdefaults__
    monkeypatch.setitem(defaults, "patches_per_tree", QUICK_PRIOR.patches_per_tree)


@pytest.fixture(autouse=True)
def _default_threads():
    yield
    dotboost.set_num_threads(None)
