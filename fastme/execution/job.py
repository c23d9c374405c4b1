"""A training job on this machine: its threads, its memory and its checkpoint.

A trainer never touches a shard but through `call` and `keep`, so fastme.distributed runs the same
trainer on a cluster by overriding the methods below `plan`. A *task* is a picklable function whose
first argument is the `Workers` it may use. A *handle* stands for a value that is kept somewhere; as
an argument of a task, alone or in a list, it is replaced by that value.
"""

import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from fastme import _native
from fastme.execution import budget
from fastme.execution.checkpoint import Checkpoint, prepare_folder
from fastme.execution.progress import Progress
from fastme.execution.reading import read_parts
from fastme.execution.spill import Kept, Store
from fastme.execution.threads import Workers
from fastme.feed import Batch, InputSplit

R = TypeVar("R")
Handle = Any
Call = tuple[Any, ...]  # a task and its arguments
Runs = list[tuple[int, int, int]]  # (which handle, first row, last row)

log = logging.getLogger("fastme")


class Job(Workers):
    """For a `with` block. If the block ends well, the checkpoint is removed."""

    remote = False
    reserved = 0  # bytes of the budget that the caller holds

    def __init__(
        self,
        threads: int | None = None,
        memory: int | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__(threads)
        self.memory = memory or budget.usual_memory()
        self.store = Store(self.memory, None if checkpoint is None else prepare_folder(checkpoint))
        self.checkpoint = Checkpoint(None if checkpoint is None else self.store)
        self.most_shard_workers = self.threads
        self.shard_workers: Workers = self  # the threads that may each have a shard in work
        self._peak_before, self._warned = budget.peak_bytes(), False

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *error: object) -> None:
        try:
            super().__exit__()
            if error[0] is None:
                self.checkpoint.clear()
                self._check_peak()
            elif isinstance(error[1], ValueError | TypeError) and self.checkpoint.fresh:
                self.checkpoint.clear()  # or it would refuse the corrected command
        finally:
            self.store.close()

    def plan(self, scale: int, n_rows: int, more: int = 0) -> None:
        """Divides the budget between the work in hand, with so many bytes `more` than usual, and
        the shards that stay in memory."""

        def needs(shard_workers: int) -> int:
            return budget.fixed_bytes(scale, n_rows, shard_workers) + more + self.reserved

        shard_workers = max(
            n for n in range(1, self.most_shard_workers + 1) if n == 1 or needs(n) <= self.memory
        )
        if shard_workers != self.shard_workers.threads:
            self.shard_workers = self.fewer(shard_workers)
        self.store.resize(max(0, self.memory - needs(shard_workers)))

    def row_counter(self, scale: int, progress: Progress, n_rows: int = 0) -> Callable[[int], None]:
        """A function to tell of each batch's rows, which plans anew as they add up."""
        counts = [n_rows]

        def on_rows(count: int) -> None:
            counts.append(count)
            if len(counts) % 8 == 0:
                self.plan(scale, sum(counts))
                progress(f"scanned {sum(counts):,} rows", 0)

        return on_rows

    def expect(self, needed: int) -> int:
        """What so many bytes that cannot spill leave of the budget. Past it, it warns once."""
        if needed > self.memory and not self._warned:
            self._warned = True
            log.warning(
                f"training needs about {needed / 1e6:,.0f} MB that cannot spill, which is over the "
                f"budget of {self.memory / 1e6:,.0f} MB; a lower max_vocabulary needs less"
            )
        return self.memory - needed

    def _check_peak(self) -> None:
        """For what no estimate foresaw. What the program held before the job does not count."""
        self.expect(budget.peak_bytes() - max(0, self._peak_before - budget.PROCESS))

    def end_stage(self) -> None:
        """What one stage of a large job has freed rarely suits the next, so the system gets it."""
        if arrow := sys.modules.get("pyarrow"):
            arrow.default_memory_pool().release_unused()
        _native.trim_heap()
        self._check_peak()

    def read(
        self,
        parts: Sequence[InputSplit],
        task: Callable[..., tuple[Any, R]],
        tick: Callable[[R], None],
        name: str | None = "part",
    ) -> list[tuple[Handle, R]]:
        """`task(workers, batch)` gives a value to keep and a summary, which `tick` also gets."""
        checkpoint = self.checkpoint if name else Checkpoint()
        found = [checkpoint.load(f"{name}-{i}") for i in range(len(parts))]
        missing = [i for i, results in enumerate(found) if results is None]
        for _, summary in (pair for results in found for pair in results or ()):
            tick(summary)

        def run(batch: Batch) -> tuple[Handle, R]:
            value, summary = task(self.fewer(1), batch)
            tick(summary)
            return self.store.keep(value), summary

        def finish(index: int, results: list[Any]) -> None:
            checkpoint.save(f"{name}-{missing[index]}", results)
            found[missing[index]] = results

        read_parts([parts[i] for i in missing], run, finish, self.shard_workers)
        return [pair for results in found for pair in results]

    def share(self, value: Any) -> Handle:
        """For a large argument that many tasks take. They must not change it."""
        return Kept(value)

    def adopt(self, value: Any) -> Handle:
        """For a shard that was made in this process."""
        return self.store.keep(value)

    def call(self, task: Callable[..., R], *args: Any, alone: bool = True) -> R:
        """The task's result. It is `alone` on a thread unless nothing else is running.

        It may change its plain arguments, but only its result is sure to show that.
        """
        return task(self.fewer(1) if alone else self, *map(_resolved, args))

    def relay(self, carried: Any, calls: Iterable[Call], on_result: Callable[[Any], None]) -> Any:
        """Makes the calls in turn. Each task takes the carried value after its own arguments, may
        change it, and returns it with a result. Returns that value as the last task left it."""
        for call in calls:
            carried, result = self.call(*call, carried)
            on_result(result)
        return carried

    def keep(
        self, name: str | None, task: Callable[..., tuple[Any, R]], args: Sequence[tuple[Any, ...]]
    ) -> list[tuple[Handle, R]]:
        """Calls the task with each of `args`. It gives a value to keep and a summary.
        With no `name`, they stay out of the checkpoint."""
        checkpoint = self.checkpoint if name else Checkpoint()

        def compute(i: int) -> tuple[Handle, R]:
            value, summary = self.call(task, *args[i])
            return self.store.keep(value), summary

        return self.shard_workers.map(
            lambda i: checkpoint.once(f"{name}-{i}", partial(compute, i)), range(len(args))
        )

    def regroup(self, handles: list[Handle], groups: list[Runs]) -> list[Handle]:
        """For each group, a handle of the list of its runs, each a `value.run(first, last)`."""
        return [[_Run(handles[i], first, last) for i, first, last in runs] for runs in groups]


class _Run(Kept):
    def __init__(self, whole: Kept, first: int, last: int) -> None:
        self.whole, self.bounds = whole, (first, last)

    def get(self, mapped: bool = True) -> Any:
        return self.whole.get().run(*self.bounds)


class _Values(Sequence[Any]):
    """Maps one file at a time, so that the pages of the others do not count as memory in use."""

    def __init__(self, handles: list[Kept]) -> None:
        self.handles = handles

    def __len__(self) -> int:
        return len(self.handles)

    def __getitem__(self, index: Any) -> Any:
        return self.handles[index].get()

    def clear(self) -> None:
        self.handles.clear()

    def __iter__(self) -> Iterator[Any]:
        return (handle.get() for handle in self.handles)


def _resolved(argument: Any) -> Any:
    if isinstance(argument, list) and argument and isinstance(argument[0], Kept):
        return _Values(argument)
    return argument.get() if isinstance(argument, Kept) else argument
