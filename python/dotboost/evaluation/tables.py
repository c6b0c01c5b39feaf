"""A result's figures in rows and sentences, for the terminal and for the report."""

import numpy as np

from dotboost.detector.estimate import Estimate
from dotboost.detector.model import Detector
from dotboost.errors import listed
from dotboost.evaluation.running import Model
from dotboost.matcher.model import Matcher
from dotboost.metrics.coverage import Coverage
from dotboost.metrics.summary import Evaluation

_SHARES = {"AP50": "ap50", "AP75": "ap75", "AP": "ap", "precision": "precision", "recall": "recall"}
# A confusion matrix wider than this many characters is not printed.
_TERMINAL_WIDTH = 100
_MOST_CONFUSIONS = 5


def headline(result: Evaluation | Coverage, model: Model) -> list[str]:
    """What a reader must know before the figures, in sentences. It may be nothing."""
    if not result.training_fit:
        left_out = f"Left out {_images(result.seen)} that the model was trained on."
        return [left_out] if result.seen else []
    caution = (
        f"The model was trained on {_images(result.seen)} here, and no other has an object. "
        "The figures below are its fit to the training images: on new ones it may do far worse."
    )
    if not isinstance(model, Detector) or model.estimate is None:
        return [
            "The model has no held-out estimate: to score it, label some other images.",
            caution,
        ]
    estimate = model.estimate
    expected = (
        f"Held-out estimate, from {_images(estimate.images)}: {estimated_ap50(estimate)}, "
        f"AP75 {estimate.ap75:.1%}, precision {estimate.precision:.1%}, "
        f"recall {estimate.recall:.1%}."
    )
    return [expected, caution]


def estimated_ap50(estimate: Estimate) -> str:
    """Such as "AP50 81.0% (likely 70% to 89%)"."""
    span = estimate.ap50_range
    return f"AP50 {estimate.ap50:.1%}" + (
        f" (likely {span[0]:.0%} to {span[1]:.0%})" if span else ""
    )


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


def remarks(result: Evaluation | Coverage, model: Model) -> list[str]:
    """The sentences that follow the table."""
    if isinstance(result, Coverage):
        objects = result.overlaps.shape[1]
        lines = [f"Recall is at an IoU of 0.5, over {objects} objects in {_images(result.images)}."]
    else:
        lines = _detection_remarks(result)
    if result.unreadable:
        count, names = _images(len(result.unreadable)), listed(result.unreadable)
        lines.append(f"Skipped {count} that could not be read: {names}.")
    if not isinstance(model, Matcher) and not model.training_images:
        lines.append(
            "The model's file does not record its training images. If they are among these, "
            "the figures are too high."
        )
    return lines


def aligned(table: list[list[str]]) -> str:
    """The table as text, with the first column to the left and the others to the right."""
    first, *others = (max(map(len, column)) for column in zip(*table, strict=True))
    return "\n".join(
        row[0].ljust(first) + "".join(map(str.rjust, row[1:], (w + 3 for w in others)))
        for row in table
    )


def as_text(result: Evaluation | Coverage, model: Model) -> str:
    """All that the command prints."""
    parts = [
        "\n".join(headline(result, model)),
        aligned(rows(result)),
        _confusion_text(result) if isinstance(result, Evaluation) else "",
        "\n".join(remarks(result, model)),
    ]
    return "\n\n".join(filter(None, parts))


def _detection_remarks(result: Evaluation) -> list[str]:
    figures = result.figures()
    lines = [
        f"At the model's threshold of {figures['threshold']:.2f}, F1 is {figures['f1']:.1%} and "
        f"the count per image is off by {figures['count_error']:.2f} on average.",
        f"The best F1 on {_images(figures['images'])} is {figures['best_f1']:.1%}, "
        f"at {figures['best_threshold']:.2f}. "
        f"The log-average miss rate is {figures['log_average_miss_rate']:.1%}.",
    ]
    if confusions := _commonest_confusions(result):
        lines.append(f"Most often confused: {', '.join(confusions)}.")
    if result.oriented:
        lines.append("Overlaps are those of turned boxes.")
    if partial := sum(not one.complete or bool(one.unlabelled_classes) for one in result.samples):
        lines.append(
            f"The labels of {_images(partial)} are incomplete. A detection there that may be of an "
            "unlabelled object is not counted, so precision and AP may be too high."
        )
    return lines


def _commonest_confusions(result: Evaluation) -> list[str]:
    counts, names = result.confusion[:-1, :-1], result.class_names
    cells = [(true, found) for true, found in np.argwhere(counts).tolist() if true != found]
    cells.sort(key=lambda cell: -counts[cell])
    return [f"{names[t]} as {names[f]} ({counts[t, f]})" for t, f in cells[:_MOST_CONFUSIONS]]


def _confusion_text(result: Evaluation) -> str:
    """The confusion matrix, if it has several classes and fits a terminal."""
    names = [*result.class_names, "none"]
    if len(result.class_names) == 1:
        return ""
    each = zip(names, result.confusion.tolist(), strict=True)
    text = aligned([["true \\ found", *names], *([name, *map(str, row)] for name, row in each)])
    return text if text.index("\n") <= _TERMINAL_WIDTH else ""


def _images(count: int) -> str:
    return f"{count} image{'s' * (count != 1)}"
