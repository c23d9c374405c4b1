"""Counts as they are kept between passes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fastme.arrays import Rows, runs
from fastme.parallel import offsets_of
from fastme.shards import _packed


class Shard(NamedTuple):
    rows: Rows
    unknown: np.ndarray  # int32 (n_rows, n_fields): the words outside the vocabulary


@dataclass
class Packed:
    """Row d is entries[offsets[d] - offsets[0]:offsets[d + 1] - offsets[0]]."""

    offsets: np.ndarray
    entries: np.ndarray  # uint32: count << bits | column
    values: np.ndarray | None  # float32, in place of the counts, if one of them does not fit
    bits: int
    unknown: np.ndarray

    @classmethod
    def of(cls, rows: Rows, unknown: np.ndarray) -> "Packed":
        offsets, bits = offsets_of(rows.sizes), max(1, rows.n_columns - 1).bit_length()
        entries = np.empty(offsets[-1], np.uint32)
        fits = _packed.pack(rows, bits, entries)
        values = None if fits else rows.values[runs(rows.starts, rows.sizes)]
        return cls(offsets, entries, values, bits, unknown)

    def run(self, first: int, last: int) -> "Packed":
        """A view of these rows."""
        own = slice(*(self.offsets[[first, last]] - self.offsets[0]))
        return replace(
            self,
            offsets=self.offsets[first : last + 1],
            entries=self.entries[own],
            values=None if self.values is None else self.values[own],
            unknown=self.unknown[first:last],
        )


def unpacked(
    parts: Sequence[Packed], n_rows: int, n_entries: int, n_columns: int, only: np.ndarray | None
) -> Shard:
    """The parts' rows, one after the other. All but the rows `only`, if given, are left empty."""
    starts, ends = np.empty((2, n_rows), np.int64)
    rows = Rows(starts, ends, np.empty(n_entries, "i4"), np.empty(n_entries, "f4"), n_columns)
    wanted, unknown, first, at = None, [], 0, 0
    if only is not None:
        wanted = np.zeros(n_rows, np.uint8)
        wanted[only] = 1
    for part in parts:
        if first + len(part.unknown) > n_rows or at + len(part.entries) > n_entries:
            raise ValueError("the input changed while the model was being trained")
        at = _packed.unpack(part, wanted, rows, first, at)
        first += len(part.unknown)
        unknown.append(part.unknown.copy())
    if first != n_rows:
        raise ValueError("the input changed while the model was being trained")
    return Shard(rows, np.concatenate(unknown))
