"""A training job whose shards lie on Dask workers.

Workers hold only values that never change and that Dask can compute again from the input files.
All state that changes, such as weights, is a task's argument, and the changed copy is its result.
So the loss of a worker costs time and changes nothing.
"""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, TypeVar

import cloudpickle
import dask
import numpy as np
from distributed import Client, Future, get_worker

from fastme.execution import spill_files
from fastme.execution.job import Call, Handle, Job, Runs
from fastme.execution.threads import Workers
from fastme.feed import InputSplit
from fastme.version import __version__

R = TypeVar("R")


class Box:
    """A value that Dask does not look into, whose size it knows, and whose arrays stay aligned."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __sizeof__(self) -> int:
        return sum(map(len, spill_files.flatten(self.value, cloudpickle.Pickler)))

    def __reduce__(self) -> tuple[Any, ...]:
        return _boxed, tuple(
            spill_files.as_arrays(spill_files.flatten(self.value, cloudpickle.Pickler))
        )


def _boxed(*arrays: Any) -> Box:
    return Box(spill_files.unflatten(spill_files.copied(arrays)))


class ClusterJob(Job):
    """`threads`, `memory` and `checkpoint` concern this process, which holds the model."""

    remote = True

    def __init__(
        self,
        client: Client,
        threads: int | None = None,
        memory: int | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> None:
        # An adaptive cluster starts no worker until there is a task for it.
        first = client.submit(_version, pure=False)
        versions = {first.result(), *client.run(_version).values()}
        if versions != {__version__}:
            raise ValueError(
                f"this is fastme {__version__}, but the workers have {sorted(versions)}"
            )
        super().__init__(threads, memory, checkpoint)
        self.client = client
        self._count_workers()
        # Weights are task arguments on purpose: scattered data would be lost with its worker.
        self._quiet = dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})

    def __exit__(self, *error: object) -> None:
        with self._quiet:
            super().__exit__(*error)

    def _count_workers(self) -> None:
        threads = max(1, sum(self.client.nthreads().values()))
        self.most_shard_workers = 2 * threads  # each has a task waiting

    def _submit(self, task: Callable[..., Any], args: Sequence[Any], alone: bool = True) -> Future:
        handles = {i: argument for i, argument in enumerate(args) if _is_handle(argument)}
        plain = [None if i in handles else argument for i, argument in enumerate(args)]
        sealed = spill_files.flatten((task, plain, list(handles), alone), cloudpickle.Pickler)
        name = getattr(task, "__name__", type(task).__name__).strip("_")
        key = f"fastme_{name}-{os.urandom(16).hex()}"
        return self.client.submit(
            _run, Box(spill_files.as_arrays(sealed)), *handles.values(), key=key
        )

    def _result(self, future: Future) -> Any:
        done = threading.Event()
        future.add_done_callback(lambda _: done.set())
        while not done.wait(0.1):
            self.stop_if_closing()
        return future.result().value

    def _pair(self, future: Future) -> list[Future]:
        return self.client.map(_item, [future] * 2, range(2), pure=False)

    def read(
        self,
        parts: Sequence[InputSplit],
        task: Callable[..., tuple[Any, R]],
        tick: Callable[[R], None],
        name: str | None = "part",
    ) -> list[tuple[Handle, R]]:
        # A part gives up its inputs, so that Dask can free each once it has been scanned.
        reads = [self._submit(_read, (p, task, *vars(p).pop("inputs", ()))) for p in parts]
        found = []
        for i, sums in enumerate([self._submit(_summaries, [future]) for future in reads]):
            summaries = self._result(sums)
            keys = [Box((batch, own.skeletons)) for batch, own in enumerate(summaries)]
            values = self.client.map(_same_rows, [reads[i]] * len(keys), keys, pure=False)
            reads[i] = None  # type: ignore[call-overload]
            for value, summary in zip(values, summaries, strict=True):
                tick(summary)
                found.append((value, summary))
        self._count_workers()  # an adaptive cluster has grown by now
        return found

    def share(self, value: Any) -> Handle:
        return self._submit(_same, [value])

    adopt = share

    def call(self, task: Callable[..., R], *args: Any, alone: bool = True) -> R:
        return self._result(self._submit(task, args, alone))

    def relay(self, carried: Any, calls: Iterable[Call], on_result: Callable[[Any], None]) -> Any:
        """The value goes from worker to worker, and comes back only at the end."""
        for call in calls:
            carried, result = self._pair(self._submit(_on_copy, (*call, carried)))
            on_result(self._result(result))
        return self._result(carried) if _is_handle(carried) else carried

    def keep(
        self, name: str | None, task: Callable[..., tuple[Any, R]], args: Sequence[tuple[Any, ...]]
    ) -> list[tuple[Handle, R]]:
        pairs = [self._pair(self._submit(task, own)) for own in args]
        return [(value, self._result(summary)) for value, summary in pairs]

    def regroup(self, handles: list[Handle], groups: list[Runs]) -> list[Handle]:
        """Each run is cut where its batch lies, and then sent to where its shard will."""

        def gather(runs: Runs) -> Future:
            by_batch = {i: Box([*own]) for i, own in groupby(runs, itemgetter(0))}
            batches = [handles[i] for i in by_batch]
            parts = self.client.map(_cut, batches, [*by_batch.values()], pure=False)
            return self._submit(_chained, [parts])

        return list(map(gather, groups))


def _is_handle(argument: Any) -> bool:
    return isinstance(argument[0] if isinstance(argument, list) and argument else argument, Future)


def _version() -> str:
    return __version__


def _run(sealed: Box, *boxes: Any) -> Box:
    """The arguments are copied, so a task that changes them can be run again."""
    task, args, places, alone = spill_files.unflatten(spill_files.copied(sealed.value))
    for place, box in zip(places, boxes, strict=True):
        args[place] = [own.value for own in box] if isinstance(box, list) else _opened(box)
    with Workers(1 if alone else get_worker().state.nthreads) as workers:
        return Box(task(workers, *args))


def _on_copy(workers: Workers, task: Callable[..., R], *args: Any) -> R:
    """The last argument may be another task's result, which must stay as it is."""
    return task(workers, *args[:-1], _boxed(*spill_files.flatten(args[-1])).value)


def _opened(value: Any) -> Any:
    return value.value if isinstance(value, Box) else value


def _read(workers: Workers, part: Any, task: Callable[..., Any], *inputs: Any) -> list[Any]:
    return [task(workers, batch()) for batch in part(*inputs)]


def _summaries(workers: Workers, results: list[Any]) -> list[Any]:
    return [summary for _, summary in results]


def _same(workers: Workers, value: Any) -> Any:
    return value


def _item(box: Box, index: int) -> Box:
    return Box(box.value[index])


def _same_rows(results: Box, expected: Box) -> Box:
    """One batch's value. The client keeps the labels of the first reading, so a second one, after
    the loss of a worker, must give rows with the same fingerprints."""
    batch, prints = expected.value
    for value, summary in results.value[batch : batch + 1]:
        if np.array_equal(summary.skeletons, prints):
            return Box(value)
    raise ValueError(
        "a worker was lost, and its input gave other rows when it was read again; "
        "seed any random step of the DataFrame, and leave files unchanged during training"
    )


def _cut(box: Box, runs: Box) -> Box:
    """Copies, so that the batch can be freed."""
    return _boxed(
        *spill_files.flatten([box.value.run(first, last) for _, first, last in runs.value])
    )


def _chained(workers: Workers, lists: list[list[Any]]) -> list[Any]:
    return [*chain(*lists)]
