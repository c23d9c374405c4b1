"""The array layouts that kernels work on."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

CACHE_LINE = 64
SHARD_ENTRIES = 1 << 19
VECTOR = 8  # floats


def stride_of(n_classes: int) -> int:
    """Floats a feature: one for two classes, else the classes padded to whole vectors."""
    return 1 if n_classes == 2 else -(-n_classes // VECTOR) * VECTOR


def aligned_zeros(shape: tuple[int, ...], dtype: type = np.float32) -> np.ndarray:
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


def cut(offsets: np.ndarray, size: float) -> list[slice]:
    """Splits rows into runs of about `size`, where row i spans offsets[i] to offsets[i + 1]."""
    n_rows, total = len(offsets) - 1, int(offsets[-1] - offsets[0])
    if total <= size:
        return [slice(0, n_rows)]
    marks = np.linspace(offsets[0], offsets[-1], int(-(-total // size)) + 1)[1:-1]
    above = np.searchsorted(offsets, marks.astype(np.int64)).clip(1)
    nearest = above - (marks - offsets[above - 1] < offsets[above] - marks)
    bounds = sorted({0, n_rows, *nearest.tolist()})
    return [slice(first, last) for first, last in zip(bounds, bounds[1:], strict=False)]


def cut_coarsely(offsets: np.ndarray, least: int, threads: int) -> list[slice]:
    """`cut` for tasks that each fill the start of their own room. Memory comes in 2 MB pages, so
    the unused room costs nothing only if it lies in a few large gaps. The cuts depend on the
    threads, so the tasks must not share a floating-point sum."""
    share = int(offsets[-1] - offsets[0]) // (2 * threads) + 1
    return cut(offsets, min(max(least, share), 16 * least))


def blocks(total: int, size: int) -> list[slice]:
    """Splits range(total) into equal runs of at most `size`."""
    count = max(1, -(-total // max(1, size)))
    return [slice(total * i // count, total * (i + 1) // count) for i in range(count)]


def offsets_of(sizes: Any) -> np.ndarray:
    """0 followed by the running total."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def log_softmax(scores: np.ndarray) -> np.ndarray:
    """Of each row. A vector holds the scores of the second of two classes."""
    if scores.ndim == 1:
        return -np.logaddexp(0, np.stack([scores, -scores], axis=1))
    scores = scores - scores.max(axis=1, keepdims=True)
    return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))
