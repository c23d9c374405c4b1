"""One output for each input: their names, and the receipts that let a rerun skip them.

Some readers take every file below a folder for a shard, hidden or not. So a receipt is no file, but
the name of an empty folder: the job's tag, a count of rows, and a digest of all that made the file.
"""

import glob
import hashlib
import os
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from fastme.io.compression import split_compression
from fastme.io.paths import format_of, walk
from fastme.io.reading.formats import Input, name_of
from fastme.io.source import ReadOptions, naming
from fastme.io.stream import is_pipe
from fastme.io.writing.writers import TEXT_FORMATS, Output, output_format

STATE = ".fastme"  # inside the output folder; it mirrors it with receipts
SCORES = os.path.join(STATE, ".scores")  # likewise, with the saved scores of --top
TAG = 16  # the characters of a job's fingerprint that start its receipts

# Calls task(job, pipeline, item) for each item, on threads or on a cluster.
Runner = Callable[[Callable[..., Any], Sequence[Any]], list[Any]]


class Cut(NamedTuple):
    """Keep the rows whose key is above `least`, and the first `ties` that equal it."""

    least: int
    ties: int


@dataclass(frozen=True)
class OutputShard:
    source: Input
    output: Output
    target: str = ""  # if it has an output to itself
    receipt: str = ""  # the folder that holds its receipt
    scores: str = ""  # where --top saves them
    job: str = "0" * TAG  # the job's fingerprint
    stamp: str = ""  # the input's, before it was read
    cut: Cut | None = None

    def identity(self) -> str:
        return self.job + repr((self.stamp, self.output, self.cut))

    def check_unchanged(self) -> None:
        if stamp_of(self.source) != self.stamp:
            raise ValueError(f"{name_of(self.source)}: it changed while it was read; run again")


def stamp_of(source: Input) -> str:
    """Changes when a file does: no program can set the time of the last status change."""
    paths = [source] if isinstance(source, str) else list(filter(os.path.exists, source))
    if any(map(is_pipe, paths)):
        raise ValueError(f"{name_of(source)}: --top and an output folder need files, not a pipe")
    files = [f for p in paths for f in (sorted(walk(Path(p))) if os.path.isdir(p) else [p])]
    found = [(os.path.realpath(file), os.stat(file)) for file in files]
    stamps = [(path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path, stat in found]
    return repr(stamps) if len(stamps) == 1 else f"{zlib.crc32(ascii(stamps).encode())}"


def once(path: str, receipt: str, identity: str, write: Callable[[], int]) -> tuple[int, bool]:
    """Calls `write`, which makes `path` and counts its rows, unless the receipt shows that the
    file is whole and was made the same way. Returns the count, and whether it was skipped."""

    def name(rows: int | str) -> str:
        digest = hashlib.sha256(ascii((identity, _checksum(path))).encode()).hexdigest()
        return f"{identity[:TAG]}-{rows}-{digest[:32]}"

    os.makedirs(os.path.dirname(path), exist_ok=True)
    os.makedirs(receipt, exist_ok=True)  # the file is ours, even if the process dies before its end
    for saved in Path(receipt).glob("*-*-*"):
        count = saved.name.split("-")[-2]
        if os.path.exists(path) and saved.name == name(count):
            return int(count), True
        saved.rmdir()
    rows = write()
    Path(receipt, name(rows)).mkdir()
    return rows, False


def _checksum(path: str) -> tuple[int, int]:
    crc = 0
    with open(path, "rb") as file:
        while chunk := file.read(1 << 20):
            crc = zlib.crc32(chunk, crc)
        return file.tell(), crc


def plan(
    given: Sequence[str],
    sources: Sequence[Input],
    folder: str,
    ending: str | None,
    options: ReadOptions,
    job: str,
    formula_guard: bool,
) -> list[OutputShard]:
    """Names the outputs by the inputs' paths below the folder that holds all that was `given`."""
    folder = os.path.abspath(folder)
    root = os.path.commonpath([_root(path, sources) for path in given])
    shards: dict[str, OutputShard] = {}
    for source in sources:
        if not isinstance(source, str):
            raise ValueError("--parallel files make one table, so name an output file")
        stamp = stamp_of(source)
        name = _renamed(os.path.relpath(source, root), ending, options.format)
        target, output = os.path.join(folder, name), output_format(name)
        if output.format == "parquet" == format_of(source):
            from fastme.io.writing.parquet_writer import codec_of

            with naming(source):
                output = Output("parquet", codec_of(source))
        output = output._replace(formula_guard=formula_guard)
        key = os.path.realpath(target).casefold()  # as some file systems compare names
        if key in shards:
            raise ValueError(f"{shards[key].source} and {source} would both be written to {target}")
        receipt, scores = os.path.join(folder, STATE, name), os.path.join(folder, SCORES, name)
        source = os.path.abspath(source)
        shards[key] = OutputShard(source, output, target, receipt, scores, job, stamp)
    return list(shards.values())


def _root(path: str, sources: Sequence[Input]) -> str:
    """A folder of shards, a glob's fixed start, or the folder that holds a single input."""
    if not os.path.lexists(path):
        path = os.path.expanduser(path)
        while glob.escape(path) != path and not os.path.isdir(path):
            path = os.path.dirname(path)
    whole = os.path.abspath(path)
    return whole if os.path.isdir(whole) and path not in sources else os.path.dirname(whole)


def _renamed(name: str, ending: str | None, format: str | None) -> str:
    """An input that is of no writable format gives JSON Lines, compressed as it was."""
    plain, compression = split_compression(name)
    known = format_of(plain)
    stem = os.path.splitext(plain)[0] if known or plain.endswith((".json", ".txt")) else plain
    if ending:
        return f"{stem}.{ending.lstrip('.')}"
    format = format or known
    if format in ("parquet", "xlsx"):
        compression = ""
    elif format not in TEXT_FORMATS:
        format = "jsonl"
    return (plain if format == known else f"{stem}.{format}") + compression
