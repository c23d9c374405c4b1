"""Rows as the primal solvers hold them, and the sums that the solvers take over rows."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fastme.arrays import Rows, aligned_zeros
from fastme.execution.threads import Workers
from fastme.solvers.primal import _primal, lines

LEAST_SPREAD = 1e-8  # a floor on 1 − Σ p², so that no column's curvature is zero


def wide_stride(n_classes: int) -> int:
    """Doubles a line of a dense array: the classes, padded with zeros."""
    return 2 if n_classes == 2 else -(-n_classes // 4) * 4


@dataclass(frozen=True)
class LabelledRows:
    """Labelled rows, by row and by column."""

    rows: Rows
    columns: Rows
    row_bundles: lines.Bundles | None
    labels: np.ndarray  # int32
    costs: np.ndarray  # float64, all positive
    n_classes: int

    @classmethod
    def of(
        cls, rows: Rows, labels: np.ndarray, n_classes: int, costs: np.ndarray, intercept: float = 0
    ) -> "LabelledRows":
        """`intercept` is the value of one more, constant column."""
        # In order of length, the end of each row's loop is predictable.
        order = np.flatnonzero(costs)
        order = order[
            np.argsort(rows.sizes[order].clip(0, 2**15 - 1).astype(np.int16), kind="stable")
        ]
        columns = lines.transpose(rows.take(order), intercept)
        rows = lines.transpose(columns)
        bundles = lines.bundle(rows) if n_classes == 2 else None
        labels, costs = labels[order].astype(np.int32), costs[order].astype(np.float64)
        return cls(rows, columns, bundles, labels, costs, n_classes)


class RowSums:
    """Sums over some rows. Those of disjoint rows add up, or for `largest…` have a maximum.

    Dense results are (n_columns, stride), and leave out the features' scales.
    """

    def __init__(self, examples: LabelledRows, workers: Workers) -> None:
        self.examples, self.workers = examples, workers
        self.stride, n_rows = wide_stride(examples.n_classes), len(examples.labels)
        self.row_tasks = lines.tasks(examples.rows, self.stride)
        self.column_tasks = lines.tasks(examples.columns, self.stride)
        self.shares = aligned_zeros((n_rows, self.stride), np.float64)  # cost · p(class | row)
        self.yes = np.zeros(n_rows)  # for two classes, the second's shares side by side
        self.feature_sums: np.ndarray | None = None  # f#, after `sum_features`

    def _product(self, matrix: Rows, table: np.ndarray, tasks: list[slice]) -> np.ndarray:
        out = np.empty((len(matrix), table.shape[1]))
        self.workers.map(partial(_primal.product, matrix, table, out), tasks)
        return out

    def sum_features(self, values: np.ndarray) -> None:
        """Finds f#, the sum of each row's features in each class, for features of these values."""
        if self.examples.rows.values.min(initial=0) < 0 or values.min(initial=0) < 0:
            raise ValueError(
                "Negative values in data: iterative scaling needs features of at least 0; "
                "use solver='lbfgs'"
            )
        self.feature_sums = self._product(self.examples.rows, values, self.row_tasks)

    def posteriors(self, table: np.ndarray, tracked: bool = False) -> tuple[float, float]:
        """Sets `shares`. Returns the loss and, if `tracked`, Σ shares · f#."""
        sums = self.feature_sums if tracked else None
        parts = self.workers.map(partial(_primal.posteriors, self, table, sums), self.row_tasks)
        return sum(part[0] for part in parts), sum(part[1] for part in parts)

    def observed(self) -> np.ndarray:
        """It sets `shares` to the labels."""
        self.shares[:] = 0
        self.shares[np.arange(len(self.shares)), self.examples.labels] = self.examples.costs
        return self.expected()

    def expected(self) -> np.ndarray:
        return self._product(self.examples.columns, self.shares, self.column_tasks)

    def total_cost(self) -> float:
        return float(self.examples.costs.sum())

    def masses(self) -> np.ndarray:
        return self._column_sums(self.examples.costs, 1)

    def curvatures(self) -> np.ndarray:
        """The loss's second derivative in a column's weights, averaged over the classes."""
        costs, n_classes = self.examples.costs, self.examples.n_classes
        shares = self.shares[:, :n_classes]
        spread = costs - np.einsum("dc,dc->d", shares, shares) / costs
        return self._column_sums(np.maximum(spread, LEAST_SPREAD * costs) / n_classes, 2)

    def _column_sums(self, factors: np.ndarray, power: int) -> np.ndarray:
        """Σ_d factors[d] · |x_d[j]|^power, shape (n_columns, 1)."""
        columns = self.examples.columns
        columns = replace(columns, values=np.abs(columns.values) ** power)
        return self._product(columns, factors[:, None], self.column_tasks)

    def largest_sum(self) -> float:
        assert self.feature_sums is not None
        return float(self.feature_sums.max(initial=0))

    def largest_sums(self) -> np.ndarray:
        """The largest f# among the rows of each feature."""
        out = np.empty((len(self.examples.columns), self.stride))
        self.workers.map(partial(_primal.largest_sums, self, out), self.column_tasks)
        return out

    def moments(self, deltas: np.ndarray, unsolved: np.ndarray) -> np.ndarray:
        """Σ share · x · exp(δ f#) · f#^k for k below 3, along a last axis, where `unsolved`."""
        out = np.zeros((*deltas.shape, 3))
        self.workers.map(partial(_primal.moments, self, deltas, unsolved, out), self.column_tasks)
        return out
