import numpy as np
from dotboost.dot import masks


def test_masks_keep_what_the_positives_share_and_the_negatives_lack():
    rng = np.random.default_rng(0)
    positives, negatives = (1 << rng.integers(0, 8, (n, 2, 3), np.uint8) for n in (60, 600))
    positives[:, 0], positives[:, 1] = 0b001, 0b1000
    template = np.full((2, 3), 0b011, np.uint8)
    weights = masks.bit_weights(template, positives, negatives)
    assert masks.bit_mask(template, weights, 0).tolist() == [[1, 1, 1], [0, 0, 0]]
    assert masks.region_mask(template, weights, 0).tolist() == [[3, 3, 3], [0, 0, 0]]
    assert not weights[..., 2:].any()
