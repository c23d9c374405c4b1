"""The array layouts that kernels work on."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastme.parallel import Workers, cut, offsets_of

CACHE_LINE = 64
SHARD_ENTRIES = 1 << 19


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    """Zeros that start on a cache line, so that a row of 16 floats lies in one line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def in_order(values: np.ndarray, low: int, high: int, distinct: bool = False) -> bool:
    """Whether integers from outside never fall, and lie from `low` to `high`. It compares them,
    because their differences can overflow."""
    rises = values[1:] > values[:-1] if distinct else values[1:] >= values[:-1]
    return bool(rises.all() and (not len(values) or low <= values[0] <= values[-1] <= high))


def cuts_up(offsets: np.ndarray, size: int) -> bool:
    """Whether offsets from outside divide exactly range(size) into runs."""
    return in_order(offsets, 0, size) and offsets[0] == 0 and offsets[-1] == size


def runs(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """range(start, start + size) for each pair, joined."""
    offsets = offsets_of(sizes)
    return np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1])


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """bool: marks the `count` largest, from 1 to all. Ties go to the earlier."""
    least = np.partition(values, -count)[-count]
    kept = values > least
    kept[np.flatnonzero(values == least)[: count - kept.sum()]] = True
    return kept


@dataclass
class Rows:
    """A sparse matrix whose row d is columns[starts[d]:ends[d]] with its values (csrc/rows.h)."""

    starts: np.ndarray  # int64 (n_rows,), rising
    ends: np.ndarray  # int64 (n_rows,)
    columns: np.ndarray  # int32
    values: np.ndarray  # float32
    n_columns: int

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def sizes(self) -> np.ndarray:
        return self.ends - self.starts

    def take(self, rows: np.ndarray) -> "Rows":
        """A view of these rows."""
        return replace(self, starts=self.starts[rows], ends=self.ends[rows])

    def shards(self) -> list[slice]:
        """Runs of rows that are each a task's worth."""
        return cut(np.append(self.starts, self.ends[-1:] if len(self) else 0), SHARD_ENTRIES)

    @classmethod
    def from_csr(cls, matrix: Any) -> "Rows":
        """A view of a valid SciPy CSR matrix, converting only the arrays of another type."""
        offsets = np.ascontiguousarray(matrix.indptr, np.int64)
        columns = np.ascontiguousarray(matrix.indices, np.int32)
        values = np.ascontiguousarray(matrix.data, np.float32)
        return cls(offsets[:-1], offsets[1:], columns, values, matrix.shape[1])

    def to_csr(self, workers: Workers, dtype: Any = np.float32) -> Any:
        """A SciPy CSR matrix: a copy with the gaps closed."""
        from scipy.sparse import csr_matrix

        offsets = offsets_of(self.sizes)
        columns, values = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], dtype)
        gaps = (np.flatnonzero(self.starts[1:] != self.ends[:-1]) + 1).tolist()
        runs = list(zip([0, *gaps], [*gaps, len(self)], strict=True)) if len(self) else []

        def copy(part: slice) -> None:
            for first, last in runs[part]:
                source = slice(self.starts[first], self.ends[last - 1])
                columns[offsets[first] : offsets[last]] = self.columns[source]
                values[offsets[first] : offsets[last]] = self.values[source]

        workers.map(copy, cut(offsets[[0, *gaps, -1]], SHARD_ENTRIES))
        return csr_matrix((values, columns, offsets), shape=(len(self), self.n_columns))
