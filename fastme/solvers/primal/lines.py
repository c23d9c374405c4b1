"""Sparse matrices for the primal solvers: `Rows` in any order, whose values may be left out."""

from dataclasses import replace

import numpy as np

from fastme.arrays import Rows, cut, offsets_of
from fastme.solvers.primal import _primal

ONES = np.empty(0, np.float32)  # as `values`: every entry is 1
TASK_WORK = 1 << 21  # entries × vectors of classes

Bundles = tuple[np.ndarray, np.ndarray]  # the offsets and indices of csrc/bundles.h


def tasks(lines: Rows, stride: int = 1) -> list[slice]:
    """Runs of lines, cut from the data alone."""
    return cut(offsets_of(lines.sizes + 8), TASK_WORK // -(-stride // 4))


def bundle(lines: Rows) -> Bundles | None:
    """None unless the entries are ones and their columns fit 16 bits."""
    if len(lines.values) or lines.n_columns > 1 << 16:
        return None
    width = _primal.BUNDLE
    shortest = lines.sizes[: len(lines) // width * width].reshape(-1, width).min(axis=1)
    offsets = offsets_of(shortest * width)
    bundles = offsets, np.empty(offsets[-1], np.uint16)
    _primal.bundle(lines, bundles)
    return bundles


def transpose(rows: Rows, constant: float = 0) -> Rows:
    """One line a column, with no gaps. A `constant` other than 0 fills one more column."""
    sizes, parts = np.zeros(rows.n_columns + bool(constant), np.int64), tasks(rows)
    sizes[rows.n_columns :] = len(rows)
    for part in parts:
        _primal.column_sizes(rows, sizes, part)
    offsets = offsets_of(sizes)
    valued = len(rows.values) or constant not in (0, 1)
    values = np.ones(offsets[-1], np.float32) if valued else ONES
    columns = Rows(
        offsets[:-1], offsets[:-1].copy(), np.empty(offsets[-1], np.int32), values, len(rows)
    )
    for part in parts:
        _primal.transpose(rows, columns, part)
    if constant:
        columns.columns[offsets[-2] :] = np.arange(len(rows))
        values[offsets[-2] :] = constant
    return replace(columns, ends=offsets[1:])
