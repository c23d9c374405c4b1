"""A job's time beside its fastest peer's and its limit's, and what every section works with."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from subprocess import check_call
from typing import Any, NamedTuple

import numpy as np

from bench import corpora
from bench.peers import THREADS
from bench.peers.sets import Dataset
from bench.report import Check, Row
from bench.timing import Repeats, seconds
from bench.untuned.inputs import Shape
from fastme.execution.threads import Workers
from fastme.text.corpus import scan
from fastme.text.inputs import read_fields
from fastme.text.tokenizer import Tokenizer


class Limit(NamedTuple):
    name: str
    seconds: float


@dataclass
class Gap:
    job: str
    input: str
    seconds: float
    peers: dict[str, float]
    limit: Limit
    remark: str | None = None

    @property
    def speed_up(self) -> float:
        return min(self.peers.values(), default=np.inf) / self.seconds

    @property
    def over_limit(self) -> float:
        return self.seconds / self.limit.seconds

    def row(self) -> Row:
        row: Row = {"Job": self.job, "Input": self.input, "fastme, ms": 1e3 * self.seconds}
        if self.peers:
            name = min(self.peers, key=self.peers.__getitem__)
            row |= {"Fastest peer": name, "Its ms": 1e3 * self.peers[name]}
            row["Speed-up"] = Check(self.speed_up, 1)
        limit = {"Limit": self.limit.name, "Times the limit": f"{self.over_limit:.1f}"}
        return row | limit | {"Remark": self.remark}


@dataclass
class Bench:
    scratch: Path
    scale: float
    fasttext_new: Path | None
    repeats: Repeats = Repeats(runs=5, budget=0.4)
    _staged: dict[Shape, Dataset] = field(default_factory=dict)

    def dataset(self, shape: Shape) -> Dataset:
        if shape not in self._staged:
            self._staged[shape] = shape.stage(self.scratch, self.scale)
        return self._staged[shape]

    def best(self, function: Callable[..., object], *args: Any) -> float:
        return self.repeats.best(lambda: seconds(function, *args))

    @cached_property
    def bandwidth(self) -> float:
        """Bytes a second, read and written together, in copying arrays too large for the cache."""
        sources, targets = np.ones((2, THREADS, 64 << 20), np.uint8)
        with ThreadPoolExecutor(THREADS) as pool:
            copying = self.best(lambda: list(pool.map(np.copyto, targets, sources)))
        return 2 * sources.nbytes / copying

    @cached_property
    def scan_rate(self) -> float:
        """Bytes a second from ASCII strings to token ids, which every job on text must match."""
        texts = corpora.generate(max(1000, int(50_000 * self.scale))).texts
        return size_of(texts) / self.best(bare_scan, texts)

    @cached_property
    def start_up(self) -> float:
        return self.best(check_call, [sys.executable, "-c", "import numpy, pyarrow"])

    def reading(self, n_bytes: float) -> Limit:
        return Limit("memory bandwidth", n_bytes / self.bandwidth)

    def reading_matrix(self, matrix: Any) -> Limit:
        return self.reading(matrix.data.nbytes + matrix.indices.nbytes)

    def scanning(self, texts: list[str]) -> Limit:
        return Limit("scan rate", size_of(texts) / self.scan_rate)

    def starting(self, texts: list[str]) -> Limit:
        return Limit("imports + scan rate", self.start_up + self.scanning(texts).seconds)


def size_of(texts: list[str]) -> int:
    return len("".join(texts).encode())


def bare_scan(texts: list[str]) -> None:
    with Workers(THREADS) as workers:
        scan(read_fields(texts, Tokenizer())[0], Tokenizer(), workers, sort=False)
