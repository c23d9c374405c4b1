"""Writing Parquet."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

import pyarrow as pa
import pyarrow.parquet

GROUP_BYTES = 16 << 20


@contextmanager
def parquet_writer(file: IO[bytes], codec: str) -> Iterator[Callable[[pa.Table], None]]:
    """The first row group sets the types. If more follow, a column of nulls is taken for text."""
    held: list[pa.Table] = []
    writer, size = None, 0

    def write_group(last: bool = False) -> None:
        nonlocal writer, size
        known = writer.schema if writer else None
        names = held[0].column_names
        group = pa.table([_column(name, held, known) for name in names], names)
        if writer is None:
            schema = pa.schema(
                f.with_type(pa.string()) if f.type == pa.null() and not last else f
                for f in group.schema
            )
            repeating = [f.name for f in schema if not pa.types.is_floating(f.type)]
            writer = stack.enter_context(
                pyarrow.parquet.ParquetWriter(
                    file,
                    schema,
                    compression=codec,
                    use_dictionary=repeating,
                    write_page_checksum=True,
                )
            )
        writer.write_table(group.cast(writer.schema))
        held.clear()
        size = 0

    def add(table: pa.Table) -> None:
        nonlocal size
        held.append(table)
        size += table.get_total_buffer_size()  # older Arrows have no `nbytes` for string views
        if size >= GROUP_BYTES:
            write_group()

    with ExitStack() as stack:
        yield add
        if held:
            write_group(last=True)


def _column(name: str, tables: list[pa.Table], known: pa.Schema | None) -> pa.ChunkedArray:
    """In one type that holds every value, which after the first row group is the `known` one."""
    pieces = [table.select([name]) for table in tables]
    if known:
        pieces.insert(0, pa.Table.from_batches([], pa.schema([known.field(name)])))
    try:
        # A cast alone would drop an object's new fields, and turn numbers into text.
        column = pa.concat_tables(pieces, promote_options="permissive")[0]
        if known and column.type != known.field(name).type:
            raise pa.ArrowInvalid(f"it was {known.field(name).type}, and is {column.type}")
    except pa.ArrowException as error:
        raise ValueError(
            f"the column {name!r} does not fit Parquet ({error}); write JSONL"
        ) from None
    return column


def codec_of(path: str) -> str:
    """How a Parquet file is compressed, as the writer names it."""
    metadata = pyarrow.parquet.read_metadata(path)
    codec = metadata.row_group(0).column(0).compression if metadata.num_row_groups else "snappy"
    return {"UNCOMPRESSED": "none", "LZ4_RAW": "lz4"}.get(codec, codec.lower())
