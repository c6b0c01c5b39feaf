"""Where the matcher is slowest: small templates, and frames that are full of edges. One thread."""

from itertools import islice

import cv2
import numpy as np
from dotboost import Matcher
from publishing import table
from rendered import Part, photographed, photographs
from sets import milliseconds, one_thread

WIDTH, HEIGHT = 2592, 1944
CROPS, SHAPES = 7, 10
# The least standard deviation of a crop's grey levels.
MIN_CONTRAST = 30


def crops(rng, image, side):
    """Random squares that have some contrast, each with its corner."""
    while True:
        x, y = corner = rng.integers(0, np.subtract(image.shape[1::-1], side))
        if image[y : y + side, x : x + side].std(axis=(0, 1)).mean() >= MIN_CONTRAST:
            yield image[y : y + side, x : x + side].copy(), corner


def small_row(rng, image, side):
    templates = [crop for crop, _ in islice(crops(rng, image, side), CROPS)]
    theirs = milliseconds(
        lambda one: cv2.matchTemplate(image, one, cv2.TM_CCOEFF_NORMED), templates[:1]
    )
    row = [side, f"{theirs:.0f}"]
    for angles in ((0, 0), (-180, 180)):
        matchers = [Matcher().add(one, angles=angles) for one in templates]
        times = [milliseconds(matcher.match, [image], passes=2) for matcher in matchers]
        usual, worst = np.median(times), max(times)
        row += [f"{usual:.0f} / {worst:.0f}", f"{theirs / usual:.1f}x / {theirs / worst:.1f}x"]
    return row


def text(rng):
    page = np.full((HEIGHT, WIDTH), 240, np.uint8)
    for y in range(16, HEIGHT, 18):
        words = "".join(rng.choice(list("etaoinshrdlucmfwyp   0123456789"), WIDTH // 6))
        cv2.putText(page, words, (0, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 30, 1, cv2.LINE_AA)
    return page


def busy_frames(rng):
    y, x = np.indices((HEIGHT, WIDTH))
    yield "Mesh of 6 px", np.where((x % 6 == 0) | (y % 6 == 0), 60, 200)
    yield "Mesh of 24 px", np.where((x % 24 < 4) | (y % 24 < 4), 60, 200)
    yield "Chequers of 16 px", np.where((x // 16 + y // 16) % 2, 60, 200)
    yield "Stripes of 10 px", np.where((x + y // 2) % 10 < 5, 60, 200)
    yield "Text", text(rng)
    yield "Noise", rng.uniform(0, 255, (HEIGHT, WIDTH))


def crowd(rng, parts):
    """A frame that is tiled with parts of one size."""
    tiles = np.array([part.template() for part in parts])
    grid = tiles[rng.integers(len(tiles), size=(HEIGHT // len(tiles[0]), WIDTH // len(tiles[0])))]
    image = np.vstack([np.hstack(row) for row in grid])
    rest = ((0, HEIGHT - len(image)), (0, WIDTH - image.shape[1]), (0, 0))
    return photographed(rng, np.pad(image, rest, "edge").astype(np.float32))


def busy_rows(rng, ordinary, parts):
    matchers = [Matcher().add(part.template()) for part in parts]
    usual = [milliseconds(matcher.match, [ordinary]) for matcher in matchers]
    yield ["Photographs", *(f"{ms:.1f} ms" for ms in usual)]
    for name, grey in busy_frames(rng):
        image = photographed(rng, np.dstack([grey.astype(np.float32)] * 3))
        times = [milliseconds(matcher.match, [image], passes=2) for matcher in matchers]
        yield [name, *(f"{ratio:.1f}x" for ratio in np.divide(times, usual))]
    others, own = ["Full of other parts"], ["Full of the part"]
    for part, matcher, ms in zip(parts, matchers, usual, strict=True):
        alike = [Part.random(rng, part.size)._replace(colour=part.colour) for _ in range(SHAPES)]
        others.append(f"{milliseconds(matcher.match, [crowd(rng, alike)], passes=2) / ms:.1f}x")
        image = crowd(rng, [part])
        count = len(matcher.match(image))
        own.append(f"{count} at {milliseconds(matcher.match, [image], passes=1) / count:.2f} ms")
    yield from (others, own)


def main():
    one_thread()
    rng = np.random.default_rng(1000)
    image = photographed(rng, photographs(rng, WIDTH, HEIGHT))
    header = ["Side, px", "`matchTemplate`, ms", "Upright, ms", "Gain", "Full turn, ms", "Gain"]
    table("matcher-small", header, [small_row(rng, image, side) for side in (20, 32, 64)])
    parts = [Part.random(rng, size) for size in (32, 64, 128, 256)]
    header = ["Frame", *(f"Part of {part.size} px" for part in parts)]
    table("matcher-busy", header, list(busy_rows(rng, image, parts)))


if __name__ == "__main__":
    main()
