"""What GIS, IIS and L-BFGS minimise: precision · |W|² / 2 + Σ_d costs[d] · −ln p(y_d | x_d).

p(c | x) ∝ exp Σ_j W[j, c] · scales[j, c] · x[j]. Every class has its own weights, also when there
are two. A feature is a pair (column j, class c); those outside the mask keep a weight of zero.

For two classes `precision` is that of the difference of a column's two weights, as in logistic
regression and the dual solver: each weight's own is twice as large.
"""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from fastme.arrays import Rows, aligned_zeros
from fastme.maxent import _primal, lines
from fastme.parallel import Workers, blocks

TASK_DOUBLES = 1 << 19
LEAST_SPREAD = 1e-8  # of 1 − Σ p², so that a column whose rows are all certain has a curvature


class Objective:
    """The data by rows and by columns, the current `weights`, and what follows from them.

    Dense arrays are float64 and `stride` wide: the classes, padded with zeros. `scales` is
    (n_columns, n_classes or 1), by default ones. `mask` is bool (n_columns, n_classes), or
    "observed" for the features that are not 0 on some row of their class, or None for all.
    `intercept` is the value of one more, constant column.
    """

    def __init__(
        self,
        rows: Rows,
        labels: np.ndarray,
        n_classes: int,
        costs: np.ndarray,
        workers: Workers,
        *,
        precision: float = 0,
        intercept: float = 0,
        scales: np.ndarray | None = None,
        mask: np.ndarray | str | None = None,
    ) -> None:
        self.workers, self.n_classes = workers, n_classes
        self.precision = float(precision) * (2 if n_classes == 2 else 1)  # of each weight
        self.stride = 2 if n_classes == 2 else -(-n_classes // 4) * 4
        # In order of length, the end of each row's loop is predictable.
        order = np.flatnonzero(costs)
        order = order[
            np.argsort(rows.sizes[order].clip(0, 2**15 - 1).astype(np.int16), kind="stable")
        ]
        self.labels, self.costs = labels[order].astype(np.int32), costs[order].astype(np.float64)
        self.columns = lines.transpose(lines.take(rows, order), intercept)
        self.rows = lines.transpose(self.columns)
        self.row_bundles = lines.bundle(self.rows) if n_classes == 2 else None
        self.row_tasks = lines.tasks(self.rows, self.stride)
        self.column_tasks = lines.tasks(self.columns, self.stride)

        n_columns = len(self.columns)
        self.scales = np.ones((n_columns, self.stride))
        if scales is not None:
            self.scales[: len(scales), :n_classes] = scales
        self.weights = aligned_zeros((n_columns, self.stride), np.float64)
        self.table = aligned_zeros((n_columns, 1 if n_classes == 2 else self.stride), np.float64)
        self._weight_tasks = blocks(self.weights.size, TASK_DOUBLES)
        self.shares = aligned_zeros((len(order), self.stride), np.float64)  # cost · p(class | row)
        self.yes = np.zeros(len(order))  # for two classes, the second's shares side by side
        self.shares[np.arange(len(order)), self.labels] = self.costs
        self.observed = self.expected()
        self.mask = np.zeros(self.weights.shape, bool)
        if isinstance(mask, str):
            mask = self.observed[:, :n_classes] != 0
        self.mask[:, :n_classes] = True if mask is None else mask
        self.expected_sum = 0.0

    def start_from(self, weights: np.ndarray) -> None:
        """Sets `weights` from a solution's, which for two classes holds their difference."""
        found = weights[: len(self.weights), : self.n_classes]
        self.weights[:, : self.n_classes] = found * (-0.5, 0.5) if self.n_classes == 2 else found

    def _product(self, matrix: Rows, table: np.ndarray, tasks: list[slice]) -> np.ndarray:
        out = np.empty((len(matrix), table.shape[1]))
        self.workers.map(partial(_primal.product, matrix, table, out), tasks)
        return out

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

    def evaluate(self, sums: np.ndarray | None = None) -> float:
        """The objective at `weights`. Sets `shares`, and `expected_sum` to Σ shares · sums."""
        _primal.fill_table(self.weights, self.scales, self.table)
        parts = self.workers.map(partial(_primal.posteriors, self, sums), self.row_tasks)
        loss = sum(part[0] for part in parts)
        self.expected_sum = sum(part[1] for part in parts)
        if self.precision:
            loss += self.precision * self.dot(self.weights, self.weights) / 2
        return loss

    def expected(self) -> np.ndarray:
        """Each feature's expectation under `shares`."""
        expected = self._product(self.columns, self.shares, self.column_tasks)
        expected *= self.scales
        return expected

    def gradient(self) -> np.ndarray:
        """At the weights last evaluated."""
        gradient = self.expected()
        gradient -= self.observed
        gradient += self.precision * self.weights
        gradient *= self.mask
        return gradient

    def column_sums(self, factors: np.ndarray, power: int = 1) -> np.ndarray:
        """Σ_d factors[d] · |x_d[j]|^power, shape (n_columns, 1). The scales are left out."""
        columns = replace(self.columns, values=np.abs(self.columns.values) ** power)
        return self._product(columns, factors[:, None], self.column_tasks)

    def curvatures(self) -> np.ndarray:
        """The loss's second derivative in each weight, at `shares`, averaged over the classes."""
        shares = self.shares[:, : self.n_classes]
        spread = self.costs - np.einsum("dc,dc->d", shares, shares) / self.costs
        spread = np.maximum(spread, LEAST_SPREAD * self.costs) / self.n_classes
        return self.column_sums(spread, 2) * self.scales**2

    @cached_property
    def _masses(self) -> np.ndarray:
        return self.column_sums(self.costs) * np.abs(self.scales)

    def is_solved(self, value: float, gradient: np.ndarray, tol: float) -> bool:
        """Under a prior, whether `value` is proved within `tol` of the optimum, relatively.

        With none there may be no optimum; then, whether each feature's expectation is within
        `tol` of what was observed, as a fraction of its column's total.
        """
        if not self.precision:
            return bool((np.abs(gradient) <= tol * self._masses).all())
        gap = self.dot(gradient, gradient) / (2 * self.precision)  # by strong convexity
        return gap <= tol * (value - gap)

    def feature_sums(self) -> np.ndarray:
        """f#: the sum of each row's features in each class. Scaling needs them non-negative."""
        if self.rows.values.min(initial=0) < 0 or self.scales.min(initial=0) < 0:
            raise ValueError(
                "Negative values in data: iterative scaling needs features of at least 0; "
                "use solver='lbfgs'"
            )
        return self._product(self.rows, self.mask * self.scales, self.row_tasks)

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
