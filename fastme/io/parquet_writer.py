"""Writing Parquet."""

from collections.abc import Iterable
from typing import IO

import pyarrow as pa
import pyarrow.parquet


def write_parquet(tables: Iterable[pa.Table], file: IO[bytes]) -> None:
    """The first table sets the types; a column that is all null there is taken for text."""
    rest = iter(tables)
    first = next(rest)
    schema = pa.schema(
        field.with_type(pa.string()) if field.type == pa.null() else field for field in first.schema
    )
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        writer.write_table(first.cast(schema))
        for table in rest:
            try:
                table = table.cast(schema)
            except pa.ArrowException as error:
                raise ValueError(f"a kept column changes type ({error}); write JSONL") from None
            writer.write_table(table)
