"""Tables and plots: printed, and with `--write` also put in their places in the docs."""

import re
import sys
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parents[1] / "docs"
WRITE = "--write" in sys.argv


def percent(*shares):
    return " / ".join(f"{100 * share:.1f}" for share in shares)


def table(name, header, rows):
    """In the docs, a table stands between `<!-- name -->` and `<!-- end -->`."""
    lines = [header, ["---"] + ["---:"] * (len(header) - 1), *rows]
    text = "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
    print(text, flush=True)
    if WRITE:
        place = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
        (page,) = (page for page in DOCS.glob("*.md") if place.search(page.read_text("utf-8")))
        page.write_text(place.sub(lambda _: text, page.read_text("utf-8"), count=1), "utf-8")


def panels(count):
    """A figure with a row of axes."""
    figure, axes = plt.subplots(
        1, count, figsize=(2 + 3.6 * count, 3.8), layout="constrained", squeeze=False
    )
    for one in axes[0]:
        one.grid(alpha=0.3)
    return figure, axes[0]


def plot(name, figure):
    path = (DOCS / "images" if WRITE else Path(__file__).parent / "cache") / f"{name}.png"
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=90)
    print(f"Drew {path}")
