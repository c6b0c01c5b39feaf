"""A part and a good sample brought to the same place, sharpness and light."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dotboost.arrays import Array, Flags, Floats
from dotboost.matcher import regions
from dotboost.matcher.alignment import resampled
from dotboost.matcher.compare import filters, robust
from dotboost.matcher.compare.background import Background
from dotboost.matcher.compare.lighting import relit

# Both pictures are blurred this much against noise, and the sharper one by up to so much more: as
# sigmas in pixels.
_SMOOTHING, _MOST_EXTRA_BLUR = 0.7, 3
# The least sigma, in pixels, with which the background is taken to bleed over the part's edge.
_LEAST_BLEED = 1.1
# A chip's blur reaches this many pixels into the background. Clutter there is taken to be at most
# this many times as strong as it is farther out.
_CHIP_REACH, _NEAR_OVER_FAR = 2, 2.5
# The flow is first found twice on pictures blurred by this share of their size, to catch larger
# shifts, if that is over a pixel. It is then refined twice at full sharpness.
_COARSE_BLUR_SHARE, _STEPS = 0.005, 2
# The flow is averaged over a window with a sigma of this share of the size, or so many pixels. It
# may reach this share of the size: more is a bent part.
_WINDOW_SHARE, _LEAST_WINDOW, _MOST_FLOW_SHARE = 1 / 30, 10, 0.015
# The flow fades out where the RMS gradient is under this share of the contrast per pixel, and in a
# direction that has under this share of the gradients' energy.
_LEAST_GRADIENT, _LEAST_DIRECTION = 0.01, 0.05
# In shares of the contrast: a residual that is too large for a shift; clutter that hides an edge.
_OUTLIER_SHARE, _CLUTTER_SHARE = 0.6, 0.3


class Registered(NamedTuple):
    """A part in its sample's frame. The images are (channels, h, w), in the scene's grey levels.

    Attributes:
        seen: The part.
        expected: What the sample would look like in its place.
        visible: Which pixels lie in the scene.
        bleed: How much brighter, then how much darker, the background may make each pixel.
        reliable: From 0 to 1, how far each pixel is known to be free of clutter.
    """

    seen: Floats
    expected: Floats
    visible: Flags
    bleed: Floats
    reliable: Floats


def register(
    sample: Floats, background: Background, scene: Array, homography: Floats
) -> Registered | None:
    """Refine a pose by a smooth optical flow, and match the blur and the light.

    The result is None if nothing of the part lies in the scene.
    """
    size = float(np.sqrt(background.mask.size))
    coarse = _COARSE_BLUR_SHARE * size
    flow, extra_variance = np.zeros((2, *background.mask.shape), np.float32), 0.0
    for blur in [coarse] * _STEPS * (coarse > 1) + [0] * _STEPS:
        pair = _paired(sample, background, *resampled(scene, homography, flow), extra_variance)
        if pair is None:
            return None
        residual: Floats = pair.seen - pair.expected
        weights = pair.reliable
        if not blur:
            outlier = _OUTLIER_SHARE * filters.contrast(pair.expected)
            weights = weights * robust.inlier_weights(np.abs(residual).max(axis=0), outlier)
            extra_variance += _blur_step(pair.expected, residual, weights)
            extra_variance = float(
                np.clip(extra_variance, -(_MOST_EXTRA_BLUR**2), _MOST_EXTRA_BLUR**2)
            )
        expected, residual = filters.blurred(pair.expected, blur), filters.blurred(residual, blur)
        flow += _flow_step(expected, residual, weights, max(_LEAST_WINDOW, _WINDOW_SHARE * size))
        flow = flow.clip(-_MOST_FLOW_SHARE * size, _MOST_FLOW_SHARE * size)
    return _paired(sample, background, *resampled(scene, homography, flow), extra_variance)


def _paired(
    sample: Floats, background: Background, pixels: Floats, visible: Flags, extra_variance: float
) -> Registered | None:
    """`extra_variance` is that of the part's blur less the sample's. It may be negative."""
    part = visible & ~background.mask
    if not part.any():
        return None
    on_sample, on_part = np.sqrt(np.maximum([extra_variance, -extra_variance], 0)).tolist()
    sigma = float(np.hypot(_SMOOTHING, on_sample))
    seen = filters.blurred(filters.as_planes(pixels), float(np.hypot(_SMOOTHING, on_part)))
    background = replace(background, share=filters.blurred(background.share, on_sample))
    expected = relit(filters.blurred(sample, sigma), seen, background, visible)

    bleed = _bleed(seen - expected, part, max(sigma, _LEAST_BLEED))
    scale = _CLUTTER_SHARE * filters.contrast(expected)
    reliable = robust.inlier_weights(bleed.max(axis=(0, 1)), scale)
    reliable *= part | (visible & (background.share > 0.5))
    return Registered(seen, expected, visible, bleed, reliable)


def _bleed(residual: Floats, part: Flags, sigma: float) -> Floats:
    """How much brighter, then darker, an unforeseen background may make each pixel under a blur."""
    radius = round(3 * sigma) + 1
    surprise = np.abs(residual).max(axis=0)
    # Next to the part a surprise may be a chip, so it counts only if there is one farther out too.
    farther = ~regions.grown(part, _CHIP_REACH)
    credible = _NEAR_OVER_FAR * filters.local_max(surprise * farther, radius)
    credible[~regions.grown(farther, radius)] = np.inf
    outside = np.minimum(np.stack([residual, -residual]).clip(0), credible) * ~part
    reach = filters.blurred(regions.grown(~part, 1), sigma)
    return reach * np.stack([filters.local_max(one, radius) for one in outside])


def _blur_step(expected: Floats, residual: Floats, weights: Floats) -> float:
    """The variance of the further blur that best explains a residual.

    A small blur adds the Laplacian times half its variance.
    """
    curvature = filters.laplacian(expected)
    weighted = weights * curvature
    damping = filters.contrast(expected) ** 2
    return float(2 * (weighted * residual).sum() / ((weighted * curvature).sum() + damping))


def _flow_step(expected: Floats, residual: Floats, weights: Floats, window: float) -> Floats:
    """One damped step of Lucas and Kanade's optical flow, as (2, h, w)."""
    across, down = filters.gradients(expected)
    pairs = [(across, across), (across, down), (down, down), (across, residual), (down, residual)]
    products = np.stack([(a * b).mean(axis=0) for a, b in pairs])
    xx, xy, yy, xr, yr = filters.local_mean(weights * products, window)
    damping = (_LEAST_GRADIENT * filters.contrast(expected)) ** 2 + _LEAST_DIRECTION * (xx + yy)
    xx, yy = xx + damping, yy + damping
    return np.stack([xy * yr - yy * xr, xy * xr - xx * yr]) / (xx * yy - xy * xy)
