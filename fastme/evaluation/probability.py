"""Measures of predicted probabilities."""

import numpy as np
from numpy.typing import ArrayLike


def mean_surprise(probabilities: np.ndarray) -> float:
    # The floor keeps one impossible row from making the mean infinite.
    return float(-np.log(np.maximum(probabilities.astype(np.float64), 1e-15)).mean())


def log_loss(truth: ArrayLike, probabilities: ArrayLike) -> float:
    """Mean of -ln P(true class), for class indices (rows,) and probabilities (rows, classes)."""
    truth = np.asarray(truth)
    return mean_surprise(np.asarray(probabilities)[np.arange(len(truth)), truth])


def binary_log_loss(relevant: ArrayLike, probabilities: ArrayLike) -> float:
    """Mean log loss of independent yes/no decisions; both arrays have the same shape."""
    probabilities = np.asarray(probabilities)
    return mean_surprise(np.where(relevant, probabilities, 1 - probabilities))


def expected_calibration_error(confidence: ArrayLike, correct: ArrayLike, bins: int = 15) -> float:
    """Sum over equal-width bins (low, high] of share of rows * |accuracy - mean confidence|."""
    confidence, correct = np.asarray(confidence, np.float64), np.asarray(correct, np.float64)
    if confidence.ndim != 1 or confidence.shape != correct.shape or not confidence.size:
        raise ValueError("confidence and correct must hold one value a row, for at least one row")
    if bins < 1:
        raise ValueError(f"bins must be at least 1, not {bins}")
    index = np.clip(np.ceil(confidence * bins).astype(np.intp) - 1, 0, bins - 1)
    return float(np.abs(np.bincount(index, correct - confidence)).sum() / confidence.size)
