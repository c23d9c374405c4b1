"""JSON Lines and JSON.

Arrow parses only the wanted fields of a block. A block it cannot take (a field that changes type,
a path through a list, a broken line) goes through the `json` module, which copes or names the line.
"""

import io
import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from fastme.io.reading.json_paths import Keys, Record, find_rows, lookup, names_in, unnested
from fastme.io.source import (
    Pending,
    ReadOptions,
    Source,
    listing,
    log,
    may_be_rounded,
    slices,
    to_column,
    to_json,
)
from fastme.io.stream import Block, Text, read_whole

_SAMPLE_RECORDS, _SAMPLE_BYTES = 1000, 1 << 20  # Python parses these, holding the GIL


def open_jsonl(name: str, text: Text, options: ReadOptions) -> Source:
    """With `options.whole`, every field is wanted, so one that first appears late is an error."""
    start, whole = Block(memoryview(text.start)), options.whole
    enough = re.compile(rb"\S.*\n").search(text.start, _SAMPLE_BYTES)
    sample = list(
        islice(_records(Block(start.data[: enough.end() if enough else None])), _SAMPLE_RECORDS)
    )
    if whole:
        known = _table(name, sample, names_in(sample)[0], quiet=True).schema
        if _parse_natively(start, known, {}, strict=True) is None:
            sample = list(_records(start))
    columns, nested = names_in(sample)
    if late := [it for it in options.named if it not in (*columns, *nested) and not it.isdecimal()]:
        sample += (record for path in late for record in islice(_holding(start, path), 1))
        columns, nested = names_in(sample)

    def table(block: Block, names: Sequence[str], schema: pa.Schema, strict: bool) -> pa.Table:
        wanted = {name: keys_of(name) for name in names}
        if (found := _parse_natively(block, schema, wanted, strict)) is not None:
            return found
        records = list(_records(block))
        if whole and (late := sorted(set().union(*records) - set(columns))):
            raise ValueError(
                f"the fields {listing(late)} first appear after line {block.line_at(0)}; "
                "name the fields to keep"
            )
        return _table(name, records, names)

    def keys_of(name: str) -> Keys:
        return (name,) if name in columns else nested[name]

    def blocks(names: Sequence[str], span: range | None = None) -> Iterator[tuple[Pending, Block]]:
        schema = _table(name, sample, names, quiet=True).schema
        # Arrow may skip unknown fields only if no object is wanted whole.
        strict = whole or any("struct<" in str(kind) for kind in schema.types)
        if strict:
            schema = _table(name, sample, columns, quiet=True).schema
        else:
            schema = pa.schema(_nest({keys_of(field.name): field.type for field in schema}))
        return ((partial(table, it, names, schema, strict), it) for it in text.blocks(span))

    def batches(names: Sequence[str], span: range | None = None) -> Iterator[Pending]:
        return (parse for parse, _ in blocks(names, span))

    def lines(names: Sequence[str]) -> Iterator[tuple[Pending, Block]]:
        for path in set(options.named).intersection(nested).difference(columns, names):
            above = [".".join(nested[path][:end]) for end in range(1, len(nested[path]))]
            if any(isinstance(lookup(record, it), list) for it in above for record in sample):
                raise ValueError(f"{path!r} lies in a list, which is kept whole; keep {above[0]!r}")
        return blocks(names)

    return Source(name, "jsonl", columns, batches, list(nested), spans=text.spans, blocks=lines)


def open_json(name: str, text: Text, options: ReadOptions) -> Source:
    """There is a row for each object that holds the first column read, which is the text."""
    data = read_whole(block.data for block in text.blocks()) or b"[]"
    document = _loads(data, Block(memoryview(data)), 0)
    records, notes = find_rows(document, options.expected, options.named)
    columns, nested = names_in(records)

    def batches(names: Sequence[str], span: range | None = None) -> Iterator[Pending]:
        keys = () if names[0] in columns else nested[names[0]][:-1]
        return slices(_table(name, list(unnested(records, keys)), names))

    return Source(name, "json", columns, batches, list(nested), notes=notes)


def _nest(leaves: dict[Keys, pa.DataType]) -> list[pa.Field]:
    """The fields that lead to these values, and no others."""
    fields = []
    for key in dict.fromkeys(keys[0] for keys in leaves):
        below = {keys[1:]: kind for keys, kind in leaves.items() if keys[0] == key}
        fields.append(pa.field(key, below[()] if () in below else pa.struct(_nest(below))))
    return fields


def _field(table: pa.Table, keys: Keys) -> pa.ChunkedArray:
    return pc.struct_field(table[keys[0]], list(keys[1:])) if keys[1:] else table[keys[0]]


def _parse_natively(
    block: Block, schema: pa.Schema, wanted: dict[str, Keys], strict: bool
) -> pa.Table | None:
    if not re.match(rb"\s*\{", block.data):
        return None
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(block.data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(block.data) + 1),
            pyarrow.json.ParseOptions(
                explicit_schema=schema, unexpected_field_behavior="error" if strict else "ignore"
            ),
        )
        for column in table.columns:
            column.validate(full=True)  # a stray byte or an escaped lone surrogate is not UTF-8
        if all(it.null_count for it in table.columns) and re.search(rb"\n\s*null", block.data):
            return None  # older Arrows take such a line for a row
        if any(map(may_be_rounded, table.columns)):
            return None
        return pa.table({name: _field(table, keys) for name, keys in wanted.items()})
    except pa.ArrowException:
        return None


def _loads(data: bytes | bytearray, block: Block, offset: int) -> Any:
    """Parse `data`, which is at `offset` in `block`."""
    try:
        return json.loads(data.decode(), strict=False)
    except UnicodeDecodeError:
        block.check()
        raise
    except json.JSONDecodeError as error:
        line = block.line_at(offset) + error.lineno - 1
        raise ValueError(
            f"line {line} is not valid JSON ({error.msg}: column {error.colno})"
        ) from None
    except RecursionError:
        raise ValueError(f"the JSON at line {block.line_at(offset)} is nested too deeply") from None


def _records(block: Block) -> Iterator[Record]:
    offset = 0
    for line in io.BytesIO(block.data):
        if not line.isspace():
            record = _loads(line[:-1], block, offset)
            if not isinstance(record, dict):
                raise ValueError(
                    f'line {block.line_at(offset)} is not a JSON object such as {{"text": "..."}}'
                )
            yield record
        offset += len(line)


def _holding(block: Block, path: str) -> Iterator[Record]:
    """The records with a value at a dotted path. A block that lacks its key is not parsed."""
    key = path.rpartition(".")[2]
    if re.search(b'"%b"' % re.escape(key.encode()) if key.isascii() else b"", block.data):
        yield from (record for record in _records(block) if lookup(record, path) is not None)


def _table(
    source: str, records: Sequence[Record], names: Sequence[str], quiet: bool = False
) -> pa.Table:
    columns = {}
    for name in names:
        values = [lookup(record, name) for record in records]
        try:
            columns[name] = to_column(values)
        except UnicodeEncodeError:
            if not quiet:
                log.warning(f"{source}: lone surrogates in {name!r} were replaced by U+FFFD")
            mended = re.sub("[\ud800-\udfff]", "\ufffd", to_json(values))
            columns[name] = to_column(json.loads(mended))
    return pa.table(columns)
