"""Measures of a classifier's quality. The functions named here work on NumPy arrays."""

from fastme.evaluation.counts import confusion_matrix, precision_recall_f1
from fastme.evaluation.probability import binary_log_loss, expected_calibration_error, log_loss
from fastme.evaluation.ranking import average_precision, break_even_point, precision_at_k

__all__ = [
    "average_precision",
    "binary_log_loss",
    "break_even_point",
    "confusion_matrix",
    "expected_calibration_error",
    "log_loss",
    "precision_at_k",
    "precision_recall_f1",
]
