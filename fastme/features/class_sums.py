"""`count_by_class` over all the shards of a matrix."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastme.arrays import blocks, offsets_of
from fastme.execution.matrix import Matrix
from fastme.execution.packed import Shard
from fastme.execution.threads import Workers
from fastme.features._class_counts import add_counts, close_up
from fastme.features.class_counts import ClassCounts, Members, count_by_class

MOST_CELLS = 1 << 24  # classes × terms that one pass sums

Pair = tuple[ClassCounts, ClassCounts]


def sum_by_class(
    name: str,
    matrix: Matrix,
    members: Members,
    n_classes: int,
    weights: np.ndarray | None = None,
    *,
    tokens: bool = False,
    held: np.ndarray | None = None,
) -> Pair:
    """The counts without the `held` rows (bool), and with them; `name` is for the checkpoint."""
    if matrix.whole:
        own = members.rows, members.labels, n_classes, members.weights(weights), tokens
        return _count(matrix.workers, matrix.whole, *own, members.of_rows(held))

    def one_pass(classes: slice) -> Pair:
        n_own, chosen = classes.stop - classes.start, members
        if n_own < n_classes:
            chosen = members.only(
                (members.labels >= classes.start) & (members.labels < classes.stop)
            )
        rows = np.arange(len(matrix), dtype=np.int32) if chosen.rows is None else chosen.rows
        located, shares = matrix.locate(rows), chosen.weights(weights)
        # The held rows of each class are summed as a class of their own, after all the others.
        keys, n_tables = chosen.labels - np.int32(classes.start), 1 if held is None else 2
        if held is not None:
            keys += np.int32(n_own) * chosen.of_rows(held)

        def count(shard: int) -> ClassCounts:
            places, own = located[shard]
            args = keys[places], n_own * n_tables, None if shares is None else shares[places]
            return matrix.call(shard, _count, own, *args, tokens, None, only=own)[0]

        matrix.job.end_stage()
        sums = [np.zeros((n_own, matrix.n_columns)) for _ in range(n_tables)]
        busy = [shard for shard, (_, own) in enumerate(located) if len(own)]
        for counts in matrix.shard_workers.stream(count, busy):
            for first, table in zip((0, n_own), sums, strict=False):
                own = slice(first, first + n_own)
                add_counts(replace(counts, starts=counts.starts[own], ends=counts.ends[own]), table)
            del counts  # before waiting for the next
        matrix.job.end_stage()
        return _sparse(sums)

    def compute() -> Pair:
        step = max(1, MOST_CELLS // max(1, matrix.n_columns))
        return _stacked([one_pass(classes) for classes in blocks(n_classes, step)])

    return matrix.checkpoint.once(name, compute)


def _count(
    workers: Workers,
    shard: Shard,
    rows: np.ndarray | None,
    labels: np.ndarray,
    n_classes: int,
    weights: np.ndarray | None,
    tokens: bool,
    held: np.ndarray | None,
) -> Pair:
    """`labels`, `weights` and `held` have an entry for each of `rows`."""
    own = shard.rows if rows is None else shard.rows.take(rows)
    return count_by_class(
        own, labels, n_classes, workers, weights=weights, tokens=tokens, held=held
    )


def _sparse(sums: list[np.ndarray]) -> Pair:
    """The first table, and the sum of both, each in a table's own memory."""
    n_classes, n_columns = sums[0].shape
    offsets, columns = np.zeros(n_classes + 1, np.int64), np.empty(sums[0].size + 1, np.int32)
    close_up(sums[0], sums[1] if len(sums) > 1 else None, offsets, columns)
    columns.resize(offsets[-1], refcheck=False)
    for table in sums:
        table.resize(offsets[-1], refcheck=False)
    found = [ClassCounts(offsets[:-1], offsets[1:], columns, table, n_columns) for table in sums]
    return found[0], found[-1]


def _stacked(pairs: list[Pair]) -> Pair:
    """The classes of all, one after the other."""
    if len(pairs) == 1:
        return pairs[0]

    def join(side: int, name: str) -> Any:
        return np.concatenate([getattr(pair[side], name) for pair in pairs])

    offsets = offsets_of(join(0, "ends") - join(0, "starts"))
    parts = offsets[:-1], offsets[1:], join(0, "columns"), join(0, "counts")
    kept = ClassCounts(*parts, pairs[0][0].n_columns)
    return kept, kept if pairs[0][0] is pairs[0][1] else replace(kept, counts=join(1, "counts"))
