"""The primal objective on rows that lie in shards.

Nothing is kept of a shard but its `LabelledRows`: each pass finds the shares anew from the weights.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from fastme.arrays import Rows, blocks
from fastme.execution.matrix import Matrix
from fastme.execution.packed import Shard
from fastme.execution.threads import Workers
from fastme.features.counts import keep_columns
from fastme.solvers.primal import lines
from fastme.solvers.primal.objective import Objective
from fastme.solvers.primal.sums import LabelledRows, RowSums, wide_stride

BLOCK_DOUBLES = 1 << 21  # rows × classes whose shares are held at a time

# What a sum reads: the table that gives the shares, and the features' values that give f#.
Given = tuple[np.ndarray | None, np.ndarray | None]


class ShardedObjective(Objective):
    """On the `columns` of a matrix of counts, or with `binary` on whether they are there.
    The matrix must still be packed. `name` is for the checkpoint.
    The other arguments are `Objective`'s."""

    def __init__(
        self,
        matrix: Matrix,
        columns: np.ndarray,
        labels: np.ndarray,
        n_classes: int,
        costs: np.ndarray,
        *,
        binary: bool,
        name: str,
        **terms: Any,
    ) -> None:
        self.job, self.name, self.checkpoint = matrix.job, name, matrix.checkpoint

        def own(shard: int) -> tuple[Any, ...]:
            ids = matrix.row_ids[shard]
            return columns, binary, labels[ids], n_classes, costs[ids]

        self.shards = matrix.keep(_narrowed, own)
        self._values: np.ndarray | None = None
        self._expected: np.ndarray | None = None
        self._start(len(columns), n_classes, self.job.fewer(1), **terms)

    def _pass(self, task: Callable[..., Any], args: tuple, given: Given, add: Any) -> Any:
        def call(shard: Any) -> Any:
            return self.job.call(_on_blocks, shard, task, args, given, add)

        return reduce(add, self.job.shard_workers.stream(call, self.shards))

    def total(self, task: Callable[..., Any], *args: Any, add: Any = np.add) -> Any:
        table = (
            self.table if task in (RowSums.expected, RowSums.curvatures, RowSums.moments) else None
        )
        scaling = task in (RowSums.largest_sum, RowSums.largest_sums, RowSums.moments)
        return self._pass(task, args, (table, self._values if scaling else None), add)

    def sum_features(self) -> None:
        self._values = self.mask * self.scales

    def _posteriors(self, tracked: bool, expect: bool) -> tuple[float, float]:
        given = None, self._values if tracked else None
        args = self.table, tracked, expect
        loss, expected_sum, self._expected = self._pass(_evaluate, args, given, _add_each)
        return loss, expected_sum

    def share_sums(self) -> np.ndarray:
        return self.total(RowSums.expected) if self._expected is None else self._expected.copy()


def _narrowed(
    workers: Workers,
    shard: Shard,
    columns: np.ndarray,
    binary: bool,
    labels: np.ndarray,
    n_classes: int,
    costs: np.ndarray,
) -> list[LabelledRows]:
    rows: Rows = replace(shard.rows)  # just unpacked, so its entries may be changed
    keep_columns(rows, columns, workers)
    rows = replace(rows, values=lines.ONES) if binary else rows
    parts = blocks(len(rows), BLOCK_DOUBLES // wide_stride(n_classes))
    return [LabelledRows.of(rows.take(np.r_[s]), labels[s], n_classes, costs[s]) for s in parts]


def _on_blocks(
    workers: Workers,
    shard: list[LabelledRows],
    task: Callable[..., Any],
    args: tuple,
    given: Given,
    add: Any,
) -> Any:
    def one(examples: LabelledRows) -> Any:
        workers.stop_if_closing()
        sums, (table, values) = RowSums(examples, workers), given
        if values is not None:
            sums.sum_features(values)
        if table is not None:
            sums.posteriors(table)
        return task(sums, *args)

    return reduce(add, map(one, shard))


def _evaluate(sums: RowSums, table: np.ndarray, tracked: bool, expect: bool) -> tuple[Any, ...]:
    return *sums.posteriors(table, tracked), sums.expected() if expect else None


def _add_each(first: tuple, second: tuple) -> tuple:
    return tuple(None if a is None else a + b for a, b in zip(first, second, strict=True))
