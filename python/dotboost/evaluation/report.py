"""A result as one HTML page that needs no other file and runs no script."""

from collections.abc import Iterable
from functools import partial
from html import escape
from pathlib import Path

import numpy as np

from dotboost.evaluation import charts, tables
from dotboost.evaluation.gallery import SIDE, gallery
from dotboost.evaluation.running import Model
from dotboost.io.files import write_file
from dotboost.metrics.coverage import Coverage
from dotboost.metrics.summary import Evaluation

# The classes of a confusion matrix that still fits the page's width.
_MOST_CLASSES = 36
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = f"""
body {{ font: 15px/1.45 system-ui, sans-serif; color: #222 }}
body {{ max-width: 72rem; margin: 2rem auto; padding: 0 1rem }}
h1, p, td:first-child, figcaption {{ overflow-wrap: anywhere }}
.headline {{ background: #fff4d6; border-left: 4px solid #e0a800; padding: .1rem 1rem }}
.headline p:first-child {{ font-weight: bold }}
.scroll {{ overflow-x: auto }}
table {{ border-collapse: collapse }}
td, th {{ padding: .2rem .9rem; text-align: right; border-bottom: 1px solid #ddd }}
td:first-child, th:first-child {{ text-align: left }}
.matrix td, .matrix th {{ padding: .1rem .3rem; border: 1px solid #ddd; font-size: 13px }}
.matrix td {{ text-align: center; min-width: 1.1rem }}
.matrix th[scope=col] {{ writing-mode: vertical-rl; text-align: right }}
.row {{ display: flex; flex-wrap: wrap; gap: .7rem }}
figure {{ margin: 0; width: {SIDE}px; font-size: 12px }}
svg {{ width: 360px; font-size: 12px }} .key {{ margin-right: 1rem }}
"""


def write_report(path: Path, result: Evaluation | Coverage, model: Model, title: str) -> None:
    """Write the page: what to know first, the figures, the curves, and then the mistakes."""
    header, *body = tables.rows(result)
    headline = _tags("p", tables.headline(result, model))
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"{_tags('title', [title])}<style>{_STYLE}</style>{_tags('h1', [title])}",
        f'<div class="headline">{headline}</div>' if headline else "",
        f"<h2>{'Fit to the training images' if result.training_fit else 'Accuracy'}</h2>",
        _table([_tags("th", header), *(_tags("td", row) for row in body)], "figures"),
        _tags("p", tables.remarks(result, model)),
        "<h2>Curves</h2>",
    ]
    if isinstance(result, Coverage):
        parts.append(charts.coverage_charts(result))
    else:
        parts += [charts.detection_charts(result), _confusion(result), _mistakes(result, model)]
    write_file(path, "\n".join(parts).encode(errors="replace"))


def _tags(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)


def _table(rows: Iterable[str], kind: str) -> str:
    content = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<div class="scroll"><table class="{kind}">{content}</table></div>'


def _confusion(result: Evaluation) -> str:
    """The matrix, each cell shaded by its share of its row: green if right, and else red."""
    counts, none = result.confusion, len(result.class_names)
    names = [*map(escape, result.class_names), "<i>none</i>"]
    errors = (counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal())[:none]
    shown = [*np.sort(np.argsort(-errors, kind="stable")[:_MOST_CLASSES]).tolist(), none]

    def cell(true: int, found: int) -> str:
        if not counts[true, found]:
            return "<td></td>"
        opacity = 0.15 + 0.5 * counts[true, found] / counts[true].sum()
        colour = "40 160 70" if true == found else "225 60 50"
        return f'<td style="background:rgb({colour} / {opacity:.2f})">{counts[true, found]}</td>'

    rows = ["<td></td>" + "".join(f'<th scope="col">{names[found]}</th>' for found in shown)]
    rows += [
        f'<th scope="row">{names[true]}</th>{"".join(cell(true, found) for found in shown)}'
        for true in shown
    ]
    cut = f" These are the {_MOST_CLASSES} of {none} classes with the most mistakes."
    return f"""<h2>Confusion matrix</h2><p>Rows are true classes, and columns what they were found
as at the threshold. The column <i>none</i> holds the misses, and the row <i>none</i> the false
alarms.{cut if none > _MOST_CLASSES else ""}</p>{_table(rows, "matrix")}"""


def _mistakes(result: Evaluation, model: Model) -> str:
    pictures = partial(gallery, oriented=result.oriented, value_range=model.value_range)
    sections = f"""<h2>Worst misses</h2><p>First come the objects that no detection came near.
Labels are green, and the nearest detection is red.</p>
{pictures(result.misses, missed=True)}
<h2>Strongest false alarms</h2><p>Some may be under the threshold of {result.threshold:.2f}.
If one of these is a real object, label it and train again.</p>
{pictures(result.false_alarms, missed=False)}"""
    if result.seen_false_alarms:
        sections += f"""<h2>Strongest false alarms in the training images</h2><p>They are in none of
the figures above. Often they are objects that have no label.</p>
{pictures(result.seen_false_alarms, missed=False)}"""
    return sections
