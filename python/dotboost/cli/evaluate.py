"""`dotboost evaluate`."""

import json
from pathlib import Path

import click

from dotboost.cli import options
from dotboost.cli.bars import progress_bars
from dotboost.data.dataset import Dataset
from dotboost.evaluation import running
from dotboost.loading import load

_SHARES = {"AP50": "ap50", "AP75": "ap75", "AP": "ap", "precision": "precision", "recall": "recall"}


@click.command()
@click.argument("model", type=options.PATH)
@options.dataset
@click.option("--json", "as_json", is_flag=True, help="Print every figure, as JSON.")
@options.threads
def evaluate(
    model: Path,
    data: Path,
    images: Path | None,
    classes: tuple[str, ...],
    split: str | None,
    as_json: bool,
) -> None:
    """Score MODEL on the labelled images in DATA, which it should not have been trained on."""
    detector, labelled = load(model), Dataset.load(data, images, classes or None, split)
    with progress_bars() as progress:
        figures = running.evaluate(detector, labelled, progress).figures()
    if as_json:
        click.echo(json.dumps(figures, indent=2))
        return
    rows = list(figures["per_class"].items())
    rows += [("all", figures)] if len(rows) > 1 else []
    width = max(len("class"), *(len(name) for name, _ in rows))
    click.echo("class".ljust(width) + "".join(f"{title:>11}" for title in ["objects", *_SHARES]))
    for name, row in rows:
        shares = "".join(f"{row[key]:>11.1%}" for key in _SHARES.values())
        click.echo(f"{name:<{width}}{row['objects']:>11}{shares}")
    click.echo(
        f"\nAt the model's threshold of {figures['threshold']:.2f}, F1 is {figures['f1']:.1%} and "
        f"the count per image is off by {figures['count_error']:.2f} on average.\n"
        f"The best F1 on these {figures['images']} images is {figures['best_f1']:.1%}, "
        f"at {figures['best_threshold']:.2f}. "
        f"The log-average miss rate is {figures['log_average_miss_rate']:.1%}."
    )
