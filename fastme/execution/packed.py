"""Counts as they are kept between passes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fastme.arrays import Rows, blocks, cut, offsets_of, runs
from fastme.execution import _packed

TURN_ENTRIES = 1 << 19
ROW_COST = 16  # the fixed work of visiting a row, counted in entries


class Shard(NamedTuple):
    rows: Rows
    unknown: np.ndarray  # int32 (n_rows, n_fields): the words outside the vocabulary

    def in_turns(self, order: np.ndarray, most: int) -> Iterator[tuple[Rows, np.ndarray]]:
        """Runs of `order` (int32) of about `most` entries, each with a matrix that has its rows."""
        some = self.rows.take(order[:256]).sizes
        for turn in blocks(len(order), most // (int(some.sum()) // max(1, len(some)) + ROW_COST)):
            yield self.rows, order[turn]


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

    def places(self) -> np.ndarray:
        """Each row's size and addresses, as `_packed.unpack` takes them."""
        places, at = np.zeros((len(self.unknown), 3), np.int64), self.offsets[:-1] - self.offsets[0]
        places[:, 0], places[:, 1] = np.diff(self.offsets), self.entries.ctypes.data + 4 * at
        if self.values is not None:
            places[:, 2] = self.values.ctypes.data + 4 * at
        return places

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


class PackedShard:
    """The parts' rows, one after the other. `prepare` changes rows that have just been unpacked."""

    def __init__(
        self,
        parts: Iterable[Packed],
        n_columns: int,
        prepare: Callable[[Shard], None] = lambda shard: None,
    ) -> None:
        self.parts, self.n_columns, self.prepare = list(parts), n_columns, prepare
        self.unknown = np.concatenate([part.unknown for part in self.parts])
        self.places = np.concatenate([part.places() for part in self.parts])

    def unpack(self, only: np.ndarray | None = None) -> Shard:
        """All but the rows `only` (int32), if given, are left empty."""
        if only is None:
            return self._taken(np.arange(len(self.places), dtype=np.int32))
        only = np.flatnonzero(np.bincount(only, minlength=1)).astype(np.int32)
        bounds = np.zeros((2, len(self.places)), np.int64)
        return Shard(self._in_place(only, bounds), self.unknown)

    def in_turns(self, order: np.ndarray, most: int) -> Iterator[tuple[Rows, np.ndarray]]:
        """As `Shard.in_turns`. Each turn's rows are unpacked into the cache, and read there."""
        bounds = np.zeros((2, len(self.places)), np.int64)
        for turn in cut(offsets_of(self.places[order, 0] + ROW_COST), min(most, TURN_ENTRIES)):
            yield self._in_place(order[turn], bounds), order[turn]

    def _taken(self, order: np.ndarray) -> Shard:
        size, (starts, ends) = self.places[order, 0].sum(), np.empty((2, len(order)), np.int64)
        rows = Rows(starts, ends, np.empty(size, "i4"), np.empty(size, "f4"), self.n_columns)
        _packed.unpack(self.places, order, self.parts[0].bits, rows)
        self.prepare(shard := Shard(rows, self.unknown[order]))
        return shard

    def _in_place(self, order: np.ndarray, bounds: np.ndarray) -> Rows:
        """These rows under their own numbers."""
        rows = self._taken(order).rows
        bounds[0, order], bounds[1, order] = rows.starts, rows.ends
        return replace(rows, starts=bounds[0], ends=bounds[1])
