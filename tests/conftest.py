import os
from pathlib import Path

import dotboost
import pytest
from drawn import QUICK, QUICK_PRIOR, frames, roads, sprite
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("DOTBOOST_DATA"):
        pytest.skip("DOTBOOST_DATA does not name the folder of real data")
    return Path(os.environ["DOTBOOST_DATA"])


@pytest.fixture(scope="session")
def detector():
    """Finds the "badge" of drawn.py, from about 40 pixels up."""
    return dotboost.Detector.train(frames(12, seed=0), dotboost.Recipe(effort=0.5))


@pytest.fixture(scope="session")
def two_classes():
    return dotboost.Detector.train(frames(12, seed=0, kinds=("left", "right")), QUICK)


@pytest.fixture(scope="session")
def badge_matcher():
    return dotboost.Matcher().add(sprite("badge"), "badge", angles=(-10, 10), scales=(0.38, 0.7))


@pytest.fixture(scope="session")
def prior():
    return dotboost.ContextPrior.train(roads(30, seed=0), recipe=QUICK_PRIOR)


@pytest.fixture(autouse=True)
def _default_threads():
    yield
    dotboost.set_num_threads(None)
