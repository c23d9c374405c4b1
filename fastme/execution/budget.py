"""How much memory a job may use, and how it is divided."""

import os
import resource
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from fastme.execution import cgroups

USUAL_VOCABULARY = 1 << 21
LEAST_SCALE = 1 << 18  # a smaller vocabulary does not make the sample or the shards smaller
SAMPLE_TOKENS_A_TERM = 8
SHARD_ENTRIES_A_TERM = 3

# Bytes that cannot spill, as measured on the default model.
PROCESS = 200_000_000
A_TERM = 200  # the model and its sums
A_WORKER_TERM = 70  # the shard that one thread works on
A_ROW = 100  # labels, weights and folds


@cache
def usual_memory() -> int:
    """Half of the machine's memory, or of the limit of any control group the process is in."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for path in _limit_files():
        with suppress(OSError, ValueError):  # absent, or "max"
            limits.append(int(path.read_text()))
    return min(limits) // 2


def _limit_files(root: str = "/") -> list[Path]:
    names = "memory.max", "memory.limit_in_bytes"  # in versions 2 and 1 of the interface
    return [folder / name for folder in cgroups.folders("memory", root) for name in names]


def peak_bytes() -> int:
    """The most memory that this process has held."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def scale_of(max_vocabulary: int | str) -> int:
    """The number of terms that the sample and the shards are sized for."""
    return max(LEAST_SCALE, USUAL_VOCABULARY if isinstance(max_vocabulary, str) else max_vocabulary)


def fixed_bytes(scale: int, n_rows: int, shard_workers: int) -> int:
    """What a job needs beside the shards it keeps, with so many of them in work at a time."""
    return PROCESS + scale * (A_TERM + shard_workers * A_WORKER_TERM) + n_rows * A_ROW
