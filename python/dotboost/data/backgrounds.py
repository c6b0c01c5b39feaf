"""Generated pictures of nothing in particular, which teach a detector to stay silent elsewhere.

They have the statistics of photographs, of textures and of print, and hold no real object.
"""

from functools import partial
from string import ascii_letters, digits

import cv2
import numpy as np

from dotboost.arrays import Array, Bytes
from dotboost.data.clutter import clutter

# Round letters count twice, since they look most like things.
_CHARACTERS = list(ascii_letters + digits + ".,()-@&%#" + "aeogOQD80")
# A letter's height, as a range of multiples of the smallest object; its least, and at scale 1.
_LETTER_SIZES, _LEAST_LETTER, _FONT_HEIGHT = (0.2, 2.0), 7, 22
_FONTS = (
    cv2.FONT_HERSHEY_SIMPLEX,
    cv2.FONT_HERSHEY_DUPLEX,
    cv2.FONT_HERSHEY_COMPLEX,
    cv2.FONT_HERSHEY_TRIPLEX,
)
# The colours that most of one picture is made of.
_PALETTE = 5


def background(index: int, rng: np.random.Generator, side: int, smallest: float) -> Bytes:
    """A square BGR picture, for objects from `smallest` pixels up. Indices cycle the kinds."""
    text = partial(_print, smallest=smallest)
    kinds = (_dead_leaves, text, _texture, _dead_leaves, _shapes, _dead_leaves, text)
    picture = kinds[index % len(kinds)](rng, side).astype(np.float32)
    lit = picture * np.exp(0.15 * _smooth_noise(rng, side, 2.0))[..., None]
    blurred = cv2.GaussianBlur(lit, (0, 0), rng.uniform(0.3, 1.3))
    return np.clip(blurred, 0, 255).astype(np.uint8)


def _shapes(rng: np.random.Generator, side: int) -> Array:
    return clutter(rng, side, side)


def _colours(rng: np.random.Generator, count: int) -> Array:
    """Colours near those of a small palette, from nearly grey to strong, at every brightness."""
    palette = np.exp(rng.normal(0, rng.uniform(0.1, 0.6), (_PALETTE, 3)))
    tints = palette[rng.integers(_PALETTE, size=count)] * np.exp(rng.normal(0, 0.06, (count, 3)))
    return 255 * tints / tints.max(axis=1, keepdims=True) * rng.uniform(0.05, 1, (count, 1))


def _fractal_noise(rng: np.random.Generator, side: int, slope: float) -> Array:
    """Noise of deviation 1 whose amplitude grows with its wavelength to the power `slope`."""
    noise: Array = np.zeros((2, 2), np.float32)
    for size in (side >> halvings for halvings in reversed(range(side.bit_length() - 1))):
        noise = cv2.resize(noise, (size, size), interpolation=cv2.INTER_CUBIC) * 2 ** (slope - 1)
        noise += rng.standard_normal((size, size), np.float32)
    return (noise - noise.mean()) / noise.std()


def _smooth_noise(rng: np.random.Generator, side: int, slope: float) -> Array:
    """The same without its finest octave, which is faint at a steep slope and takes longest."""
    return cv2.resize(_fractal_noise(rng, side // 2, slope), (side, side))


def _dead_leaves(rng: np.random.Generator, side: int) -> Array:
    """Overlapping discs with radii from a power law: a standard model of natural images."""
    count, least = int(side * side / rng.uniform(150, 900)), rng.uniform(2, 9)
    radii = np.minimum(least / rng.uniform(0, 1, count) ** 0.6, side / 3)
    radii = radii[np.argsort(-radii * rng.lognormal(0, 0.5, count))]
    axes = np.rint(radii[:, None] * np.exp(rng.normal(0, rng.uniform(0.05, 0.6), (count, 2))))
    centres, angles = rng.integers(0, side, (count, 2)), rng.normal(90, rng.uniform(5, 90), count)
    colours = _colours(rng, count + 1)
    canvas = np.full((side, side, 3), colours[-1], np.uint8)
    each = zip(centres.tolist(), axes.astype(int).tolist(), angles, colours.tolist(), strict=False)
    for centre, half_axes, angle, colour in each:
        cv2.ellipse(canvas, centre, half_axes, angle, 0, 360, colour, -1)
    # Real outlines are irregular, and real surfaces shaded and grainy.
    grid = np.indices((side, side), np.float32)[::-1]
    x, y = (axis + rng.uniform(0, 6) * _smooth_noise(rng, side, 1.6) for axis in grid)
    bent = cv2.remap(canvas, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return bent * np.exp(rng.uniform(0.05, 0.35) * _fractal_noise(rng, side, 1.2))[..., None]


def _texture(rng: np.random.Generator, side: int) -> Array:
    """Fractal noise through a random colour map: clouds, foliage, rock, fur."""
    noise = _fractal_noise(rng, side, rng.uniform(1.1, 2.0))
    stops = _colours(rng, int(rng.integers(3, 12)))[None].astype(np.float32)
    colour_map = cv2.resize(stops, (256, 1)).astype(np.uint8)
    levels = np.clip(128 + 50 * noise, 0, 255).astype(np.uint8)
    return cv2.applyColorMap(levels, colour_map.reshape(256, 1, 3))


def _print(rng: np.random.Generator, side: int, smallest: float) -> Array:
    """Lines of text of several sizes, mostly dark on light."""
    paper, ink = rng.uniform(200, 255, 3), rng.uniform(0, 80) + rng.uniform(0, 20, 3)
    if rng.random() < 0.2:
        paper, ink = ink, paper
    canvas, top = np.full((side, side, 3), paper, np.uint8), 0
    while top < side:
        height = max(_LEAST_LETTER, smallest * np.exp(rng.uniform(*np.log(_LETTER_SIZES))))
        scale, font = height / _FONT_HEIGHT, _FONTS[rng.integers(len(_FONTS))]
        thickness = max(1, round(scale * rng.uniform(1, 2.5)))
        for _ in range(rng.integers(1, 4)):
            top += round(scale * rng.uniform(26, 36))
            letters = rng.choice(_CHARACTERS, int(side / scale / 10) + 1)
            text = "".join(np.where(rng.random(len(letters)) < 0.16, " ", letters))
            cv2.putText(canvas, text, (0, top), font, scale, ink.tolist(), thickness, cv2.LINE_AA)
    return canvas
