"""One unreadable image among good ones."""

import numpy as np
import pytest
from dotboost import ContextPrior, Dataset, DotboostError, DotboostWarning
from drawn import QUICK_PRIOR, roads


def test_a_prior_names_an_unreadable_image_and_trains_on_the_rest(tmp_path):
    (tmp_path / "cut.jpg").write_bytes(b"\xff\xd8")
    good = roads(3, seed=0)
    bad = Dataset.from_arrays([tmp_path / "cut.jpg"], [good[0].xyxy])
    with pytest.warns(DotboostWarning, match=r"cannot be read, 1 in all: .*cut\.jpg"):
        prior = ContextPrior.train(good + bad, recipe=QUICK_PRIOR)
    assert len(prior.propose(good[0].image(), 5)) == 5
    with pytest.raises(DotboostError, match=r"cut\.jpg"):
        ContextPrior.train(bad, recipe=QUICK_PRIOR)


def test_a_bad_array_is_still_an_error():
    data = roads(1, seed=0) + Dataset.from_arrays([np.zeros((2, 2, 2, 2))], [[]])
    with pytest.raises(DotboostError, match="shape"):
        ContextPrior.train(data, recipe=QUICK_PRIOR)
