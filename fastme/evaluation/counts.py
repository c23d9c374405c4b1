"""Measures of hard decisions."""

import numpy as np
from numpy.typing import ArrayLike


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> np.ndarray:
    """Divide counts, with 0 / 0 = 0."""
    return np.asarray(numerator) / np.maximum(denominator, 1)


def percent(value: float) -> str:
    """100% and 0% are never the result of rounding."""
    return f"{min(max(value, 0.001), 0.999):.1%}" if 0 < value < 1 else f"{value:.0%}"


def precision_recall_f1(
    hits: ArrayLike, predicted: ArrayLike, support: ArrayLike
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Score counts of correct, predicted and true labels.

    One count a class gives per-class figures; their sums give the micro averages.
    """
    f1 = 2 * ratio(hits, np.add(predicted, support))
    return ratio(hits, predicted), ratio(hits, support), f1


def confusion_matrix(truth: ArrayLike, predicted: ArrayLike, n_classes: int) -> np.ndarray:
    """Count rows by (true, predicted) class index. A prediction of -1 is counted nowhere."""
    truth, predicted = np.asarray(truth, np.int64), np.asarray(predicted, np.int64)
    cells = (truth * n_classes + predicted)[predicted >= 0]
    return np.bincount(cells, minlength=n_classes**2).reshape(n_classes, n_classes)
