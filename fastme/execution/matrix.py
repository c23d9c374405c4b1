"""A count matrix in shards, and passes over them."""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import EllipsisType
from typing import Any, TypeVar

import numpy as np

from fastme.arrays import Rows, cut, offsets_of
from fastme.execution.checkpoint import Checkpoint
from fastme.execution.job import Call, Handle, Job, Runs
from fastme.execution.packed import PackedShard, Shard
from fastme.execution.spill import Kept
from fastme.execution.threads import Workers

R = TypeVar("R")
Visit = tuple[int, np.ndarray]  # a shard, and rows within it
Only = np.ndarray | EllipsisType | None  # the rows that a task reads, IN_TURNS, or None for all
Step = tuple[Callable[..., None], Any]

RUNS_A_SHARD = 32
LONGEST_ROUND = 16  # the most shards that a solver's block visits between two averagings
IN_TURNS = ...  # as `only`: the task reads its shard through `in_turns` alone


@dataclass(eq=False)
class Matrix:
    """Which rows form a shard depends on the data alone, so sums in shard order do too.

    A task gets `Workers`, a `Shard` and its own arguments; see job.py. A corpus that is
    not large is one shard in memory, `whole`, whose passes use all threads within the shard.
    """

    workers: Workers  # a Job, unless the matrix is whole
    n_columns: int
    row_ids: list[Any]  # each shard's rows: int32 arrays, or one slice
    entries: list[int]  # each shard's
    shards: list[Any]  # each a Shard in memory, or the handles of its packed runs
    steps: list[Step] = field(default_factory=list)  # to apply to a shard that is unpacked

    @classmethod
    def of(cls, rows: Rows, workers: Workers, unknown: np.ndarray | None = None) -> "Matrix":
        unknown = np.zeros((len(rows), 1), np.int32) if unknown is None else unknown
        shard = Shard(rows, unknown)
        return cls(workers, rows.n_columns, [slice(0, len(rows))], [int(rows.sizes.sum())], [shard])

    @classmethod
    def interleaved(
        cls, job: Job, handles: list[Handle], sizes: list[np.ndarray], n_columns: int, most: int
    ) -> "Matrix":
        """From handles of consecutive `Packed` rows with these sizes, in shards of about `most`
        entries. Each takes runs from all over the corpus, which may be sorted by label."""
        firsts, offsets = offsets_of(list(map(len, sizes))), offsets_of(np.concatenate(sizes) + 1)
        n_shards = max(1, 2 * -(-int(offsets[-1]) // (2 * most)))  # even, for two solver blocks
        cuts = cut(offsets, -(-offsets[-1] // (n_shards * RUNS_A_SHARD)))
        interleaved = [cuts[shard::n_shards] for shard in range(min(n_shards, len(cuts)))]

        def within_handles(rows: slice) -> Runs:
            low, high = np.searchsorted(firsts, [rows.start, rows.stop - 1], "right") - 1
            return [
                (i, max(rows.start - firsts[i], 0), min(rows.stop, firsts[i + 1]) - firsts[i])
                for i in range(low, high + 1)
            ]

        row_ids = [np.r_[tuple(own)].astype(np.int32) for own in interleaved]
        entries = [int((offsets[ids + 1] - offsets[ids] - 1).sum()) for ids in row_ids]
        groups = [[run for rows in own for run in within_handles(rows)] for own in interleaved]
        return cls(job, n_columns, row_ids, entries, job.regroup(handles, groups))

    def __len__(self) -> int:
        return sum(self.sizes)

    @cached_property
    def sizes(self) -> list[int]:
        return [ids.stop if isinstance(ids, slice) else len(ids) for ids in self.row_ids]

    @property
    def whole(self) -> Shard | None:
        return self.shards[0] if isinstance(self.row_ids[0], slice) else None

    @property
    def job(self) -> Job:
        assert isinstance(self.workers, Job)
        return self.workers

    @property
    def shard_workers(self) -> Workers:
        """The threads from which to `call` side by side."""
        return self.workers if self.whole else self.job.shard_workers

    @property
    def checkpoint(self) -> Checkpoint:
        """A whole matrix is quick to work through, so nothing is saved for it."""
        return Checkpoint() if self.whole else self.job.checkpoint

    def hold(self, value: Any) -> Kept:
        """For state that grows with the rows, which may have to spill."""
        return Kept(value) if self.whole else self.job.store.keep(value)

    def share(self, value: Any) -> Handle:
        """For a large argument that the tasks of all shards take and do not change."""
        return value if self.whole else self.job.share(value)

    def locate(self, rows: np.ndarray) -> list[tuple[Any, np.ndarray]]:
        """For each shard, the places in `rows` (int32) that it holds, and those rows within it."""
        if self.whole:
            return [(slice(None), rows)]
        shard_of, place_of = self._places
        shards = shard_of[rows]
        order = np.argsort(shards, kind="stable").astype(np.int32)
        bounds = np.cumsum(np.bincount(shards, minlength=len(self.shards)))[:-1]
        return [(places, place_of[rows[places]]) for places in np.split(order, bounds)]

    def shuffled(self, rows: np.ndarray, random: np.random.Generator) -> list[Visit]:
        """These rows (int32) in a random order, shard by shard."""
        if self.whole:
            return [(0, random.permutation(rows))]
        located = [own for _, own in self.locate(rows)]
        shards = [i for i in random.permutation(len(located)).tolist() if len(located[i])]
        return [(i, random.permutation(located[i])) for i in shards]

    def rounds(
        self, rows: np.ndarray, n_blocks: int, random: np.random.Generator
    ) -> list[list[list[Visit]]]:
        """`shuffled`, for blocks that work side by side: for each round, each block's visits."""
        visits = self.shuffled(rows, random)
        if self.whole:
            cuts = [len(rows) * block // n_blocks for block in range(1, n_blocks)]
            return [[[(0, share)] for share in np.split(visits[0][1], cuts)]]
        size = n_blocks * min(LONGEST_ROUND, len(visits) // (4 * n_blocks) + 1)
        rounds = [visits[first : first + size] for first in range(0, len(visits), size)]
        return [[own[block::n_blocks] for block in range(n_blocks)] for own in rounds]

    @cached_property
    def _places(self) -> tuple[np.ndarray, np.ndarray]:
        shard_of = np.empty(len(self), np.min_scalar_type(len(self.shards)))
        place_of = np.empty(len(self), np.int32)
        for shard, ids in enumerate(self.row_ids):
            shard_of[ids], place_of[ids] = shard, np.arange(len(ids))
        return shard_of, place_of

    def call(
        self, shard: int, task: Callable[..., R], *args: Any, only: np.ndarray | None = None
    ) -> R:
        """The task on one shard and one thread. It promises to read `only` those rows."""
        if self.whole:
            return task(self.workers.fewer(1), self.whole, *args)
        return self.job.call(*self._bound(shard, task, args, only))

    def relay(
        self,
        task: Callable[..., tuple[Any, R]],
        carried: Any,
        stops: Iterable[tuple[int, tuple[Any, ...]]],
        on_result: Callable[[R], None],
    ) -> Any:
        """`Job.relay` over these shards, each with its arguments. The task reads it `in_turns`."""
        if self.whole:
            for _, args in stops:
                carried, result = self.call(0, task, *args, carried)
                on_result(result)
            return carried
        calls = (self._bound(shard, task, args, IN_TURNS) for shard, args in stops)
        return self.job.relay(carried, calls, on_result)

    def keep(
        self, task: Callable[..., Any], args: Callable[[int], tuple[Any, ...]]
    ) -> list[Handle]:
        """`each`, for results that stay with the job and out of its checkpoint."""
        bound = [self._bound(i, task, args(i), None) for i in range(len(self.shards))]
        return [handle for handle, _ in self.job.keep(None, _unsummed, bound)]

    def _bound(
        self, shard: int, task: Callable[..., Any], args: tuple[Any, ...], only: Only
    ) -> Call:
        """A task of the job, and its arguments."""
        source = self.shards[shard]
        if isinstance(source, Shard):
            return task, source, *args
        shape = self.sizes[shard], self.n_columns, only
        functions, values = zip(*self.steps, strict=True) if self.steps else ((), ())
        return _on_packed, source, shape, functions, task, *values, *args

    def each(
        self, task: Callable[..., R], args: Callable[[int], tuple[Any, ...]] = lambda shard: ()
    ) -> Iterator[R]:
        """One pass: the task's result on every shard, in order. `args` gives a shard's own."""
        if self.whole:
            return iter([task(self.workers, self.whole, *args(0))])
        return self.shard_workers.stream(
            lambda i: self.call(i, task, *args(i)), range(len(self.shards))
        )

    def by_row(
        self, task: Callable[..., np.ndarray], rows: np.ndarray, *args: Any, alone: bool = False
    ) -> np.ndarray:
        """`task(workers, shard, its rows, *args)` gives a result a row; these are for `rows`.
        A caller that is itself on one of the `shard_workers` must work `alone`."""
        shard_workers = self.workers.fewer(1) if alone else self.shard_workers
        if self.whole:
            return task(shard_workers, self.whole, rows, *args)
        shared, located = [self.share(value) for value in args], self.locate(rows)
        busy = [i for i, (_, own) in enumerate(located) if len(own)] or [0]
        parts = shard_workers.map(
            lambda i: self.call(i, task, located[i][1], *shared, only=located[i][1]), busy
        )
        results = np.empty((len(rows), *parts[0].shape[1:]), parts[0].dtype)
        for i, part in zip(busy, parts, strict=True):
            results[located[i][0]] = part
        return results

    def change(self, task: Callable[..., None], value: Any) -> None:
        """`task(workers, shard, value)` changes each shard in place: now, or whenever it is read.

        If there is room, the shards stay unpacked from here on.
        """
        if isinstance(self.shards[0], Shard):
            list(self.each(task, lambda _: (value,)))
            return
        self.steps = [*self.steps, (task, self.share(value))]
        size = 8 * sum(self.entries) + 32 * len(self)
        if not self.job.remote and size <= self.job.store.free:
            self.job.store.reserve(size, self)
            self.shards, self.steps = list(self.each(_itself)), []

    def with_columns(self, keep: Callable[..., None], columns: np.ndarray) -> "Matrix":
        """A copy of which `keep(workers, shard, (n_columns, columns))` leaves just `columns`."""
        value, narrow = (self.n_columns, columns), replace(self, n_columns=len(columns))
        if self.whole is None:
            return replace(narrow, steps=[*self.steps, (keep, self.share(value))])
        shard = deepcopy(self.whole)
        keep(self.workers, shard, value)
        return Matrix.of(shard.rows, self.workers, shard.unknown)

    def copy(self) -> "Matrix":
        """One whose values can be changed apart from these."""
        if not isinstance(self.shards[0], Shard):
            return replace(self)
        copies = [
            s._replace(rows=replace(s.rows, values=s.rows.values.copy())) for s in self.shards
        ]
        return replace(self, shards=copies)


def _unsummed(workers: Workers, task: Callable[..., R], *args: Any) -> tuple[R, None]:
    return task(workers, *args), None


def _itself(workers: Workers, shard: Shard) -> Shard:
    return shard


def _on_packed(
    workers: Workers,
    parts: Any,
    shape: tuple[int, int, Only],
    steps: tuple[Callable[..., None], ...],
    task: Callable[..., R],
    *args: Any,
) -> R:
    def prepare(shard: Shard) -> None:
        for step, value in zip(steps, args, strict=False):
            step(workers, shard, value)

    n_rows, n_columns, only = shape
    shard: Any = PackedShard(parts, n_columns, prepare)
    if len(shard.places) != n_rows:
        raise ValueError("the input changed while the model was being trained")
    if only is not IN_TURNS:
        shard = shard.unpack(only)  # which lets go of the parts
    return task(workers, shard, *args[len(steps) :])
