"""Masks learned by a linear SVM: which of a template's bits tell its object from background."""

import numpy as np

from dotboost.arrays import Bytes, Floats

_PENALTY = 0.05


def unpack(codes: Bytes) -> Bytes:
    """Each byte as a last axis of eight zeros and ones."""
    return np.unpackbits(codes[..., None], axis=-1, bitorder="little")


def bit_weights(template: Bytes, positives: Bytes, negatives: Bytes) -> Floats:
    """The SVM's weight on each bit, as (rows, columns, 8). A bit not in the template has none."""
    from liblinear import liblinearutil
    from scipy.sparse import csr_matrix

    bits = np.flatnonzero(unpack(template))
    weights = np.zeros(template.size * 8, np.float32)
    if len(bits):
        samples = np.concatenate([positives, negatives]).reshape(-1, template.size)
        features = csr_matrix(samples[:, bits // 8] >> (bits % 8).astype(np.uint8) & 1, dtype=float)
        labels = np.repeat([1.0, -1.0], [len(positives), len(negatives)])
        up, down = (len(samples) / (2 * len(part)) for part in (positives, negatives))
        # Solver 2 is primal. The dual ones draw on an unseeded generator, so they do not repeat.
        options = f"-q -s 2 -B 1 -c {_PENALTY} -w1 {up} -w-1 {down}"
        model = liblinearutil.train(labels, features, options)
        weights[bits] = model.get_decfun(model.get_labels().index(1))[0][: len(bits)]
    return weights.reshape(*template.shape, 8)


def bit_mask(template: Bytes, weights: Floats, threshold: float) -> Bytes:
    """The template with only the bits that weigh more than the threshold."""
    return template & np.packbits(weights > threshold, axis=-1, bitorder="little")[..., 0]


def region_mask(template: Bytes, weights: Floats, threshold: float) -> Bytes:
    """The template with only the cells whose bits together weigh more than the threshold."""
    return template * (weights.sum(axis=-1) > threshold)
