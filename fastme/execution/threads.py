"""Runs nogil kernels on threads that live for one call."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import islice
from numbers import Integral
from typing import Generic, TypeVar

from fastme.execution.cgroups import cpu_quotas

T = TypeVar("T")
R = TypeVar("R")


def thread_count(threads: int | None) -> int:
    """None or -1 is every core that affinity and CPU quota allow, -2 all but one, and so on."""
    if threads is not None and (not isinstance(threads, Integral) or threads == 0):
        raise ValueError(f"n_jobs must be a non-zero integer or None, not {threads!r}")
    if threads is not None and threads > 0:
        return int(threads)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min([cores or 1, *cpu_quotas()]) + 1 + (threads or -1))


class Workers:
    """A thread pool for a `with` block. Threads start when two tasks first arrive together."""

    def __init__(self, threads: int | None = None) -> None:
        self.threads = thread_count(threads)
        self._pool = ThreadPoolExecutor(self.threads, "fastme")
        self._pools = [self._pool]
        self._flags = [[False]]  # whether closing: these, then the Workers they are a part of

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        self._flags[0][0] = True
        for pool in self._pools:
            pool.shutdown(cancel_futures=True)

    def stop_if_closing(self) -> None:
        """For a long task to call between kernels, so that Ctrl-C need not wait for its end."""
        if any(flag[0] for flag in self._flags):
            raise CancelledError

    def fewer(self, threads: int) -> "Workers":
        """Workers of their own for a task to use, which stop when these do."""
        workers = Workers(threads)
        workers._flags += self._flags
        self._pools += workers._pools if threads > 1 else ()
        return workers

    def map(self, task: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """The results in the order of the items, whichever thread computed them."""
        items = list(items)
        if self.threads == 1 or len(items) < 2:
            return [task(item) for item in items]
        futures = [self._pool.submit(task, item) for item in items]
        # In short spells: a library's signal handler (polars') can keep Ctrl-C from ending a wait.
        while (state := wait(futures, 0.1, FIRST_EXCEPTION)).not_done:
            if any(future.exception() for future in state.done):
                break
        return [future.result() for future in futures]

    def stream(self, task: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """`map` for large results: it runs only a little ahead of the one being used."""
        if self.threads == 1:
            yield from map(task, items)
            return
        items = iter(items)
        futures = deque(self._pool.submit(task, item) for item in islice(items, self.threads))
        while futures:
            while wait([futures[0]], 0.1).not_done:
                pass
            futures.extend(self._pool.submit(task, item) for item in islice(items, 1))
            yield futures.popleft().result()


class Scratch(Generic[T]):
    """Lends each running task a reusable object, making no more than are in use at once."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self.idle: list[T] = []

    @contextmanager
    def borrow(self) -> Iterator[T]:
        try:
            item = self.idle.pop()
        except IndexError:
            item = self._make()
        yield item
        self.idle.append(item)  # not after an error, which may have left it half used
