"""A result's figures in rows and sentences, for the terminal and for the report."""

from dotboost.metrics.coverage import Coverage
from dotboost.metrics.summary import Evaluation

_SHARES = {"AP50": "ap50", "AP75": "ap75", "AP": "ap", "precision": "precision", "recall": "recall"}


def rows(result: Evaluation | Coverage) -> list[list[str]]:
    """A header, then a row for each class, or for each number of windows."""
    figures = result.figures()
    if isinstance(result, Coverage):
        each = zip(
            figures["windows"], figures["recall"], figures["overlap_recall_area"], strict=True
        )
        return [
            ["windows", "recall", "overlap-recall area"],
            *([str(n), f"{r:.1%}", f"{a:.3f}"] for n, r, a in each),
        ]
    named = list(figures["per_class"].items())
    named += [("all", figures)] if len(named) > 1 else []
    body = [
        [name, str(own["objects"]), *(f"{own[key]:.1%}" for key in _SHARES.values())]
        for name, own in named
    ]
    return [["class", "objects", *_SHARES], *body]


def remarks(result: Evaluation | Coverage) -> list[str]:
    figures = result.figures()
    if isinstance(result, Coverage):
        return [
            f"Recall is at an IoU of 0.5, "
            f"over {figures['objects']} objects in {figures['images']} images."
        ]
    return [
        f"At the model's threshold of {figures['threshold']:.2f}, F1 is {figures['f1']:.1%} and "
        f"the count per image is off by {figures['count_error']:.2f} on average.",
        f"The best F1 on these {figures['images']} images is {figures['best_f1']:.1%}, "
        f"at {figures['best_threshold']:.2f}. "
        f"The log-average miss rate is {figures['log_average_miss_rate']:.1%}.",
    ]


def aligned(table: list[list[str]]) -> str:
    """The first column to the left, and the others to the right."""
    first, *others = (max(map(len, column)) for column in zip(*table, strict=True))
    return "\n".join(
        row[0].ljust(first) + "".join(map(str.rjust, row[1:], (w + 3 for w in others)))
        for row in table
    )


def as_text(result: Evaluation | Coverage) -> str:
    return "\n".join([aligned(rows(result)), "", *remarks(result)])
