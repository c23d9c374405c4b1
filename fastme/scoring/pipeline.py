"""Running batches on all threads, with a bounded number under way and results in order."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any, TypeVar

from fastme.execution import budget
from fastme.execution.threads import Workers, thread_count

T = TypeVar("T")
R = TypeVar("R")
_SPELL = 0.1  # seconds; waits are short, so that Ctrl-C and another stream's error end them
THREAD_BYTES = 200_000_000  # two batches under way, an open input, and its results held back


def usable_threads(threads: int | None) -> int:
    """Each thread costs memory, and past two a core, of which one may wait, gains nothing."""
    affordable = (budget.usual_memory() - budget.PROCESS) // THREAD_BYTES
    return max(1, min(thread_count(threads), 2 * thread_count(None), affordable))


class Pipeline:
    """For a `with` block. Its streams share the threads, and one window of batches."""

    def __init__(self, threads: int | None) -> None:
        self._readers = Workers(usable_threads(threads))
        self.threads = self._readers.threads
        self._pool = ThreadPoolExecutor(self.threads, "fastme")
        self._window = threading.Semaphore(2 * self.threads + 1)
        self._cores = threading.Semaphore(self.threads)  # reading counts as work too
        self._errors: list[BaseException] = []

    def __enter__(self) -> "Pipeline":
        return self

    def __exit__(self, *_: object) -> None:
        self._errors.append(CancelledError())
        self._readers.__exit__()
        self._pool.shutdown()

    def wait(self, ready: Callable[..., bool]) -> None:
        """Calls `ready(timeout=...)` until it is true, unless the whole job has failed."""
        while not self._errors:
            if ready(timeout=_SPELL):
                return
        raise CancelledError

    def side_by_side(self, task: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Maps tasks that each call `stream`. They start in order, and one failure ends all."""

        def guarded(item: T) -> R:
            try:
                self.wait(lambda timeout: True)
                return task(item)
            except BaseException as error:
                self._errors.append(error)
                raise

        try:
            return self._readers.map(guarded, items)
        except CancelledError:
            raise self._errors[0] from None

    def stream(
        self,
        batches: Iterable[Callable[[], T]],
        write: Callable[[T], object],
        pace: Callable[[], None] = lambda: None,
    ) -> None:
        """Iterates on this thread, calling `pace` before each step; runs the batches on any; and
        writes each result once those before it are written, even while the next is awaited."""
        if self.threads == 1:
            for batch in batches:
                write(batch())
            return
        pending: deque[Future[T]] = deque()
        errors: list[BaseException] = []
        writing, finished = threading.Lock(), threading.Semaphore(0)

        def run(batch: Callable[[], T]) -> Any:
            with self._cores:
                return None if errors else batch()

        def write_ready(_: object) -> None:
            # Whoever holds the lock looks again after it, so no thread waits to write.
            while _first_is_done(pending) and writing.acquire(blocking=False):
                while _first_is_done(pending):
                    try:
                        result = pending.popleft().result()
                        if not errors:
                            write(result)
                    except BaseException as error:
                        errors.append(error)
                    self._window.release()
                    finished.release()
                writing.release()

        started, steps = 0, iter(batches)
        try:
            while not errors:
                pace()
                self.wait(self._window.acquire)
                with self._cores:
                    step = next(steps, None)
                if step is None:
                    self._window.release()
                    break
                pending.append(future := self._pool.submit(run, step))
                future.add_done_callback(write_ready)
                started += 1
                del step, future
        except KeyboardInterrupt as error:
            errors.insert(0, error)
        finally:  # nothing may be written once the caller has closed the output
            for _ in range(started):
                finished.acquire()
        if errors:
            raise errors[0]


def _first_is_done(pending: deque[Future[T]]) -> bool:
    try:
        return pending[0].done()
    except IndexError:  # another thread may take it between a test and the look-up
        return False
