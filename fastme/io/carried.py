"""Opening an input whose rows are to be answered as they come, and written back unchanged."""

import io
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from . import columns, formats, stream
from .arriving import ArrivingText
from .header import SAMPLE_ROWS, find_header
from .paths import uncompressed_name
from .source import Pending, ReadOptions, Source, as_text, log, naming
from .text_writer import RECORD
from .verbatim import JsonLines, mixed_column


class Carried(NamedTuple):
    table: pa.Table  # holds the text columns
    kept: pa.Table
    clashes: list[str]  # kept fields, not known before, that are named like an added column


class Carrier:
    def __init__(self, source: Source, keep: Sequence[str]) -> None:
        self.source, self.everything = source, "all" in keep
        asked = source.columns if self.everything or not source.columns else keep
        self.keep = list(dict.fromkeys(columns.require(source, name) for name in asked))

    def batches(
        self, text: list[str], keep: list[str], added: list[str]
    ) -> Iterator[Callable[[], Carried]]:
        """At least one, so that an input with no rows still gives its columns."""
        names = list(dict.fromkeys(text + keep))
        parse: Pending | None = None
        for parse in self.source.batches(names):
            yield partial(_selected, parse, keep)
        if parse is None:
            yield partial(_selected, partial(self._no_rows, names), keep)

    def _no_rows(self, names: list[str]) -> pa.Table:
        table = pa.table({name: pa.array([], pa.string()) for name in names})
        if self.source.format == "parquet" and os.path.isfile(self.source.name):
            schema = pa.parquet.read_schema(self.source.name)
            return pa.schema(
                (schema if n in schema.names else table.schema).field(n) for n in names
            ).empty_table()
        return table


def _selected(parse: Pending, keep: list[str]) -> Carried:
    table = parse()
    return Carried(table, table.select(keep), [])


class _Watched:
    """Stands in for a `Text`, and remembers the last block that it handed out."""

    def __init__(self, text: stream.Text) -> None:
        self.text, self.start, self.spans = text, text.start, text.spans

    def blocks(self, span: range | None = None) -> Iterator[stream.Block]:
        for block in self.text.blocks(span):
            self.latest = block
            yield block


class _JsonCarrier(Carrier):
    """From JSON Lines to JSON Lines. Only the text is parsed; what is kept is copied as bytes."""

    def __init__(self, name: str, text: stream.Text, keep: Sequence[str]) -> None:
        from .records import open_jsonl

        self.watched = _Watched(text)
        super().__init__(open_jsonl(name, self.watched, False), keep)  # type: ignore[arg-type]

    def batches(
        self, text: list[str], keep: list[str], added: list[str]
    ) -> Iterator[Callable[[], Carried]]:
        def carry(parse: Pending, block: stream.Block) -> Carried:
            table = parse()
            lines = JsonLines(block, len(table))
            if self.everything:
                return Carried(table, pa.table({RECORD: lines.unclosed()}), lines.holding(added))
            return Carried(table, pa.table({name: lines.values(name) for name in keep}), [])

        for parse in self.source.batches(text):
            yield partial(carry, parse, self.watched.latest)


class _SheetCarrier(Carrier):
    """From a workbook to a workbook. Each cell keeps its own type."""

    def __init__(self, name: str, data: bytes, keep: Sequence[str], options: ReadOptions) -> None:
        from .excel import open_workbook

        self.data, self.options = data, options
        super().__init__(open_workbook(name, io.BytesIO(data), options), keep)

    def batches(
        self, text: list[str], keep: list[str], added: list[str]
    ) -> Iterator[Callable[[], Carried]]:
        from .excel import _titles, require

        book = require("python_calamine").CalamineWorkbook.from_filelike(io.BytesIO(self.data))
        titles = _titles(book.sheet_names, self.options.sheet)
        sheets = (book.get_sheet_by_name(title, load_merged_cells=False) for title in titles)
        headed = (
            (find_header([list(map(as_text, r)) for r in rows[:SAMPLE_ROWS]], self.options), rows)
            for rows in (sheet.to_python() for sheet in sheets)
            if rows
        )
        header, rows = max(headed, key=lambda found: found[0].recognised)
        places, start = {name: header.names.index(name) for name in keep}, header.body
        for table in self.source.read(text):
            own, start = rows[start : start + len(table)], start + len(table)
            kept = {
                name: mixed_column([None if row[place] == "" else row[place] for row in own])
                for name, place in places.items()
            }
            yield partial(Carried, table, pa.table(kept), [])


@contextmanager
def open_carried(
    path: formats.Input, options: ReadOptions, keep: Sequence[str], output: str
) -> Iterator[Carrier]:
    """`keep` may hold "all", and `output` is a format. Errors inside the block name the input."""
    name, options = formats.name_of(path), replace(options, whole="all" in keep)
    with naming(name), ExitStack() as stack:
        carrier = None
        if isinstance(path, str) and (path == "-" or not os.path.isdir(path)):
            carrier = _open_file(name, path, options, keep, output, stack)
        yield carrier or Carrier(stack.enter_context(formats.open_source(path, options)), keep)


def _open_file(
    name: str, path: str, options: ReadOptions, keep: Sequence[str], output: str, stack: ExitStack
) -> Carrier | None:
    """None if the input needs nothing that `open_source` lacks."""
    format = options.format or formats.format_of(uncompressed_name(path))
    if format == output == "xlsx" and keep:
        chunks = iter(partial(stream.read, stream.open_binary(path, stack)[0], 1 << 20), b"")
        return _SheetCarrier(name, bytes(stream.read_whole(chunks)), keep, options)
    verbatim = bool(keep) and output == "jsonl" and format in (None, "jsonl")
    if format in ("parquet", "xlsx") or not (verbatim or stream.is_pipe(path)):
        return None
    binary, _ = stream.open_binary(path, stack)
    arriving = stream.is_pipe(path) and isinstance(getattr(binary, "raw", None), io.FileIO)
    text = (ArrivingText if arriving else stream.Text)(binary, options.encoding)
    more = isinstance(text, ArrivingText) and not text.ended
    if not format and more and re.fullmatch(rb'\s*\{\s*".*\}\s*', text.start):
        format = "jsonl"  # of which only the first line has come
    notes, named_json = text.notes, uncompressed_name(path).endswith(".json")
    format = format or formats._recognise(text.start, named_json, options, notes)
    for note in notes:
        log.info(f"{name}: {note}")
    if verbatim and format == "jsonl" and not re.match(rb"\s*\[", text.start):
        return _JsonCarrier(name, text, keep)
    return Carrier(formats._open_text(name, format, text, options), keep)
