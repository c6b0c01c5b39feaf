import numpy as np
from dotboost.detector.train.pruning import prune
from hypothesis import given
from hypothesis import strategies as st


@given(st.integers(0, 1 << 32), st.integers(-5, 5))
def test_thresholds_are_the_highest_that_lose_no_object(seed, last):
    traces = np.random.default_rng(seed).integers(-9, 10, (8, 30, 4)).cumsum(axis=0)
    thresholds = prune(traces, last)

    def found(thresholds):
        return (traces >= thresholds[:, None, None]).all(axis=0).any(axis=1)

    np.testing.assert_array_equal(found(thresholds), (traces[-1] >= last).any(axis=1))
    for step in range(7):
        assert found(thresholds + (np.arange(8) == step)).sum() < found(thresholds).sum()
