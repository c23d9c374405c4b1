"""Clocks, the repetition rule, fresh processes and their memory."""

import os
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


def timed(function: Callable[..., T], *args: Any) -> tuple[float, T]:
    """Wall-clock seconds of one call, and its result."""
    start = time.perf_counter()
    result = function(*args)
    return time.perf_counter() - start, result


def seconds(function: Callable[..., object], *args: Any) -> float:
    return timed(function, *args)[0]


@dataclass(frozen=True)
class Repeats:
    """One rule for every contender: the best of `runs`, or of as many as fill `budget` seconds."""

    runs: int = 5
    budget: float = 3.0

    def best(self, measure: Callable[[], float], first: float | None = None) -> float:
        """The least that `measure` returns; `first` is a run that was already made."""
        times = [measure() if first is None else first]
        while len(times) < self.runs and sum(times) < self.budget:
            times.append(measure())
        return min(times)


def in_fresh_process(function: Callable[..., T], *args: Any) -> T:
    """Call a module-level function in a new interpreter, which shares no heap with this one."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def limit_threads(threads: int) -> None:
    """Give processes started from now on `threads` cores and OpenBLAS's own choice of kernel."""
    os.environ.update(OMP_NUM_THREADS=str(threads), OPENBLAS_NUM_THREADS=str(threads))
    for override in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(override, None)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])


def peak_megabytes() -> float:
    """This process's highest resident size so far.

    On Linux `ru_maxrss` starts from the parent's mark, even after exec; `VmHWM` starts afresh.
    """
    if sys.platform == "linux":
        status = Path("/proc/self/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # bytes on macOS
