"""Short hashes of images, by which a model recognises those that it was trained on."""

import hashlib

from dotboost.arrays import Bytes
from dotboost.io.pixels import with_channels


def fingerprint(pixels: Bytes) -> str:
    """A 64-bit hash of an image's grey pixels. Nothing of the picture can be recovered from it."""
    grey = with_channels(pixels, 1)
    digest = hashlib.sha256(repr(grey.shape).encode())
    digest.update(grey.data)
    return digest.hexdigest()[:16]
