"""Reading Parquet."""

from collections.abc import Iterator, Sequence
from typing import IO

import pyarrow as pa
import pyarrow.parquet

from .source import BATCH_ROWS, Source


def open_parquet(name: str, stream: IO[bytes]) -> Source:
    file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
    columns = file.schema_arrow.names

    def read(names: Sequence[str]) -> Iterator[pa.Table]:
        for batch in file.iter_batches(BATCH_ROWS, columns=list(names), use_threads=False):
            found = _with_nested(pa.Table.from_batches([batch]))
            yield pa.table({name: found[name] for name in names})

    nested = [path for path in _with_nested(file.schema_arrow.empty_table()) if path not in columns]
    return Source(name, "parquet", columns, read, nested)


def _with_nested(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    """The columns by name, and the fields of structs by dotted path."""
    columns = dict(zip(table.column_names, table.columns, strict=True))
    if any(pa.types.is_struct(field.type) for field in table.schema):
        return _with_nested(table.flatten()) | columns
    return columns
