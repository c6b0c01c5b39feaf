"""The frames that take a detector longest, against its ordinary ones of the same size."""

import cv2
import numpy as np
from publishing import table
from sets import SUITE, load, milliseconds, on_every_core, one_thread, trained


def noise(rng, shape, size):
    """Blotches of about a third of the objects' size."""
    coarse = rng.integers(0, 256, (*np.ceil(3 * np.divide(shape, size)).astype(int), 3), np.uint8)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def mesh(_, shape, size):
    wires = (np.indices(shape) % size < max(1, size / 8)).any(axis=0)
    return np.where(wires, 30, 220).astype(np.uint8)


def dots(_, shape, size):
    inside = np.hypot(*(np.indices(shape) % size - size / 2)) < 0.42 * size
    return np.where(inside, 60, 220).astype(np.uint8)


def text(rng, shape, size):
    page = np.full(shape, 240, np.uint8)
    for top in range(size, shape[0] + size, size):
        line = "".join(rng.choice(list("aeogOQD80 HEmnw"), 3 * shape[1] // size))
        cv2.putText(page, line, (0, top), 0, size / 28, 20, max(1, size // 12), cv2.LINE_AA)
    return page


KINDS = noise, mesh, dots, text
# Each pattern is tried at these multiples of the smallest object's size.
SIZES = 0.25, 0.5, 0.8, 1.1, 1.5, 2.2


def row(name):
    detector, images = trained(name)[0], [sample.image() for sample in load(name, "test")[:40]]
    shape = max((image.shape[:2] for image in images), key=np.prod)
    ordinary = milliseconds(detector.detect, [cv2.resize(one, shape[::-1]) for one in images])
    cells = []
    for kind in KINDS:
        sizes = [max(3, round(factor * detector.min_size)) for factor in SIZES]
        frames = [kind(np.random.default_rng(0), shape, size) for size in sizes]
        if images[0].ndim == 3:
            frames = [np.dstack([one] * 3) if one.ndim == 2 else one for one in frames]
        times = [milliseconds(detector.detect, [frame], 5) for frame in frames]
        cells.append(f"{max(times) / ordinary:.1f}x")
    return [name, f"{ordinary:.2f}", *cells]


def main():
    on_every_core(trained, SUITE)
    one_thread()
    header = ["Set", "Ordinary, ms", *(kind.__name__.capitalize() for kind in KINDS)]
    table("slow-frames", header, list(map(row, SUITE)))


if __name__ == "__main__":
    main()
