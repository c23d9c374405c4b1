"""Writing batches of results: `encode` on any thread, then the `writer` in order."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import pyarrow as pa

from fastme.io.compression import compress, split_compression
from fastme.io.paths import format_of
from fastme.io.writing.text_writer import delimited_lines, json_lines

TEXT_FORMATS = ("jsonl", "csv", "tsv")


class Encoded(NamedTuple):
    names: list[str]
    body: Any  # bytes, or for Parquet and xlsx still the table
    size: int  # in bytes
    rows: int


class Output(NamedTuple):
    format: str = "jsonl"
    compression: str = ""  # an ending such as ".gz", or for Parquet the name of a codec
    formula_guard: bool = True  # in CSV and TSV, an apostrophe before what a spreadsheet would run

    @property
    def flat(self) -> bool:
        """Whether lists are better avoided."""
        return self.format not in ("jsonl", "parquet")

    def encode(self, table: pa.Table) -> Encoded:
        if self.format not in TEXT_FORMATS:
            return Encoded(table.column_names, table, table.get_total_buffer_size(), len(table))
        if self.format == "jsonl":
            lines = json_lines(table)
        else:
            separator = "\t" if self.format == "tsv" else ","
            lines = delimited_lines(table, separator, self.formula_guard)
        body = compress(lines, self.compression) if self.compression else lines
        return Encoded(table.column_names, body, len(body), len(table))

    @contextmanager
    def writer(self, file: IO[bytes]) -> Iterator[Callable[[Encoded], None]]:
        """A function to call with one or more batches that have the same columns."""
        if self.format == "parquet":
            from fastme.io.writing.parquet_writer import parquet_writer

            with parquet_writer(file, self.compression or "snappy") as add:
                yield lambda batch: add(batch.body)
        elif self.format == "xlsx":
            from fastme.io.writing.excel_writer import workbook_writer

            with workbook_writer(file) as add:
                yield lambda batch: add(batch.body)
        else:
            needs_header = self.format != "jsonl"

            def write(batch: Encoded) -> None:
                nonlocal needs_header
                if needs_header:
                    needs_header = False
                    file.write(self.encode(pa.table([[n] for n in batch.names], batch.names)).body)
                file.write(batch.body)
                file.flush()

            yield write


def check_output(path: str, inputs: Iterable[str]) -> None:
    """Refuse, before any work is done, an output that is an input or has nowhere to go."""
    folder = os.path.dirname(os.path.realpath(path))
    if os.path.isdir(path) or not os.path.isdir(folder):
        raise ValueError(f"{path}: the output must be a file in a folder that exists")
    for source in inputs:
        if source != "-" and os.path.isdir(source):
            if os.path.join(folder, "").startswith(os.path.join(os.path.realpath(source), "")):
                raise ValueError(f"{path}: the output would be inside the input folder {source}")
        elif os.path.exists(path) and (source == "-" or os.path.exists(source)):
            found = os.fstat(sys.stdin.fileno()) if source == "-" else os.stat(source)
            if os.path.samestat(found, os.stat(path)):
                raise ValueError(f"{path}: the output would overwrite an input; choose another")


def output_format(path: str) -> Output:
    """What a path's ending asks for."""
    stem, compression = split_compression(path)
    format = format_of(stem)
    if format is None or (compression and format not in TEXT_FORMATS):
        raise ValueError(
            f"{path}: the output must end in .jsonl, .csv or .tsv (then .gz, .zst, .bz2 or "
            ".xz, if you like), in .parquet or .xlsx, or in / for a folder"
        )
    return Output(format, compression)


def write_tables(tables: Iterable[pa.Table], output: Output, file: IO[bytes]) -> None:
    """Write one or more tables that have the same columns, on this thread."""
    with output.writer(file) as write:
        for table in tables:
            write(output.encode(table))
