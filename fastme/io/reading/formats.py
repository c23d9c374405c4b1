"""Choosing a reader for a path."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

import pyarrow as pa

from fastme.io import stream
from fastme.io.paths import expand, format_of, uncompressed_name
from fastme.io.reading.lines import LABEL_PREFIX, open_lines
from fastme.io.reading.parallel import open_parallel
from fastme.io.source import Pending, ReadOptions, Source, fold, naming

Input = str | tuple[str, ...]  # a path, or the paths of line-aligned files


def inputs(paths: Sequence[str], options: ReadOptions) -> Sequence[Input]:
    """What to open, one after the other, with globs and folders of shards expanded."""
    return [tuple(paths)] if options.parallel else expand(paths, options.format)


def name_of(path: Input) -> str:
    if isinstance(path, tuple):
        return " + ".join(path)
    return "standard input" if path == "-" else path


@contextmanager
def open_source(path: Input, options: ReadOptions, name: str | None = None) -> Iterator[Source]:
    """Open a file, a folder, or standard input for "-". Errors inside the block name it, as do
    those of its batches."""
    name = name or name_of(path)

    def batches(names: Sequence[str], span: range | None = None) -> Iterator[Pending]:
        source.announce()
        with naming(name):
            for parse in source.batches(names, span):
                yield naming(name)(parse)

    with naming(name), ExitStack() as stack:
        source = _open(name, path, options, stack)
        yield replace(source, batches=batches)


def _open(name: str, path: Input, options: ReadOptions, stack: ExitStack) -> Source:
    # Each reader is imported when needed, to keep start-up short.
    if isinstance(path, tuple):
        return open_parallel(name, path, options)
    if os.path.isdir(path) and path != "-":
        from fastme.io.reading.folder import open_folder

        return open_folder(name, path, options)
    plain_name = uncompressed_name(path)
    format = options.format or format_of(plain_name)
    binary, direct = stream.open_binary(path, stack)
    again = os.path.abspath(path) if direct else None
    chunks = iter(partial(stream.read, binary, stream.BLOCK_BYTES), b"")
    if format == "xlsx":
        from fastme.io.reading.excel import open_workbook

        return open_workbook(name, io.BytesIO(stream.read_whole(chunks)), options)
    if format == "parquet":
        from fastme.io.reading.parquet import open_parquet

        return open_parquet(name, again or pa.py_buffer(stream.read_whole(chunks)))

    text = stream.Text(binary, options.encoding, again, options.live)
    notes = text.notes
    format = format or _recognise(text, plain_name.endswith(".json"), options, notes)
    source = _open_text(name, format, text, options)
    return replace(source, notes=[*notes, *source.notes])


def _open_text(name: str, format: str, text: stream.Text, options: ReadOptions) -> Source:
    if format in ("lines", "fasttext"):
        return open_lines(name, format, text)
    if format in ("csv", "tsv"):
        from fastme.io.reading.delimited import open_delimited

        return open_delimited(name, format, text, options)
    from fastme.io.reading.records import open_json, open_jsonl

    if format == "json" or re.match(rb"\s*\[\s*\{", text.start):
        return open_json(name, text, options)
    return open_jsonl(name, text, options)


def _has_column(start: bytes, number: int) -> bool:
    """Whether most lines have that many cells, and several. Prose has a space after a comma."""
    lines = start[:100_000].strip().splitlines()[:30]
    return any(
        2 * sum(len(re.findall(delimiter, line)) >= max(1, number - 1) for line in lines)
        > len(lines)
        for delimiter in (rb"\t", rb"\|", rb",(?![ \d])|^[^ ,]+,(?! )", rb";(?! )")
    )


def _recognise(text: stream.Text, named_json: bool, options: ReadOptions, notes: list[str]) -> str:
    """Tell a text format from its first lines."""
    start = text.start
    second = rb"(\{|\Z)" if text.arriving else rb"\{"  # it may be on its way
    if re.match(rb'\s*\{\s*".*\}\s*\n\s*' + second, start):
        return "jsonl"
    if named_json or re.match(rb'\s*((\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*\[\s*")', start):
        return "json"
    if re.match(rb"(?is)(\s*%[^\n]*\n)*\s*@relation\s.*?\n\s*@attribute\s", start[:100_000]):
        raise ValueError("this is Weka's ARFF format, which is not read; save it as CSV")
    lines = start[:100_000].strip().splitlines()
    if 2 * sum(LABEL_PREFIX.encode() in line for line in lines) > len(lines):
        return "fasttext"
    if options.lines_unless is None or options.delimiter or options.quote or options.escape:
        return "csv"
    if options.lines_unless[0].isdecimal() and _has_column(start, int(options.lines_unless[0])):
        notes.append("read as a table, as in training; --format lines overrides this")
        return "csv"
    first, *rest = (line.decode(errors="ignore") for line in start[:100_000].split(b"\n", 3)[:3])
    cells = re.split("[,;|\t]", first)
    names = {fold(cell.strip('"\r')) for cell in cells}
    wanted = {"text" if name.isdecimal() else fold(name) for name in options.lines_unless}
    header = wanted <= names or (len(cells) > 1 and "text" in names)
    # "Call, text, or write" is a sentence, unless rows of as many cells follow it.
    widths = [len(re.split("[,;|\t]", line)) for line in rest if line.strip()]
    if header and (not re.search("[,;] ", first) or min(widths, default=0) >= len(cells)):
        if len(cells) == 1:
            notes.append("the first line is read as a header; --format lines overrides this")
        return "csv"
    if len(cells) > 1:
        notes.append("read as one document a line; --format overrides this")
    return "lines"
