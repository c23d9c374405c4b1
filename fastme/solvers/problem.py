"""What every solver minimises: |W|² / 2 + Σ_d costs[d] · −ln p(y_d | x_d)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastme.arrays import aligned_zeros, stride_of
from fastme.execution.progress import Progress
from fastme.solvers.weights import Weights


@dataclass
class Problem:
    """Two classes have one weight a feature (logistic regression); more have one a class."""

    rows: Any  # Rows; for dual ascent also a fastme.execution.matrix.Matrix
    labels: np.ndarray  # int32 (n_rows,), below n_classes
    n_classes: int
    costs: np.ndarray  # float32 (n_rows,): C times the row's weight
    intercept: float  # the value of a constant feature, penalised like any other; 0 for none
    # For dual ascent, where a row may have several labels: each one's row (int32) and share of it.
    label_rows: np.ndarray | None = None
    label_shares: np.ndarray | None = None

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


@dataclass
class Holdout:
    """Rows that a solver leaves out until it has scored some of them."""

    held: np.ndarray  # bool (n_rows,)
    scored: np.ndarray  # int32: of the held rows, those whose scores are wanted
    name: str  # in the checkpoint
    seed: int
    progress: Progress


class Paused(NamedTuple):
    """A fit without the held rows. It goes on from where it stands, so no second fit is needed."""

    scores: np.ndarray  # float32 (len(scored), stride)
    finish: Callable[[float], Weights]  # takes in the held rows; gives the weights times a factor
