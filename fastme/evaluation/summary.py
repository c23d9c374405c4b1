"""Every measure at once, as plain Python values ready for JSON."""

from typing import Any

import numpy as np

from fastme.arrays import offsets_of
from fastme.evaluation.counts import precision_recall_f1, ratio
from fastme.evaluation.probability import expected_calibration_error, mean_surprise
from fastme.evaluation.ranking import average_precision, break_even_point
from fastme.evaluation.scores import Scores


def summarize(scores: Scores) -> dict[str, Any]:
    """An abstention lowers accuracy and recall, but not precision. With sets of labels, accuracy
    is the share of rows whose whole set is right."""
    truth, classes, n_rows = scores.examples.truth, scores.classes, len(scores.examples)
    support = np.bincount(truth.labels, minlength=len(classes))
    hits = np.bincount(truth.labels[scores.found], minlength=len(classes))
    chosen, names = scores.predicted, ("precision", "recall", "f1")
    per_class = dict(zip(names, precision_recall_f1(hits, chosen, support), strict=True))
    totals = precision_recall_f1(hits.sum(), chosen.sum(), support.sum())
    micro = {name: float(value) for name, value in zip(names, totals, strict=True)}

    rivals = scores.rivals()
    micro["break_even"], micro["average_precision"] = _ranking(
        scores.true_score, rivals.scores, n_rows * len(classes), scores.floor
    )
    true = _by_class(truth.labels, scores.true_score, len(classes))
    false = _by_class(rivals.labels, rivals.scores, len(classes))
    ranking = [_ranking(*own, n_rows, scores.floor) for own in zip(true, false, strict=True)]
    per_class["break_even"], per_class["average_precision"] = np.array(ranking).T

    wrong = scores.misled.copy()
    wrong[truth.rows[~scores.found]] = True
    # A class that is neither true nor predicted anywhere says nothing about the model.
    present = chosen + support > 0
    summary: dict[str, Any] = {
        "rows": n_rows,
        "accuracy": float((~wrong).mean()),
        "coverage": float(scores.answered.mean()),
        **{f"micro_{name}": value for name, value in micro.items()},
        **{
            f"macro_{name}": float(ratio(values[present].sum(), present.sum()))
            for name, values in per_class.items()
        },
    }
    if scores.examples.multilabel:
        summary["log_loss"] = scores.loss / n_rows
        summary["precision_at"] = {str(k): v / n_rows for k, v in scores.precision_at.items()}
    else:
        summary["accuracy_when_answered"] = micro["precision"]
        summary["log_loss"] = mean_surprise(scores.true_score)
        right = scores.best == truth.labels
        summary["calibration_error"] = expected_calibration_error(scores.confidence, right)
    summary["classes"] = [
        {"label": label, "support": int(support[i]), "predicted": int(chosen[i])}
        | {"correct": int(hits[i])}
        | {name: float(values[i]) for name, values in per_class.items()}
        for i, label in enumerate(classes)
    ]
    summary["confusions"] = _confusions(scores)
    return summary


def _by_class(labels: np.ndarray, values: np.ndarray, n_classes: int) -> list[np.ndarray]:
    bounds = offsets_of(np.bincount(labels, minlength=n_classes))
    return np.split(values[np.argsort(labels)], bounds[1:-1])


def _ranking(true: np.ndarray, false: np.ndarray, total: int, floor: float) -> tuple[float, float]:
    """Break-even point and average precision of `total` pairs; those not above `floor` tie last."""
    if not len(true):
        return 0.0, 0.0
    above = true[true > floor]
    scores = np.concatenate([above, false])
    relevant = np.arange(len(scores)) < len(above)
    below, rest = len(true) - len(above), total - len(scores)
    precisions = average_precision(relevant, scores) * len(above) + below * len(true) / total
    if len(scores) >= len(true):  # the true pairs under the floor count, but none is accepted
        padded = np.pad(relevant, (0, below), constant_values=True)
        break_even = break_even_point(padded, np.pad(scores, (0, below), constant_values=-1))
    else:
        break_even = (len(above) + below * (len(true) - len(scores)) / rest) / len(true)
    return break_even, precisions / len(true)


def _confusions(scores: Scores) -> list[dict[str, Any]]:
    """How often a true label was missed and a false one given, commonest first."""
    truth, classes = scores.examples.truth, scores.classes
    swapped = ~scores.found & scores.misled[truth.rows]
    cells = truth.labels[swapped] * np.int64(len(classes)) + scores.rival[truth.rows[swapped]]
    cells, counts = np.unique(cells, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return [
        {"true": classes[cell // len(classes)], "predicted": classes[cell % len(classes)]}
        | {"rows": count}
        for cell, count in zip(cells[order].tolist(), counts[order].tolist(), strict=True)
    ]
