"""A result as one HTML page that needs no other file and runs no script."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape
from pathlib import Path

import cv2
import numpy as np

from dotboost.arrays import Floats
from dotboost.evaluation import tables
from dotboost.geometry import boxes
from dotboost.geometry.warping import cropped
from dotboost.io.files import write_file
from dotboost.io.pixels import with_channels
from dotboost.metrics.coverage import Coverage
from dotboost.metrics.mistakes import Mistake
from dotboost.metrics.summary import Evaluation
from dotboost.threads import parallel_map
from dotboost.viz.drawing import class_colour

_CROP = 168
_MOST_CURVES = 12
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #222 }
body { max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h1, td, figcaption { overflow-wrap: anywhere }
table { border-collapse: collapse }
td, th { padding: .2rem .9rem; text-align: right; border-bottom: 1px solid #ddd }
td:first-child, th:first-child { text-align: left }
.row { display: flex; flex-wrap: wrap; gap: .7rem }
figure { margin: 0; width: 168px; font-size: 12px }
svg { width: 360px; font-size: 12px } .key { margin-right: 1rem }
"""

# A line is its name, its colour, and its points as shares of the axes.
Line = tuple[str, str, Floats, Floats]
_SHARE_TICKS = ["0", "0.25", "0.5", "0.75", "1"]


def write_report(path: Path, result: Evaluation | Coverage, title: str) -> None:
    header, *body = tables.rows(result)
    cells = [_tags("th", header), *(_tags("td", row) for row in body)]
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"{_tags('title', [title])}<style>{_STYLE}</style>{_tags('h1', [title])}",
        _tags("p", tables.remarks(result)),
        f"<table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table><h2>Curves</h2>",
        _coverage_charts(result) if isinstance(result, Coverage) else _detection_parts(result),
    ]
    write_file(path, "\n".join(parts).encode(errors="replace"))


def _tags(tag: str, texts: Sequence[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)


def _coverage_charts(result: Coverage) -> str:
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


def _detection_parts(result: Evaluation) -> str:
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
    return f"""<div class="row">{"".join(charts)}</div><p>{key if parts else ""}</p>
<h2>Worst misses</h2><p>Each labelled object with the confidence that it got.</p>
{_gallery(result.misses, (0, 200, 255))}
<h2>Strongest false alarms</h2><p>Some may be under the threshold. Labelled objects are green.
If one of these is a real object, label it and train again.</p>
{_gallery(result.false_alarms, (40, 40, 255))}"""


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
            f"{_tags('title', [name])}</polyline>"
        )
    parts.append(f'<text x="195" y="266" text-anchor="middle">{across}</text>')
    parts.append(
        f'<text transform="translate(12 120) rotate(-90)" text-anchor="middle">{up}</text>'
    )
    label = f"{up} against {across}"
    return f'<svg viewBox="0 0 360 275" role="img" aria-label="{label}">{"".join(parts)}</svg>'


def _gallery(mistakes: Sequence[Mistake], colour: tuple[int, int, int]) -> str:
    def figure(mistake: Mistake) -> str:
        region = boxes.around(
            boxes.centres(mistake.xyxy), np.full(2, 1.6 * boxes.sides(mistake.xyxy).max())
        )
        picture = with_channels(cropped(mistake.sample.image(), region, (_CROP, _CROP)), 3)
        for box, ink in [
            *((box, (0, 220, 0)) for box in mistake.sample.xyxy),
            (mistake.xyxy, colour),
        ]:
            x0, y0, x1, y1 = (
                ((box - np.tile(region[:2], 2)) * _CROP / boxes.sides(region)[0])
                .astype(int)
                .tolist()
            )
            cv2.rectangle(picture, (x0, y0), (x1, y1), ink, 2 if ink == colour else 1)
        content = b64encode(cv2.imencode(".jpg", picture)[1].tobytes()).decode()
        name, (x, y) = mistake.sample.name, boxes.centres(mistake.xyxy)
        caption = f"<b>{escape(mistake.class_name)} {mistake.confidence:.2f}</b>"
        caption += f" at {x:.0f}, {y:.0f}<br>{escape(Path(name).name)}"
        image = f'<img alt="" src="data:image/jpeg;base64,{content}">'
        return f'<figure title="{escape(name)}">{image}<figcaption>{caption}</figcaption></figure>'

    return f'<div class="row">{"".join(parallel_map(figure, mistakes)) or "None."}</div>'
