"""Choosing a reader for a path."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import pyarrow as pa

from . import stream
from .lines import LABEL_PREFIX, open_lines
from .parallel import open_parallel
from .source import ReadOptions, Source, fold, log

_ENDINGS = {
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **dict.fromkeys((".tsv", ".tab"), "tsv"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    ".csv": "csv",
    ".xlsx": "xlsx",
}


def format_of(path: str) -> str | None:
    """The format that a path's ending names."""
    return _ENDINGS.get(os.path.splitext(path)[1].lower())


def inputs(paths: Sequence[str], options: ReadOptions) -> Sequence[str | tuple[str, ...]]:
    """What to open, one after the other. Line-aligned files are opened together."""
    return [tuple(paths)] if options.parallel else paths


@contextmanager
def open_source(path: str | tuple[str, ...], options: ReadOptions) -> Iterator[Source]:
    """Open a file, a folder, or standard input for "-". Errors inside the block name it."""
    if isinstance(path, tuple):
        yield open_parallel(path, options)
        return
    name = "standard input" if path == "-" else path
    try:
        with ExitStack() as stack:
            yield _open(name, path, options, stack)
    except (ValueError, pa.ArrowException) as error:
        raise ValueError(f"{name}: {error}") from None


def _open(name: str, path: str, options: ReadOptions, stack: ExitStack) -> Source:
    # Each reader is imported when needed, to keep start-up short.
    if os.path.isdir(path) and path != "-":
        from .folder import open_folder

        return open_folder(path, options)
    stem, ending = os.path.splitext(path.lower())
    format = options.format or format_of(stem if ending in stream.COMPRESSED_ENDINGS else path)
    binary = stream.open_binary(path, stack)
    if format in ("parquet", "xlsx"):
        if not binary.seekable() or path == "-" or ending in stream.COMPRESSED_ENDINGS:
            binary = io.BytesIO(b"".join(stream.read_chunks(binary)))
        if format == "xlsx":
            from .excel import open_workbook

            return open_workbook(name, binary, options)
        from .parquet import open_parquet

        return open_parquet(name, binary)

    start, blocks = stream.text_blocks(name, stream.read_chunks(binary), options.encoding)
    format = format or _recognise(start, ".json" in (ending, os.path.splitext(stem)[1]), options)
    if format in ("lines", "fasttext"):
        return open_lines(name, format, blocks)
    if format in ("csv", "tsv"):
        from .delimited import open_delimited

        return open_delimited(name, format, start, blocks, options)
    from .records import open_json, open_jsonl

    if format == "json" or re.match(rb"\s*\[\s*\{", start):
        return open_json(name, blocks)
    return open_jsonl(name, start, blocks, options.whole)


def _recognise(start: bytes, named_json: bool, options: ReadOptions) -> str:
    """Tell a text format from its first lines."""
    if re.match(rb'\s*\{\s*".*\}\s*\n\s*\{', start):
        return "jsonl"
    if named_json or re.match(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', start):
        return "json"
    lines = start[:100_000].strip().splitlines()
    if 2 * sum(LABEL_PREFIX.encode() in line for line in lines) > len(lines):
        return "fasttext"
    if options.lines_unless is None:
        return "csv"
    first_line = start[: start.find(b"\n")][:10_000].decode(errors="ignore")
    cells = {fold(cell.strip('"\r')) for cell in re.split("[,;|\t]", first_line)}
    if set(map(fold, options.lines_unless)) <= cells or (len(cells) > 1 and "text" in cells):
        return "csv"
    if len(cells) > 1:
        log.info("read as one document a line; --format overrides this")
    return "lines"
