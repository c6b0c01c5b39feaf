"""A good sample as it would look in a scene's light, and on the scene's background."""

import numpy as np

from dotboost.arrays import Flags, Floats
from dotboost.matcher import regions
from dotboost.matcher.compare import filters, robust
from dotboost.matcher.compare.background import Background

# Light may leave this share of the contrast, after allowing for the exposure. With no such limit,
# missing print would pass for flat light.
_LEAST_GAIN = 0.25
# The gain may change by this share of itself across the picture, and across the range of tones.
_MOST_GAIN_CHANGE = 0.5
# In squared grey levels: a part whose tones vary less than this says nothing of the gain.
_GAIN_RIDGE = 1
# A pixel that is off by this share of the contrast is taken for a fault, and not for light.
_OUTLIER_SHARE = 0.1
# Shading is averaged over a window with a sigma of this share of the size, or so many pixels.
_WINDOW_SHARE, _LEAST_WINDOW = 1 / 12, 10
# Shading is proportional to the brightness plus this many grey levels, so that black has some too.
_STRAY_LIGHT = 30
# Shading fades out where less than this share of the window bears on it.
_LEAST_SUPPORT = 0.005
_SHADING_ROUNDS = 2
# The background tints this many pixels of the part's rim.
_RIM = 3


def relit(sample: Floats, seen: Floats, background: Background, visible: Flags) -> Floats:
    """The sample under the tone curve, the shading and the background that best give `seen`."""
    part, margin, share = visible & ~background.mask, visible & background.margin, background.share
    inner = regions.shrunk(part, _RIM)
    fitted = inner if 4 * inner.sum() > part.sum() else part
    expected = np.stack([_tone_mapped(a, b, fitted) for a, b in zip(sample, seen, strict=True)])
    if margin.any():
        expected += share * robust.fitted_plane(seen - expected, margin)

    window = max(_LEAST_WINDOW, _WINDOW_SHARE * np.sqrt(part.size))
    outlier = _OUTLIER_SHARE * filters.contrast(seen)
    layers = [(part, 1 - share), (margin, share)] if margin.any() else [(part, 1 - share)]
    for _ in range(_SHADING_ROUNDS):
        residual, brightness = seen - expected, np.abs(expected) + _STRAY_LIGHT
        inliers = robust.inlier_weights(np.abs(residual).max(axis=0), outlier)
        for where, cover in layers:
            weights = inliers * where * cover
            shading = filters.local_mean(weights * residual / brightness, window)
            shading /= filters.local_mean(weights, window) + _LEAST_SUPPORT
            expected += cover * brightness * shading
    return expected.clip(0, 255)


def _tone_mapped(sample: Floats, seen: Floats, fitted: Flags) -> Floats:
    """One channel times a gain, plus an offset.

    Both slope across it. The gain also changes with the tone, and bulges, as under a spotlight.
    """
    at = robust.some_pixels(fitted)
    level, values = float(sample[at].mean()), seen[at]
    exposure = min(1, (float(values.mean()) + 1) / (level + 1))
    offsets, tone = robust.plane_terms(fitted.shape), sample - level
    _, x, y = offsets
    bulges = (sample * one for one in (x * x, x * y, y * y))
    terms = np.stack([*offsets, tone, tone * x, tone * y, tone * tone / 255, *bulges])
    known, gain = terms[:, *at], len(offsets)
    ridge = np.where(np.arange(len(terms)) < gain, robust.NO_RIDGE, _GAIN_RIDGE)
    outlier = _OUTLIER_SHARE * float(np.ptp(values)) + 1
    fit = np.zeros(len(terms), np.float32)
    fit[gain] = exposure

    def refit(count: int) -> None:
        fit[:count] += robust.regression(
            known[:count], values - fit @ known, ridge[:count], outlier
        )

    # After each limit is applied, the terms before it are fitted again.
    refit(len(terms))
    limit = _MOST_GAIN_CHANGE * abs(fit[gain])
    fit[gain + 1 :] = fit[gain + 1 :].clip(-limit, limit)
    refit(gain + 1)
    if abs(fit[gain]) < _LEAST_GAIN * exposure:
        fit[gain] = _LEAST_GAIN * exposure
        refit(gain)
    return np.tensordot(fit, terms, 1)
