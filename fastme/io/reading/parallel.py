"""Line-aligned files, as translation corpora come: each file is a column, each line a row."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from os.path import basename

import pyarrow as pa
import pyarrow.compute as pc

from fastme.io import stream
from fastme.io._rows import whole_lines
from fastme.io.reading.lines import split_lines
from fastme.io.source import Pending, ReadOptions, Source, log, naming

ABSENT = "none"  # in place of a file: that side is missing from every row


def open_parallel(name: str, paths: Sequence[str], options: ReadOptions) -> Source:
    """The columns are numbered from 1, and a blank line is a missing value. The lines of files are
    counted first, so that no row is used before they agree; those of pipes only at their end."""
    if options.format not in (None, "lines"):
        raise ValueError(f"--parallel reads plain lines, not --format {options.format}")
    files = [path for path in dict.fromkeys(paths) if path != ABSENT]
    if not files:
        raise ValueError("--parallel needs at least one file")
    columns = {str(number): path for number, path in enumerate(paths, 1)}

    def table(lines: dict[str, pa.Array], names: Sequence[str]) -> pa.Table:
        # An array, since older Arrows misplace a slice's text beside a null scalar.
        nulls = pa.nulls(len(lines[files[0]]), pa.string())
        found = {path: pc.if_else(pc.equal(it, ""), nulls, it) for path, it in lines.items()}
        found[ABSENT] = nulls
        return pa.table({name: found[columns[name]] for name in names})

    def batches(names: Sequence[str], span: range | None = None) -> Iterator[Pending]:
        regular = [path for path in files if not stream.is_pipe(path)]
        _check_counts({path: _count(_blocks(path, options, quiet=True)) for path in regular})
        readers = {path: _blocks(path, options) for path in files}
        held, done = dict.fromkeys(files, pa.array([], pa.string())), 0
        while True:
            for path in files:
                if not len(held[path]) and (block := next(readers[path], None)):
                    with naming(path):
                        held[path] = split_lines(block)
            if not (rows := min(map(len, held.values()))):
                break
            yield partial(table, {path: lines[:rows] for path, lines in held.items()}, names)
            held, done = {path: lines[rows:] for path, lines in held.items()}, done + rows
        _check_counts({path: done + len(held[path]) + _count(readers[path]) for path in files})

    return Source(name, "parallel", list(columns), batches, header=False)


def _blocks(
    path: str, options: ReadOptions, quiet: bool = False
) -> Generator[stream.Block, None, None]:
    with naming(path), ExitStack() as stack:
        text = stream.Text(stream.open_binary(path, stack)[0], options.encoding)
        for note in () if quiet else text.notes:
            log.info(f"{path}: {note}")
        yield from text.blocks()


def _count(blocks: Iterator[stream.Block]) -> int:
    return sum(whole_lines(block.data)[1] for block in blocks)


def _check_counts(counts: dict[str, int]) -> None:
    first, n_rows = next(iter(counts.items()), ("", 0))
    for path, count in counts.items():
        if count != n_rows:
            raise ValueError(
                f"{basename(first)} has {n_rows:,} lines but {basename(path)} has {count:,}; "
                "they must be line-aligned"
            )
