"""Sparse rows turned on their side: for each term, the rows that hold it."""

import numpy as np

from fastme.arrays import SHARD_ENTRIES, Rows, cut, offsets_of, runs
from fastme.execution.threads import Workers
from fastme.selection._selection import scatter, tally

LARGEST_TASK = 1 << 25  # entries


def _shards(rows: Rows, workers: Workers) -> list[slice]:
    """Few, since each has a count for every column. No result depends on where they are cut."""
    offsets = offsets_of(rows.sizes)
    return cut(offsets, np.clip(-(-offsets[-1] // workers.threads), SHARD_ENTRIES, LARGEST_TASK))


def transpose(rows: Rows, workers: Workers, *, values: bool = False) -> Rows:
    """Each term's rows, rising. Without `values`, that array is empty."""
    shards = _shards(rows, workers)
    counts = workers.map(lambda s: tally(rows, s.start, s.stop, False), shards)
    offsets = offsets_of(sum(counts))
    places = np.cumsum([offsets[:-1], *counts[:-1]], axis=0)
    row_ids = np.empty(offsets[-1], np.int32)
    moved = np.empty(offsets[-1] * values, np.float32)

    def fill(i: int) -> None:
        first, last = shards[i].start, shards[i].stop
        scatter(rows, first, last, places[i], row_ids, moved if values else None)

    workers.map(fill, range(len(shards)))
    return Rows(offsets[:-1], offsets[1:], row_ids, moved, len(rows))


def visits(rows: Rows, workers: Workers) -> np.ndarray:
    """The running total, by term, of the sizes of the rows that hold it."""
    sizes = workers.map(lambda s: tally(rows, s.start, s.stop, True), _shards(rows, workers))
    return offsets_of(sum(sizes))


def entries(rows: Rows) -> np.ndarray:
    """The places of all entries, row by row, without the gaps."""
    return runs(rows.starts, rows.sizes)
