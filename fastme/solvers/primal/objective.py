"""What GIS, IIS and L-BFGS minimise: precision · |W|² / 2 + Σ_d costs[d] · −ln p(y_d | x_d).

p(c | x) ∝ exp Σ_j W[j, c] · scales[j, c] · x[j]. Every class has its own weights, also when there
are two. A feature is a pair (column j, class c); those outside the mask keep a weight of zero.

For two classes `precision` is that of the difference of a column's two weights, as in logistic
regression and the dual solver: each weight's own is twice as large.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from fastme.arrays import Rows, aligned_zeros, blocks
from fastme.execution.checkpoint import Checkpoint
from fastme.execution.threads import Workers
from fastme.solvers.primal import _primal
from fastme.solvers.primal.sums import LabelledRows, RowSums, wide_stride

TASK_DOUBLES = 1 << 19


class Objective:
    """The current `weights` and what follows from them. It reaches the rows only through `RowSums`.

    Dense arrays are float64 and `stride` wide: the classes, padded with zeros. `scales` is
    (n_columns, n_classes or 1), by default ones. `mask` is bool (n_columns, n_classes), or
    "observed" for the features that are not 0 on some row of their class, or None for all.
    `intercept` is the value of one more, constant column.
    """

    sums: RowSums | None = None  # of all the rows, if they are in memory
    checkpoint, name = Checkpoint(), ""

    def __init__(
        self,
        rows: Rows,
        labels: np.ndarray,
        n_classes: int,
        costs: np.ndarray,
        workers: Workers,
        *,
        intercept: float = 0,
        **terms: Any,
    ) -> None:
        self.sums = RowSums(LabelledRows.of(rows, labels, n_classes, costs, intercept), workers)
        self._start(rows.n_columns + bool(intercept), n_classes, workers, **terms)

    def _start(
        self,
        n_columns: int,
        n_classes: int,
        workers: Workers,
        precision: float = 0,
        scales: np.ndarray | None = None,
        mask: np.ndarray | str | None = None,
    ) -> None:
        self.workers, self.n_classes, self.stride = workers, n_classes, wide_stride(n_classes)
        self.precision = float(precision) * (2 if n_classes == 2 else 1)  # of each weight
        self.scales = np.ones((n_columns, self.stride))
        if scales is not None:
            self.scales[: len(scales), :n_classes] = scales
        self.weights = aligned_zeros((n_columns, self.stride), np.float64)
        self.table = aligned_zeros((n_columns, 1 if n_classes == 2 else self.stride), np.float64)
        self._weight_tasks = blocks(self.weights.size, TASK_DOUBLES)
        self.observed = self.total(RowSums.observed) * self.scales
        self.mask = np.zeros(self.weights.shape, bool)
        if isinstance(mask, str):
            mask = self.observed[:, :n_classes] != 0
        self.mask[:, :n_classes] = True if mask is None else mask
        self.expected_sum = 0.0

    def total(self, task: Callable[..., Any], *args: Any, add: Any = np.add) -> Any:
        """A method of `RowSums` on all rows, at the weights last evaluated. `add` joins parts."""
        return task(self.sums, *args)

    def sum_features(self) -> None:
        """Scaling calls it first, for the sums that need f#."""
        self.total(RowSums.sum_features, self.mask * self.scales)

    def _posteriors(self, tracked: bool, expect: bool) -> tuple[float, float]:
        return self.total(RowSums.posteriors, self.table, tracked)

    def share_sums(self) -> np.ndarray:
        """Each feature's expectation, without its scale."""
        return self.total(RowSums.expected)

    def start_from(self, weights: np.ndarray) -> None:
        """Sets `weights` from a solution's, which for two classes holds their difference."""
        found = weights[: len(self.weights), : self.n_classes]
        self.weights[:, : self.n_classes] = found * (-0.5, 0.5) if self.n_classes == 2 else found

    def dot(
        self, y: np.ndarray, z: np.ndarray, add: tuple[float, np.ndarray] | None = None
    ) -> float:
        """y · z for arrays shaped like the weights, after y += factor · x for `add=(factor, x)`.

        BLAS is avoided because its sums depend on the number of its threads.
        """
        factor, x = add or (0.0, y)
        return sum(
            self.workers.map(partial(_primal.add_and_dot, y, factor, x, z), self._weight_tasks)
        )

    def evaluate(self, tracked: bool = False, expect: bool = True) -> float:
        """The objective at `weights`. If `tracked`, it sets `expected_sum` to Σ shares · f#.
        `expect` says that `share_sums` will be wanted, which saves a pass over shards."""
        _primal.fill_table(self.weights, self.scales, self.table)
        loss, self.expected_sum = self._posteriors(tracked, expect)
        if self.precision:
            loss += self.precision * self.dot(self.weights, self.weights) / 2
        return loss

    def gradient(self) -> np.ndarray:
        """At the weights last evaluated."""
        gradient = self.share_sums()
        gradient *= self.scales
        gradient -= self.observed
        gradient += self.precision * self.weights
        gradient *= self.mask
        return gradient

    def curvatures(self) -> np.ndarray:
        """The loss's second derivative in each weight, averaged over the classes."""
        return self.total(RowSums.curvatures) * self.scales**2

    @cached_property
    def _masses(self) -> np.ndarray:
        return self.total(RowSums.masses) * np.abs(self.scales)

    def is_solved(self, value: float, gradient: np.ndarray, tol: float) -> bool:
        """Under a prior, whether `value` is proved within `tol` of the optimum, relatively.

        With none there may be no optimum; then, whether each feature's expectation is within
        `tol` of what was observed, as a fraction of its column's total.
        """
        if not self.precision:
            return bool((np.abs(gradient) <= tol * self._masses).all())
        gap = self.dot(gradient, gradient) / (2 * self.precision)  # by strong convexity
        return gap <= tol * (value - gap)

    @cached_property
    def _complete(self) -> np.ndarray:
        alike = self.mask & (self.scales == self.scales[:, :1])
        return np.all(alike[:, : self.n_classes], axis=1)[:, None]

    def centre(self) -> None:
        """Lowers the prior's term at no change in any probability, which scaling does only slowly:
        the weights of a column with the same feature in every class are moved to a mean of zero."""
        if self.precision:
            weights = self.weights[:, : self.n_classes]
            weights -= weights.mean(axis=1, keepdims=True) * self._complete
