"""How far each pixel of a part is from what a good one would show."""

from typing import NamedTuple

import numpy as np

from dotboost.arrays import Array, Flags, Floats
from dotboost.matcher import regions
from dotboost.matcher.compare import filters, robust
from dotboost.matcher.compare.background import Background
from dotboost.matcher.compare.registration import Registered

# Tones are in shares of the contrast here, and lengths in pixels.

# A stretch of edge, under a window with this sigma, may lie so far in or out as a whole. A residual
# of this size on it is a chip, and not part of that offset.
_STRETCH, _MOST_OFFSET, _OFFSET_OUTLIER = 6, 0.75, 0.4
# The offset fades out where the RMS gradient is under this.
_LEAST_GRADIENT = 0.01
# A pixel with this gradient is on an edge. A point of an edge is located under this sigma, across
# which a difference in sharpness cancels.
_EDGE_GRADIENT, _POINT = 0.1, 1.5
# Any one point of an edge may be out of place by this many times the scatter of all the part's
# edges, within these limits.
_EDGE_SIGMAS, _LEAST_SHIFT, _MOST_SHIFT = 6, 0.3, 3
# A pixel may be off by this many standard deviations of the noise, within these limits, and by at
# least so many grey levels.
_NOISE_SIGMAS, _LEAST_TOLERANCE, _MOST_TOLERANCE, _LEAST_LEVELS = 5.5, 0.06, 0.3, 4
# Near an edge it may also be off by a share of the edge's height, within these limits. Compression
# and sharpening leave ripples on every edge, so the share is this many times what the part's edges
# show at this quantile.
_LEAST_RIPPLE, _MOST_RIPPLE, _OVER_RIPPLE, _RIPPLE_QUANTILE = 0.08, 0.25, 2.5, 0.9
# Ripples are measured beside edges of at least this height.
_HIGH_EDGE = 0.2
# Noise is what a blur of this sigma removes, where the gradient is under this.
_NOISE_SCALE, _FLAT = 3, 0.03
# In the background less than this is dust or shadow. A fault there must also be this many times
# stronger than all but this share of the margin.
_LEAST_BURR, _OVER_CLUTTER, _CLUTTER_SHARE = 0.3, 2.5, 0.03
# A hole is missing, whatever the clutter, if this share of it is within this of the colour that the
# part has around it, under a window with this sigma.
_FILLED_SHARE, _SAME_COLOUR, _AROUND_HOLE = 0.8, 0.15, 8
# Where the part is under this share of that window, there is no colour to compare with.
_LEAST_COVER = 0.05


class Deviation(NamedTuple):
    """A part's departure from its sample, in shares of the contrast.

    Attributes:
        excess: How much too bright, then how much too dark, as (2, channels, h, w). It is 0 for
            what a shifted edge or the background explains, and where the part is not inspected.
        tolerance: The excess that noise and light explain, as (h, w).
        shift: How far a point of an edge may be out of place, in pixels.
        whole: Whether all of the part lies in the scene.
    """

    excess: Floats
    tolerance: Floats
    shift: float
    whole: bool


def deviation(pair: Registered, background: Background) -> Deviation:
    """Compare each picture with the range of tones that the other has close by.

    Both ways are needed, since a thin line that is missing lies within its own range.
    """
    contrast = filters.contrast(pair.expected)
    seen = pair.seen / contrast
    part = pair.visible & ~background.mask
    expected, slope = _with_offset_edges(pair.expected / contrast, seen, pair.reliable)
    noise = _noise(seen - expected, part & (slope.max(axis=0) < _FLAT))
    scatter = _edge_scatter(seen - expected, slope, pair.reliable)
    shift = float(np.clip(_EDGE_SIGMAS * scatter, _LEAST_SHIFT, _MOST_SHIFT))
    high, low = filters.local_max(expected, shift), filters.local_min(expected, shift)
    brighter = np.maximum(seen - high, filters.local_min(seen, shift) - expected)
    darker = np.maximum(low - seen, expected - filters.local_max(seen, shift))
    excess = np.stack([brighter, darker])

    # An edge in one channel disturbs them all, since cameras and JPEG files share colour out.
    edge_height = (filters.local_max(high, 1) - filters.local_min(low, 1)).max(axis=0)
    least = np.clip(_NOISE_SIGMAS * noise, _LEAST_TOLERANCE, _MOST_TOLERANCE).item()
    ripple = _ripple(excess.max(axis=(0, 1)), edge_height, part & (pair.reliable > 0.5))
    tolerance = max(least, _LEAST_LEVELS / contrast) + ripple * edge_height

    watched, least_burr = _watched_background(excess.max(axis=(0, 1)), background, pair.visible)
    excess = np.where(part, excess - pair.bleed / contrast, excess * watched)
    least_extra = np.where(_filled(seen, part, background.holes), _LEAST_BURR, least_burr)
    tolerance = np.where(part, tolerance, np.maximum(tolerance, least_extra))
    return Deviation(excess.clip(0), tolerance, shift, bool((pair.visible | background.mask).all()))


def _with_offset_edges(expected: Floats, seen: Floats, reliable: Floats) -> tuple[Floats, Floats]:
    """`expected` with each stretch of edge moved onto the part's, and the size of its gradient.

    Unlike the flow, this can make a stroke wider or narrower.
    """
    slope, residual = np.hypot(*filters.gradients(expected)), seen - expected
    weighted = slope * reliable * robust.inlier_weights(residual, _OFFSET_OUTLIER)
    offset = filters.local_mean(weighted * residual, _STRETCH)
    offset /= filters.local_mean(weighted * slope, _STRETCH) + _LEAST_GRADIENT**2
    return expected + slope * offset.clip(-_MOST_OFFSET, _MOST_OFFSET), slope


def _edge_scatter(residual: Floats, slope: Floats, reliable: Floats) -> float:
    """The standard deviation of the edges' points from their places."""
    edges = robust.some_pixels((slope.max(axis=0) > _EDGE_GRADIENT) & (reliable > 0.5))
    misfit, energy = (filters.blurred(slope * one, _POINT)[:, *edges] for one in (residual, slope))
    return robust.spread(np.abs(misfit).sum(axis=0) / energy.sum(axis=0))


def _ripple(excess: Floats, edge_height: Floats, part: Flags) -> float:
    """The share of an edge's height by which a pixel beside it may be off."""
    edges = robust.some_pixels(part & (edge_height > _HIGH_EDGE))
    shares = excess[edges] / edge_height[edges]
    usual = np.quantile(shares, _RIPPLE_QUANTILE) if shares.size else 0
    return float(np.clip(_OVER_RIPPLE * usual, _LEAST_RIPPLE, _MOST_RIPPLE))


def _noise(residual: Floats, flat: Flags) -> float:
    """The standard deviation of a residual's fine grain, which a wide fault does not raise."""
    grain = residual - filters.blurred(residual, _NOISE_SCALE)
    return robust.spread(grain[:, *robust.some_pixels(flat)])


def _watched_background(
    excess: Floats, background: Background, visible: Flags
) -> tuple[Flags, float]:
    """Where extra material in the background is a fault, and the least excess that shows it.

    Whatever reaches in from beyond the picture is another object.
    """
    margin = excess[robust.some_pixels(background.margin & visible)]
    if not margin.size:
        return np.zeros_like(visible), _LEAST_BURR
    least = max(_LEAST_BURR, _OVER_CLUTTER * float(np.quantile(margin, 1 - _CLUTTER_SHARE)))
    off = (excess > least / 2) & background.mask
    foreign = regions.touching(off, regions.border(off.shape, 1))
    return background.watched & visible & ~foreign, least


def _filled(seen: Floats, part: Flags, holes: Array) -> Flags:
    """The pixels of each hole that shows the part's own colour, and no background."""
    if not holes.any():
        return np.zeros_like(part)
    cover = filters.local_mean(part, _AROUND_HOLE)
    misfit = np.abs(seen * cover - filters.local_mean(seen * part, _AROUND_HOLE)).max(axis=0)
    near = (holes > 0) & (cover > _LEAST_COVER)
    alike, known = (
        np.bincount(holes[one], minlength=holes.max() + 1)
        for one in (near & (misfit < _SAME_COLOUR * cover), near)
    )
    return (alike > _FILLED_SHARE * known)[holes]
