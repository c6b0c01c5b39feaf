import numpy as np
import pytest
from dotboost.matcher.build.masks import ERROR_SHARE, similarities, thin

MODES = ["opt", "svm-region", "svm-bit"]
BITS = np.full(140, 0b11, np.uint8)


def backgrounds():
    """Samples that match the first 100 cells half the time, and the last 40 always."""
    samples = 1 << np.random.default_rng(0).integers(0, 4, (140, 10_000), np.uint8)
    samples[100:] = 1
    return samples


@pytest.mark.parametrize("mode", MODES)
def test_a_mask_removes_what_backgrounds_match(mode):
    def errors(kept, scores):
        return (scores >= ERROR_SHARE * np.count_nonzero(kept)).sum()

    copies = BITS[:, None]
    kept, scores = thin(BITS, copies, backgrounds(), mode)
    assert errors(kept, scores) < errors(*thin(BITS, copies, backgrounds(), "original")) / 50
    assert np.count_nonzero(kept[:100] & 1) > 90 > 10 > np.count_nonzero(kept[100:] & 1)


@pytest.mark.parametrize("mode", MODES)
def test_a_mask_keeps_what_copies_of_the_object_need(mode):
    copies = np.where(np.arange(140) < 50, 4, 1).astype(np.uint8)[:, None]
    kept, _ = thin(BITS, copies, backgrounds(), mode)
    assert similarities(kept, copies)[0] / np.count_nonzero(kept) > 0.95 * 90 / 140


def test_a_view_that_no_background_matches_is_left_whole():
    samples = 1 << np.random.default_rng(0).integers(0, 8, (140, 10_000), np.uint8)
    assert thin(BITS, BITS[:, None], samples, "svm-bit")[0].tolist() == BITS.tolist()
