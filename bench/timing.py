"""Clocks, the repetition rule, fresh processes and their memory."""

import ctypes
import gc
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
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


class Command:
    """A call of `fastme ARGUMENTS` in a new process, which returns what it prints."""

    # A child's mark starts from its parent's, so a small process stands between.
    _PEAK = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )

    def __init__(self, *arguments: object) -> None:
        self._words = [sys.executable, "-m", "fastme", *map(str, arguments)]
        self._folder = Path(find_spec("fastme").origin).parents[1]  # the same copy of fastme

    def __call__(self) -> str:
        return self._run(self._words)

    def peak_megabytes(self) -> float:
        peak = int(self._run([sys.executable, "-S", "-c", self._PEAK, *self._words]))
        return peak * (1024 if sys.platform == "linux" else 1) / 1e6

    def _run(self, words: list[str]) -> str:
        done = subprocess.run(words, cwd=self._folder, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr.strip())
        return done.stdout


def peak_rise(call: Callable[[], object]) -> float:
    """Megabytes of resident memory that a call adds at its peak; all of them for a `Command`.

    Freed memory goes back to the system first, or the call would reuse it unseen. Only Linux can
    reset the mark: elsewhere this is the rise over the process's earlier peak.
    """
    if isinstance(call, Command):
        return call.peak_megabytes()
    gc.collect()
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    if sys.platform == "linux":
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)
        Path("/proc/self/clear_refs").write_text("5")
    before = peak_megabytes()
    call()
    return max(peak_megabytes() - before, 0.0)
