"""Line-aligned files, as translation corpora come: each file is a column, each line a row."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import pyarrow as pa
import pyarrow.compute as pc

from . import stream
from .lines import open_lines
from .source import BATCH_ROWS, ReadOptions, Source

ABSENT = "none"  # in place of a file: that side is missing from every row


def open_parallel(paths: Sequence[str], options: ReadOptions) -> Source:
    """The columns are numbered from 1, and a blank line is a missing value. The files are read
    whole, so that no row is used before their lengths are known to agree."""
    if options.format not in (None, "lines"):
        raise ValueError(f"--parallel reads plain lines, not --format {options.format}")
    files = {path: _lines(path, options) for path in dict.fromkeys(paths) if path != ABSENT}
    if not files:
        raise ValueError("--parallel needs at least one file")
    (first, n_rows), *others = [(path, len(lines)) for path, lines in files.items()]
    for path, count in others:
        if count != n_rows:
            raise ValueError(
                f"{first} has {n_rows:,} lines but {path} has {count:,}; they must be line-aligned"
            )
    names = [str(number + 1) for number in range(len(paths))]
    table = pa.table([files.get(path, pa.nulls(n_rows, pa.string())) for path in paths], names)

    def read(columns: Sequence[str]) -> Iterator[pa.Table]:
        for start in range(0, n_rows, 8 * BATCH_ROWS):
            yield table.select(columns).slice(start, 8 * BATCH_ROWS)

    return Source(" + ".join(paths), "parallel", names, read, header=False)


def _lines(path: str, options: ReadOptions) -> pa.ChunkedArray:
    try:
        with ExitStack() as stack:
            chunks = stream.read_chunks(stream.open_binary(path, stack))
            _, blocks = stream.text_blocks(path, chunks, options.encoding)
            batches = open_lines(path, "lines", blocks).read(["text"])
            lines = pa.chunked_array([c for b in batches for c in b["text"].chunks], pa.string())
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return pc.if_else(pc.equal(lines, ""), None, lines)
