"""Where the matcher is slowest: small templates, and frames that are full of edges. One thread."""

import cv2
import numpy as np
from dotboost import Matcher
from publishing import table
from rendered import Part, photographed, photographs
from sets import milliseconds, one_thread

WIDTH, HEIGHT = 2592, 1944
CROPS = 7
# The least standard deviation of a crop's grey levels.
MIN_CONTRAST = 30


def crops(rng, image, side):
    """Random squares that have some contrast."""
    while True:
        x, y = rng.integers(0, (WIDTH - side, HEIGHT - side))
        if image[y : y + side, x : x + side].std(axis=(0, 1)).mean() >= MIN_CONTRAST:
            yield image[y : y + side, x : x + side].copy()


def small_row(rng, image, side):
    templates = [crop for crop, _ in zip(crops(rng, image, side), range(CROPS), strict=False)]
    theirs = milliseconds(
        lambda one: cv2.matchTemplate(image, one, cv2.TM_CCOEFF_NORMED), templates[:1]
    )
    row = [side, f"{theirs:.0f}"]
    for angles in ((0, 0), (-180, 180)):
        matchers = [Matcher().add(one, angles=angles) for one in templates]
        times = [milliseconds(matcher.match, [image], passes=2) for matcher in matchers]
        row += [f"{np.median(times):.1f} / {max(times):.1f}", f"{theirs / max(times):.1f}x"]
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


def crowd(part):
    tile = part.template()
    tiles = np.tile(tile, (HEIGHT // len(tile), WIDTH // len(tile), 1))
    rest = ((0, HEIGHT - len(tiles)), (0, WIDTH - tiles.shape[1]), (0, 0))
    return np.pad(tiles, rest, "edge").astype(np.float32)


def busy_rows(rng, ordinary, parts):
    matchers = [Matcher().add(part.template()) for part in parts]
    usual = [milliseconds(matcher.match, [ordinary]) for matcher in matchers]
    yield ["Photographs", *(f"{ms:.1f} ms" for ms in usual)]
    for name, grey in busy_frames(rng):
        image = photographed(rng, np.dstack([grey.astype(np.float32)] * 3))
        times = [milliseconds(matcher.match, [image], passes=2) for matcher in matchers]
        yield [name, *(f"{ratio:.1f}x" for ratio in np.divide(times, usual))]
    row = ["Full of the part"]
    for part, matcher in zip(parts, matchers, strict=True):
        image = photographed(rng, crowd(part))
        count = len(matcher.match(image))
        row.append(f"{count} at {milliseconds(matcher.match, [image], passes=1) / count:.2f} ms")
    yield row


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
