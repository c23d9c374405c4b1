"""Primal objectives on chosen columns of one matrix of counts, whole or in shards."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastme.arrays import Rows
from fastme.execution.matrix import Matrix
from fastme.execution.threads import Workers
from fastme.solvers.primal import lines
from fastme.solvers.primal.objective import Objective
from fastme.solvers.primal.sharded import ShardedObjective


@dataclass
class WholeColumns:
    transposed: Rows

    def by_length(self, columns: np.ndarray) -> np.ndarray:
        """In the order that suits csrc/bundles.h."""
        return columns[np.argsort(self.transposed.sizes[columns], kind="stable")]

    def side_by_side(self, workers: Workers) -> Workers:
        """Those that may each solve a problem at the same time."""
        return workers

    def objective(self, name: str, columns: np.ndarray, *args: Any, **terms: Any) -> Objective:
        """`name` is for the checkpoint. The other arguments follow `Objective`'s rows."""
        return Objective(lines.transpose(self.transposed.take(columns)), *args, **terms)


@dataclass
class ShardedColumns:
    """The threads are busy with the shards, so problems are solved one at a time."""

    matrix: Matrix
    binary: bool

    def by_length(self, columns: np.ndarray) -> np.ndarray:
        return columns

    def side_by_side(self, workers: Workers) -> Workers:
        return workers.fewer(1)

    def objective(self, name: str, columns: np.ndarray, *args: Any, **terms: Any) -> Objective:
        terms |= {"binary": self.binary, "name": f"{name}-steps"}
        return ShardedObjective(self.matrix, columns, *args[:3], **terms)


def columns_for(matrix: Matrix, binary: bool) -> WholeColumns | ShardedColumns:
    """With `binary`, a value is 1 wherever there is a count."""
    if matrix.whole is None:
        return ShardedColumns(matrix, binary)
    counts = matrix.whole.rows
    return WholeColumns(lines.transpose(replace(counts, values=lines.ONES) if binary else counts))
