"""`count_by_class` over all the shards of a matrix."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastme.features._class_counts import add_counts
from fastme.features.class_counts import ClassCounts, Members, count_by_class
from fastme.parallel import Workers, blocks, offsets_of
from fastme.shards.matrix import Matrix
from fastme.shards.packed import Shard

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
        located, shares, is_held = (
            matrix.locate(rows),
            chosen.weights(weights),
            chosen.of_rows(held),
        )

        def count(shard: int) -> Pair:
            places, own = located[shard]
            labels = chosen.labels[places] - np.int32(classes.start)
            by_place = [None if array is None else array[places] for array in (shares, is_held)]
            args = own, labels, n_own, by_place[0], tokens, by_place[1]
            return matrix.call(shard, _count, *args, only=own)

        matrix.job.end_stage()
        sums = [np.zeros((n_own, matrix.n_columns)) for _ in range(1 if held is None else 2)]
        busy = [shard for shard, (_, own) in enumerate(located) if len(own)]
        for pair in matrix.lanes.stream(count, busy):
            for counts, total in zip(pair, sums, strict=False):
                add_counts(counts, total)
            del pair, counts  # before waiting for the next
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
    """Moves each table's entries to its own start. The last table has an entry if any has."""
    n_classes, n_columns = sums[0].shape
    offsets = offsets_of([np.count_nonzero(row) for row in sums[-1]])
    columns = np.empty(offsets[-1], np.int32)
    for c in range(n_classes):
        own = slice(offsets[c], offsets[c + 1])
        columns[own] = np.flatnonzero(sums[-1][c])
        for table in sums:
            table.ravel()[own] = table[c, columns[own]]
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
