"""A user's matrix, checked before C sees it."""

from typing import TYPE_CHECKING

import numpy as np

from fastme.arrays import Rows, in_order
from fastme.execution.threads import Workers
from fastme.features._columns import inspect

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

LARGEST_VALUE = 1e15  # squares of values must fit float32


def checked_rows(matrix: "csr_matrix", workers: Workers) -> Rows:
    """A matrix of real numbers as rows without repeated columns. It is left unchanged."""
    n_rows, n_columns = matrix.shape
    if max(n_rows, n_columns) >= 2**31 - 1:
        raise ValueError(
            f"the matrix has shape {matrix.shape}; the limit is {2**31 - 2:,} each way"
        )
    offsets = np.ascontiguousarray(matrix.indptr, np.int64)
    n_entries = min(len(matrix.indices), len(matrix.data))
    if len(offsets) != n_rows + 1 or not in_order(offsets, 0, n_entries):
        raise ValueError("the matrix's indptr is out of order or out of range")
    columns = matrix.indices
    if columns.dtype != np.int32:
        columns = columns.clip(-1, n_columns)
    columns, values = np.ascontiguousarray(columns, np.int32), matrix.data
    convert = values.dtype != np.float32 or not values.flags.c_contiguous
    rows = Rows(
        offsets[:-1],
        offsets[1:],
        columns,
        np.empty(len(values), np.float32) if convert else values,
        n_columns,
    )

    def check(shard: slice) -> bool:
        entries = slice(offsets[shard.start], offsets[shard.stop])
        if convert:
            with np.errstate(over="ignore"):
                rows.values[entries] = values[entries]
        row, fault = inspect(rows, shard.start, shard.stop, LARGEST_VALUE)
        if fault == "column":
            raise ValueError(f"row {row} has a column index outside 0 to {n_columns - 1}")
        if fault == "value":
            raise ValueError(f"row {row} holds NaN, infinity or a value past ±{LARGEST_VALUE:g}")
        return fault == "repeat"

    if any(workers.map(check, rows.shards())):
        matrix = matrix.astype(np.float64)
        matrix.has_canonical_format = matrix.has_sorted_indices = False
        matrix.sum_duplicates()
        return checked_rows(matrix, workers)
    return rows
