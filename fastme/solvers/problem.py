"""What every solver minimises: |W|² / 2 + Σ_d costs[d] · −ln p(y_d | x_d)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastme.arrays import aligned_zeros

VECTOR = 8  # floats


def stride_of(n_classes: int) -> int:
    """Floats a feature: one for two classes, else the classes padded to whole vectors."""
    return 1 if n_classes == 2 else -(-n_classes // VECTOR) * VECTOR


@dataclass
class Problem:
    """Two classes have one weight a feature (logistic regression); more have one a class."""

    rows: Any  # Rows; for dual ascent also a fastme.execution.matrix.Matrix
    labels: np.ndarray  # int32 (n_rows,), below n_classes
    n_classes: int
    costs: np.ndarray  # float32 (n_rows,): C times the row's weight
    intercept: float  # the value of a constant feature, penalised like any other; 0 for none
    soft: np.ndarray | None = None  # for dual ascent, in place of `labels`: (n_rows, n_classes)

    def zero_weights(self) -> np.ndarray:
        """float32 (n_features + 1, stride). The last row belongs to the constant feature."""
        return aligned_zeros((self.rows.n_columns + 1, stride_of(self.n_classes)))

    @property
    def stride(self) -> int:
        return stride_of(self.n_classes)


@dataclass
class Solution:
    weights: np.ndarray  # laid out like Problem.zero_weights
    objectives: list[float]  # after each iteration
    converged: bool
