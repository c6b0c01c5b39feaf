import os
from pathlib import Path

import dotboost
import pytest
from drawn import QUICK, QUICK_PRIOR, frames, roads, sprite
from filelock import FileLock
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("DOTBOOST_DATA"):
        pytest.skip("DOTBOOST_DATA does not name the folder of real data")
    return Path(os.environ["DOTBOOST_DATA"])


@pytest.fixture(scope="session")
def shared_model(tmp_path_factory):
    """Gives `train()`, which only the first process of a run to ask for that name calls.

    DOTBOOST_TEST_MODELS may name a folder that keeps the models from one run to the next.
    """
    own = tmp_path_factory.getbasetemp()
    of_run = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    folder = Path(os.environ.get("DOTBOOST_TEST_MODELS") or of_run / "models")
    folder.mkdir(parents=True, exist_ok=True)

    def shared(name, train):
        path = folder / f"{name}.dotboost"
        with FileLock(folder / f"{name}.lock"):
            if path.exists():
                return dotboost.load(path)
            model = train()
            model.save(path)
            return model

    return shared


@pytest.fixture(scope="session")
def detector(shared_model):
    """Finds the "badge" of drawn.py, from about 40 pixels up."""
    recipe = dotboost.Recipe(effort=0.5)
    return shared_model("detector", lambda: dotboost.Detector.train(frames(12, seed=0), recipe))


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
    monkeypatch.setattr("dotboost.detector.train.folds._FEW_GROUPS", 0)


@pytest.fixture
def small_trees(monkeypatch):
    """The default prior learns from as few patches as the quick one."""
    defaults = dotboost.PriorRecipe.__init__.__kwdefaults__
    monkeypatch.setitem(defaults, "patches_per_tree", QUICK_PRIOR.patches_per_tree)


@pytest.fixture(autouse=True)
def _default_threads():
    yield
    dotboost.set_num_threads(None)
