import numpy as np
import pytest
from dotboost.matcher.build.tuning import ERROR_BAR, tune


@pytest.mark.parametrize("mode", ["opt", "svm-region", "svm-bit"])
def test_a_mask_removes_what_backgrounds_match(mode):
    rng = np.random.default_rng(0)
    samples = 1 << rng.integers(0, 4, (120, 10_000), np.uint8)
    samples[90:] = 1
    bits = np.full(120, 0b11, np.uint8)

    def errors(kept, scores):
        return (scores >= ERROR_BAR * np.count_nonzero(kept)).sum()

    kept, scores = tune(bits, samples, mode)
    assert errors(kept, scores) < errors(*tune(bits, samples, "original")) / 50
    assert np.count_nonzero(kept[:90] & 1) > 80 > 10 > np.count_nonzero(kept[90:] & 1)


def test_a_template_that_no_background_matches_is_left_whole():
    samples = 1 << np.random.default_rng(0).integers(0, 8, (120, 10_000), np.uint8)
    assert tune(np.full(120, 3, np.uint8), samples, "svm-bit")[0].tolist() == [3] * 120
