"""CSV and TSV. Every cell stays text, so "007" and "NA" survive.

Arrow parses them, but lets a stray quote swallow the rows after it. So the quotes of each block
are followed first, which also finds where its last whole record ends.
"""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fastme.io._rows import whole_lines, whole_records
from fastme.io.reading.header import SAMPLE_ROWS, Header, find_header
from fastme.io.source import Pending, ReadOptions, Source, log
from fastme.io.stream import Block, Text, check_row_size

_OPTIONS = "or name the file's own marks with --delimiter, --quote and --escape"
_NO_BYTE = 0xFF  # of UTF-8


def _quote(options: ReadOptions) -> str:
    return {None: '"', "none": ""}.get(options.quote, options.quote or "")


def _check_dialect(options: ReadOptions) -> None:
    marks = {
        "delimiter": options.delimiter,
        "quote": _quote(options) or None,
        "escape": options.escape,
    }
    given = {name: mark for name, mark in marks.items() if mark is not None}
    for name, mark in given.items():
        if not re.fullmatch(r"[^\0\r\n]", mark) or not mark.isascii():
            raise ValueError(f"--{name} takes one ASCII character, not {mark!r}")
    if len(set(given.values())) < len(given):
        raise ValueError(
            "--delimiter, --quote and --escape must differ; a doubled quote needs no --escape"
        )


def sniff(start: bytes, options: ReadOptions, usual: str = ",") -> tuple[str, Header]:
    """Choose the separator that explains the first rows best. `Header.body` counts lines."""
    sample = start[:100_000].decode(errors="ignore").replace("\0", " ")
    candidates = []
    for separator in options.delimiter or dict.fromkeys(usual + "\t,;|"):
        reader = csv.reader(
            io.StringIO(sample, newline=""),
            delimiter=separator,
            quotechar=_quote(options) or None,
            quoting=csv.QUOTE_MINIMAL if _quote(options) else csv.QUOTE_NONE,
            escapechar=options.escape,
        )
        rows, lines = [], [0]
        for row in islice(reader, SAMPLE_ROWS):
            rows.append(row)
            lines.append(reader.line_num)
        header = find_header(rows, options)
        width = len(header.cells)
        body = [row for row in rows[header.body :] if row]
        regular = sum(len(row) == width for row in body) / len(body) if body else 1
        split = width > 1 and (any(header.cells) or regular > 0.5)
        merit = (header.recognised, split, regular)
        candidates.append((merit, separator, header._replace(body=lines[header.body])))
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def open_delimited(name: str, format: str, text: Text, options: ReadOptions) -> Source:
    _check_dialect(options)
    separator, header = sniff(text.start, options, "\t" if format == "tsv" else ",")

    def batches(names: Sequence[str], span: range | None = None) -> Iterator[Pending]:
        header.announce(name)
        return _Parser(name, separator, header, names, options).batches(text.blocks())

    return Source(name, format, header.columns, batches, header=any(header.cells))


class _Parser:
    def __init__(
        self,
        source: str,
        separator: str,
        header: Header,
        wanted: Sequence[str],
        options: ReadOptions,
    ) -> None:
        self.source, self.separator, self.header, self.wanted = source, separator, header, wanted
        self.names, self.quote, self.escape = header.names, _quote(options), options.escape
        # Many TSV files use no quoting. None: the rows so far do not tell.
        unsure = separator == "\t" and len(self.names) > 1 and not (options.quote or self.escape)
        self.quoting = None if unsure else True

    def batches(self, blocks: Iterator[Block]) -> Iterator[Pending]:
        skip_lines, first = self.header.body, True
        rest = Block(memoryview(b""))
        while (more := next(blocks, None)) or rest.data:
            block = more or rest
            if more and rest.data:
                block = rest._replace(data=np.concatenate([rest.data, more.data]).data)
            while skip_lines and (end := re.search(rb"\r\n?|\n", block.data)):
                block, skip_lines = block.after(end.end()), skip_lines - 1
            size, unclosed = self._whole_rows(block.data, last=not more)
            if size:
                rows = block._replace(data=block.data[:size])
                yield partial(self._table, rows, self.quoting is not False, first)
                first = False
            rest = block.after(size)
            check_row_size(len(rest.data), rest)
            if rest.data and not (more and unclosed):
                raise ValueError(
                    f"the row at line {rest.line} has a quote that does not close at the end of "
                    f"its cell; put the cell in quotes and double the quotes inside it, {_OPTIONS}"
                )

    def _whole_rows(self, data: memoryview, last: bool) -> tuple[int, bool]:
        """Count the leading bytes that are whole rows, tell whether the rest ends inside quotes,
        and settle whether quotes are special."""
        if self.quoting is False:
            return len(data), False
        if self.escape:  # it and the byte after it are plain text
            data = memoryview(re.sub(rb"(?s)%b." % re.escape(self.escape.encode()), b"..", data))
        marks = ord(self.separator), ord(self.quote) if self.quote else _NO_BYTE
        size, unclosed, needs_quotes, merges_rows = whole_records(data, *marks)
        if self.quoting:
            return size, unclosed or data[-1:] == b"."
        may_close = not last and unclosed and whole_lines(data[size:])[1] < SAMPLE_ROWS
        if merges_rows or (size < len(data) and not may_close):
            tabs = {line.count(b"\t") for line in bytes(data).splitlines() if line.strip()}
            if tabs == {len(self.names) - 1}:
                log.info(f"{self.source}: each line is a whole row, so quotes are read as text")
                self.quoting = False
                return len(data), False
        if needs_quotes:
            self.quoting = True
        return size, unclosed

    def _table(self, block: Block, quoting: bool, first: bool) -> pa.Table:
        block.check()
        table = self._parse(block, quoting, [*self.wanted, *self.names[len(self.header.columns) :]])
        if repeats := self._repeated_headers(table, block, quoting):
            log.info(f"{self.source}: skipped the header where it is repeated among the rows")
            table = table.take(np.delete(np.arange(len(table)), repeats))
        where = "" if first else f", counted from line {block.line},"
        table = self.header.mend_spill(table, self.wanted[0], self.source, self.separator, where)
        return table.select(self.wanted)

    def _repeated_headers(self, table: pa.Table, block: Block, quoting: bool) -> list[int]:
        """Whole rows are compared only where the first column read holds its own name."""
        name = self.header.cells[self.names.index(self.wanted[0])]
        short = pc.less_equal(pc.binary_length(table[0]), len(name.encode()) + 8)
        named = pc.match_substring(table[0].filter(short), name, ignore_case=True)
        if not name or not pc.any(named).as_py():
            return []
        suspects = pc.indices_nonzero(short).filter(named.combine_chunks())
        rows = self._parse(block, quoting, self.names).take(suspects).to_pylist()
        found = zip(suspects.to_pylist(), rows, strict=True)
        return [index for index, row in found if self.header.is_repeat(list(row.values()))]

    def _parse(self, block: Block, quoting: bool, names: Sequence[str]) -> pa.Table:
        ragged = []

        def on_ragged(row: Any) -> str:
            if not row.text.strip(f" {self.separator}"):
                return "skip"
            ragged.append(row)
            return "error"

        try:
            return pyarrow.csv.read_csv(
                pa.BufferReader(block.data),
                pyarrow.csv.ReadOptions(
                    column_names=self.names, block_size=len(block.data) + 1, use_threads=False
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    quote_char=(quoting and self.quote) or False,
                    escape_char=self.escape or False,
                    newlines_in_values=True,
                    ignore_empty_lines=len(self.names) > 1,
                    invalid_row_handler=on_ragged,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(self.names, pa.string()),
                    include_columns=names,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            if not ragged:
                raise
        row = ragged[0]
        found = re.search(rb"(?m)^%b\r?$" % re.escape(row.text.encode()), block.data)
        raise ValueError(
            f"line {block.line_at(found.start() if found else 0)} has {row.actual_columns} cells "
            f"where {row.expected_columns} are expected: {row.text[:60]!r}; "
            f"put text that holds {self.separator!r} or a line break in quotes, {_OPTIONS}"
        )
