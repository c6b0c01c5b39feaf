"""The report's curves, as inline SVG."""

from collections.abc import Sequence
from html import escape

import numpy as np

from dotboost.arrays import Floats
from dotboost.metrics.coverage import Coverage
from dotboost.metrics.summary import Evaluation
from dotboost.viz.drawing import class_colour

# More classes than this cannot be told apart by colour.
_MOST_CURVES = 12
_SHARE_TICKS = ["0", "0.25", "0.5", "0.75", "1"]
# A line is its name, its colour, and its points as shares of the axes.
Line = tuple[str, str, Floats, Floats]


def coverage_charts(result: Coverage) -> str:
    """Recall against the number of windows, and against the overlap."""
    overlaps = np.linspace(0, 1, 51)
    by_overlap = np.array(
        [result.recall(overlap)[result.windows.index(1000)] for overlap in overlaps]
    )
    windows = (np.log10(result.windows) - 1) / 3
    return _chart(
        [("", "#222", windows, result.recall())],
        "windows",
        "recall at IoU 0.5",
        ["10", "100", "1000", "10000"],
    ) + _chart([("", "#222", overlaps, by_overlap)], "IoU", "recall of 1,000 windows", _SHARE_TICKS)


def detection_charts(result: Evaluation) -> str:
    """Precision against recall, miss rate against false positives, and F1 against threshold."""
    parts = list(result.per_class.items())[:_MOST_CURVES] if len(result.per_class) > 1 else []
    curves = [
        (name, "#{2:02x}{1:02x}{0:02x}".format(*(c * 3 // 4 for c in class_colour(i))), part.curve)
        for i, (name, part) in enumerate(parts)
    ]
    curves.append(("all", "#222", result.curve))
    per_image = [
        (n, c, (np.log10(np.maximum(k.false_per_image, 1e-3)) + 3) / 4, k.miss_rate)
        for n, c, k in curves
    ]
    charts = [
        _chart(
            [(n, c, k.recall, k.precision) for n, c, k in curves],
            "recall",
            "precision",
            _SHARE_TICKS,
        ),
        _chart(
            per_image, "false positives per image", "miss rate", ["0.001", "0.01", "0.1", "1", "10"]
        ),
        _chart([(n, c, k.confidence, k.f1) for n, c, k in curves], "threshold", "F1", _SHARE_TICKS),
    ]
    key = "".join(
        f'<span class="key" style="color:{colour}">■ {escape(name)}</span> '
        for name, colour, _ in curves
    )
    return f'<div class="row">{"".join(charts)}</div><p>{key if parts else ""}</p>'


def _chart(lines: Sequence[Line], across: str, up: str, ticks: Sequence[str]) -> str:
    left, top, width, height = 50, 10, 290, 220
    parts = []
    for x, tick in zip(np.linspace(left, left + width, len(ticks)), ticks, strict=True):
        parts.append(
            f'<path d="M{x} {top}v{height}" stroke="#ddd"/>'
            f'<text x="{x}" y="246" text-anchor="middle">{tick}</text>'
        )
    for y, tick in zip(np.linspace(top + height, top, 5), _SHARE_TICKS, strict=True):
        parts.append(
            f'<path d="M{left} {y}h{width}" stroke="#ddd"/>'
            f'<text x="44" y="{y + 4}" text-anchor="end">{tick}</text>'
        )
    for name, colour, xs, ys in lines:
        pixels = np.rint(
            np.column_stack([left + width * xs, top + height * (1 - ys)])[xs <= 1]
        ).astype(int)
        points = " ".join(dict.fromkeys(f"{x},{y}" for x, y in pixels.tolist()))
        parts.append(
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2">'
            f"<title>{escape(name)}</title></polyline>"
        )
    parts.append(f'<text x="195" y="266" text-anchor="middle">{across}</text>')
    parts.append(
        f'<text transform="translate(12 120) rotate(-90)" text-anchor="middle">{up}</text>'
    )
    label = f"{up} against {across}"
    return f'<svg viewBox="0 0 360 275" role="img" aria-label="{label}">{"".join(parts)}</svg>'
