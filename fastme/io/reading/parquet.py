"""Reading Parquet. Each run of row groups has its own reader, so runs decode side by side."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from threading import Lock
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from fastme.io import stream
from fastme.io.source import Pending, Source

_MAX_BATCH_ROWS = 1 << 18
_SAMPLE_ROWS = 64


def open_parquet(name: str, data: str | pa.Buffer) -> Source:
    """`data` is a path or the file's bytes."""

    def reader(metadata: Any = None) -> Any:
        file = pa.OSFile(os.fsencode(data)) if isinstance(data, str) else pa.BufferReader(data)
        return pyarrow.parquet.ParquetFile(
            file,
            metadata=metadata,
            buffer_size=1 << 20,
            pre_buffer=False,
            page_checksum_verification=True,
        )

    with stream.intact():
        file = reader()
        metadata, schema = file.metadata, file.schema_arrow
        groups = range(metadata.num_row_groups)
        if sum(metadata.row_group(index).num_rows for index in groups) != metadata.num_rows:
            raise ValueError("its counts of rows disagree")

    def tables(run: range, names: Sequence[str], rows: int) -> Iterator[pa.Table]:
        for batch in reader(metadata).iter_batches(rows, run, list(names), use_threads=False):
            found = _with_nested(pa.Table.from_batches([batch]))
            yield pa.table({name: found[name] for name in names})

    def batches(names: Sequence[str], span: range | None = None) -> Iterator[Pending]:
        span = groups if span is None else span
        paths = (f"{metadata.schema.column(i).path}." for i in range(metadata.num_columns))
        wanted = tuple(f"{name}." for name in names)
        leaves = [i for i, path in enumerate(paths) if path.startswith(wanted)]
        # The stored size says little about repeated values, which are stored once.
        with stream.intact():
            sample = next(tables(span, names, _SAMPLE_ROWS), None) if span else None
        least = sample.get_total_buffer_size() // len(sample) if sample else 0

        def size(index: int) -> int:
            group = metadata.row_group(index)
            stored = sum(group.column(leaf).total_uncompressed_size for leaf in leaves)
            return max(stored, least * group.num_rows)

        for run, total in _runs(span, map(size, span), stream.BLOCK_BYTES):
            if n_rows := sum(metadata.row_group(index).num_rows for index in run):
                count = max(round(total / stream.BLOCK_BYTES), -(-n_rows // _MAX_BATCH_ROWS))
                rows = -(-n_rows // count)
                cursor = _Cursor(tables(run, names, rows), rows, n_rows)
                yield from (partial(cursor.take, start) for start in range(0, n_rows, rows))

    def spans(size: int) -> list[range]:
        sizes = (metadata.row_group(index).total_byte_size for index in groups)
        return [run for run, _ in _runs(groups, sizes, size)]

    empty = pa.Table.from_batches([], schema)  # `empty_table` cannot make tensors
    types = {path: column.type for path, column in _with_nested(empty).items()}
    nested = [path for path in types if path not in schema.names]
    return Source(name, "parquet", schema.names, batches, nested, spans=spans, types=types)


def _runs(groups: range, sizes: Iterable[int], least: int) -> Iterator[tuple[range, int]]:
    """Join neighbouring groups until they reach a size, and yield each run with its size."""
    first, total = groups.start, 0
    for index, size in zip(groups, sizes, strict=True):
        total += size
        if total >= least or index == groups[-1]:
            yield range(first, index + 1), total
            first, total = index + 1, 0


class _Cursor:
    """A row group can only be decoded from its start, so its batches take turns at one reader."""

    def __init__(self, tables: Iterator[pa.Table], step: int, n_rows: int) -> None:
        self.tables, self.step, self.n_rows = tables, step, n_rows
        self.lock, self.done = Lock(), 0
        self.ready: dict[int, list[pa.Table]] = {}  # by the first row of their batch
        self.error: Exception | None = None

    def take(self, start: int) -> pa.Table:
        with self.lock, stream.intact():
            while self.done < min(start + self.step, self.n_rows):
                if self.error:
                    raise self.error
                try:
                    self._advance()
                except Exception as error:
                    self.error = error
            return pa.concat_tables(self.ready.pop(start))

    def _advance(self) -> None:
        if (table := next(self.tables, None)) is None:
            raise ValueError("it has fewer rows than it says")
        while len(table):
            within = self.done % self.step
            piece = table.slice(0, self.step - within)
            self.ready.setdefault(self.done - within, []).append(piece)
            table, self.done = table.slice(len(piece)), self.done + len(piece)


def _with_nested(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    """The columns by name, and the fields of structs by dotted path."""
    columns = dict(zip(table.column_names, table.columns, strict=True))
    if any(pa.types.is_struct(field.type) for field in table.schema):
        return _with_nested(table.flatten()) | columns
    return columns
