"""CSV and TSV. Every cell stays text, so "007" and "NA" survive.

Arrow parses them, but lets a stray quote swallow the rows after it. So each block is first matched
against the grammar of a record, which also finds where its last whole record ends.
"""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.csv

from .header import SAMPLE_ROWS, Header, find_header
from .source import ReadOptions, Source, log
from .stream import Block, check_row_size

_OPEN_QUOTE = rb'"[^"]*(?:""[^"]*)*'


def sniff(start: bytes, options: ReadOptions, usual: str = ",") -> tuple[str, Header]:
    """Choose the separator that explains the first rows best. `Header.body` counts lines."""
    sample = start[:100_000].decode(errors="ignore").replace("\0", " ")
    candidates = []
    for separator in dict.fromkeys(usual + "\t,;|"):
        reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator)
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


def open_delimited(
    name: str, format: str, start: bytes, blocks: Iterator[Block], options: ReadOptions
) -> Source:
    separator, header = sniff(start, options, "\t" if format == "tsv" else ",")
    header.announce(name)

    def read(names: Sequence[str]) -> Iterator[pa.Table]:
        wanted = [*names, *header.names[len(header.columns) :]]
        rows = 0
        for table in _Parser(name, separator, header.names, wanted).tables(blocks, header.body):
            header.check_spill(table, rows)
            rows += table.num_rows
            yield table.select(names)

    return Source(name, format, header.columns, read, header=any(header.cells))


class _Parser:
    def __init__(self, source: str, separator: str, names: list[str], wanted: list[str]) -> None:
        self.source, self.separator, self.names, self.wanted = source, separator, names, wanted
        mark = re.escape(separator.encode())
        cell = rb'(?:%b" *|[^"%b\r\n][^%b\r\n]*|)' % (_OPEN_QUOTE, mark, mark)
        self.whole_records = re.compile(rb"(?:(?:%b%b)*%b[\r\n])*" % (cell, mark, cell))
        self.open_record = re.compile(rb"(?:%b%b)*%b" % (cell, mark, _OPEN_QUOTE))
        # Many TSV files use no quoting. None: the rows so far do not tell.
        self.quoting = None if separator == "\t" and len(names) > 1 else True

    def tables(self, blocks: Iterator[Block], skip_lines: int) -> Iterator[pa.Table]:
        rest = Block(1, b"")
        for block in chain(blocks, [Block(0, b"")]):
            last = not block.data
            if rest.data:
                block = Block(rest.line, rest.data + block.data)
            while skip_lines and block.data:
                end = re.split(rb"\r\n?|\n", block.data, maxsplit=1)[1]
                block, skip_lines = Block(block.line + 1, end), skip_lines - 1
            size = self._whole_rows(block.data, last)
            if size:
                yield self._parse(Block(block.line, block.data[:size]))
            rest = Block(block.line_at(size), block.data[size:])
            check_row_size(rest.data, rest.line)
            if rest.data and (last or not self.open_record.fullmatch(rest.data)):
                raise ValueError(
                    f"the row at line {rest.line} has a quote that does not close at the end of "
                    'its cell; put the cell in quotes and double the quotes inside it ("")'
                )

    def _whole_rows(self, data: bytes, last: bool) -> int:
        """Count the leading bytes that are whole rows, and settle whether quotes are special."""
        if self.quoting is False or b'"' not in data:
            return len(data)
        size = self.whole_records.match(data).end()  # type: ignore[union-attr]
        if self.quoting:
            return size
        quoted = re.findall(rb'"(?<![^\t\n]")[^"]*(?:""[^"]*)*"', data[:size])
        merges_rows = any(b"\n" in cell and b"\t" in cell for cell in quoted)
        may_close = (
            not last
            and data.count(b"\n", size) < SAMPLE_ROWS
            and self.open_record.fullmatch(data, size)
        )
        if merges_rows or (size < len(data) and not may_close):
            tabs = {line.count(b"\t") for line in data.splitlines() if line.strip()}
            if tabs == {len(self.names) - 1}:
                log.info(f"{self.source}: each line is a whole row, so quotes are read as text")
                self.quoting = False
                return len(data)
        if any(b"\n" in cell or b"\t" in cell for cell in quoted):
            self.quoting = True
        return size

    def _parse(self, block: Block) -> pa.Table:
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
                    quote_char=False if self.quoting is False else '"',
                    newlines_in_values=True,
                    ignore_empty_lines=len(self.names) > 1,
                    invalid_row_handler=on_ragged,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(self.names, pa.string()),
                    include_columns=self.wanted,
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
            f"put text that holds {self.separator!r} or a line break in quotes"
        )
