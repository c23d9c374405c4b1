"""Every measure at once, as plain Python values ready for JSON."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .counts import confusion_matrix, precision_recall_f1, ratio
from .probability import binary_log_loss, expected_calibration_error, log_loss
from .ranking import average_precision, break_even_point, precision_at_k


def summarize_single_label(
    classes: Sequence[Any], truth: np.ndarray, predicted: np.ndarray, probabilities: np.ndarray
) -> dict[str, Any]:
    """Summarise class indices (rows,) and probabilities (rows, classes).

    A prediction of -1 is an abstention: it lowers accuracy and recall, but not precision.
    """
    indices = np.arange(len(classes))
    summary = _summarize(
        classes, truth[:, None] == indices, predicted[:, None] == indices, probabilities
    )
    answered = predicted >= 0
    return summary | {
        "coverage": float(answered.mean()),
        "accuracy_when_answered": float(ratio((predicted == truth).sum(), answered.sum())),
        "log_loss": log_loss(truth, probabilities),
        "calibration_error": expected_calibration_error(
            probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
        ),
        "confusion_matrix": confusion_matrix(truth, predicted, len(classes)).tolist(),
    }


def summarize_multilabel(
    classes: Sequence[Any], truth: np.ndarray, predicted: np.ndarray, probabilities: np.ndarray
) -> dict[str, Any]:
    """Summarise bool indicators and probabilities, all (rows, classes).

    Accuracy is the share of rows whose whole label set is right.
    """
    return _summarize(classes, truth, predicted, probabilities) | {
        "log_loss": binary_log_loss(truth, probabilities),
        "precision_at": {
            str(k): precision_at_k(truth, probabilities, k) for k in (1, 3, 5) if k <= len(classes)
        },
    }


def _summarize(
    classes: Sequence[Any], truth: np.ndarray, predicted: np.ndarray, probabilities: np.ndarray
) -> dict[str, Any]:
    if not len(truth):
        raise ValueError("there are no rows to evaluate")
    hits, chosen, support = (truth & predicted).sum(0), predicted.sum(0), truth.sum(0)
    names = ("precision", "recall", "f1")
    per_class = dict(zip(names, precision_recall_f1(hits, chosen, support), strict=True))
    totals = precision_recall_f1(hits.sum(), chosen.sum(), support.sum())
    micro = {name: float(value) for name, value in zip(names, totals, strict=True)}
    for name, measure in ("break_even", break_even_point), ("average_precision", average_precision):
        per_class[name] = np.array(list(map(measure, truth.T, probabilities.T)))
        micro[name] = measure(truth, probabilities)
    # A class that is neither true nor predicted anywhere says nothing about the model.
    present = chosen + support > 0
    return {
        "rows": len(truth),
        "accuracy": float((truth == predicted).all(axis=1).mean()),
        **{f"micro_{name}": value for name, value in micro.items()},
        **{
            f"macro_{name}": float(ratio(values[present].sum(), present.sum()))
            for name, values in per_class.items()
        },
        "classes": [
            {"label": label, "support": int(support[i]), "predicted": int(chosen[i])}
            | {name: float(values[i]) for name, values in per_class.items()}
            for i, label in enumerate(classes)
        ],
    }
