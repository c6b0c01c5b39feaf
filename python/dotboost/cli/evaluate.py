"""`dotboost evaluate`."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from dotboost.cli import options
from dotboost.cli.bars import progress_bars
from dotboost.data.dataset import Dataset
from dotboost.evaluation import running, tables
from dotboost.io.files import check_not_input
from dotboost.loading import load


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("data", type=options.PATH)
@click.option("--json", "as_json", is_flag=True, help="Print every figure, as JSON.")
@click.option(
    "--report",
    type=options.PATH,
    is_flag=False,
    flag_value="report.html",
    help="Also write a page with curves, confusions and mistakes.  [default: report.html]",
)
@options.dataset
@options.threads
def evaluate(
    model: Path, data: Path, read: Callable[[Path], Dataset], as_json: bool, report: Path | None
) -> None:
    """Score MODEL on DATA. If DATA has splits, on the test split, or else the validation one.

    Images that MODEL was trained on are left out. If no others are there, the figures are only its
    fit to the training images, and the estimate from training comes first.
    """
    if report:
        options.check_page_output(report)
    loaded: Any = load(model)
    labelled = read(data).for_evaluation()
    if report:
        check_not_input([report], [model, *(labelled.origin.inputs if labelled.origin else ())])
    if labelled.split_name:
        click.echo(f"Using the {labelled.split_name} split.", err=True)
    with progress_bars() as progress:
        result = running.evaluate(loaded, labelled, progress)
    if as_json:
        for line in tables.headline(result, loaded):
            click.echo(line, err=True)
        estimate = getattr(loaded, "estimate", None)
        figures = {"estimate": estimate and asdict(estimate), **result.figures()}
        click.echo(json.dumps(figures, indent=2))
    else:
        click.echo(tables.as_text(result, loaded))
    if report:
        from dotboost.evaluation.report import write_report

        write_report(report, result, loaded, f"{model.name} on {data}")
        click.echo(f"Wrote {report}.", err=True)
