"""JSON Lines and JSON.

Arrow parses only the wanted fields of a block. A block it cannot take (a field that changes type,
a broken line) goes through the `json` module, which copes or names the line.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.json

from .source import Source, listing, log, to_column, to_json
from .stream import Block

Record = dict[str, Any]
_SAMPLE_RECORDS = 1000
_NATIVE_TYPES = (pa.string(), pa.int64(), pa.float64(), pa.bool_(), pa.list_(pa.string()))


def open_jsonl(name: str, start: bytes, blocks: Iterator[Block], whole: bool) -> Source:
    """With `whole`, every field is wanted, so one that the first records lack is an error."""
    sample = list(islice(_records(Block(1, start)), None if whole else _SAMPLE_RECORDS))
    columns, nested = _names(sample)

    def read(names: Sequence[str]) -> Iterator[pa.Table]:
        schema = _table(name, sample, names, quiet=True).schema
        native = all(field.name in columns and field.type in _NATIVE_TYPES for field in schema)
        for block in blocks:
            table = _parse_natively(block, schema, whole) if native else None
            if table is None:
                records = list(_records(block))
                late = sorted(set().union(*records) - set(columns)) if whole else []
                if late:
                    raise ValueError(
                        f"the fields {listing(late)} first appear after line {block.line}; "
                        "name the fields to keep"
                    )
                table = _table(name, records, names)
            yield table

    return Source(name, "jsonl", columns, read, nested)


def open_json(name: str, blocks: Iterator[Block]) -> Source:
    """Read a list of objects, alone or as the only list inside an object."""
    records = _loads(b"".join(block.data for block in blocks) or b"[]", 1)
    if isinstance(records, dict):
        lists = [
            value
            for value in records.values()
            if isinstance(value, list) and value and isinstance(value[0], dict)
        ]
        records = lists[0] if len(lists) == 1 else [records]
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise ValueError('a list of objects is expected, such as [{"text": "...", "label": "..."}]')

    def read(names: Sequence[str]) -> Iterator[pa.Table]:
        yield _table(name, records, names)

    columns, nested = _names(records)
    return Source(name, "json", columns, read, nested)


def _parse_natively(block: Block, schema: pa.Schema, whole: bool) -> pa.Table | None:
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(block.data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(block.data) + 1),
            pyarrow.json.ParseOptions(
                explicit_schema=schema, unexpected_field_behavior="error" if whole else "ignore"
            ),
        )
        table.validate(full=True)  # an escaped lone surrogate gives invalid UTF-8
    except pa.ArrowException:
        return None
    return table


def _loads(data: bytes, line: int) -> Any:
    try:
        return json.loads(data.decode(), strict=False)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"line {line + error.lineno - 1} is not valid JSON ({error.msg}: column {error.colno})"
        ) from None
    except RecursionError:
        raise ValueError(f"the JSON at line {line} is nested too deeply") from None


def _records(block: Block) -> Iterator[Record]:
    for number, line in enumerate(block.data.split(b"\n"), block.line):
        if line.strip():
            record = _loads(line, number)
            if not isinstance(record, dict):
                raise ValueError(f'line {number} is not a JSON object such as {{"text": "..."}}')
            yield record


def _names(records: Iterable[Record]) -> tuple[list[str], list[str]]:
    """The top-level fields, and the dotted paths below them."""

    def paths(record: Record) -> Iterator[str]:
        for key, value in record.items():
            if isinstance(value, dict):
                yield from (f"{key}.{path}" for path in (*value, *paths(value)))

    columns: Record = {}
    nested: Record = {}
    for record in records:
        columns.update(record)
        nested.update(dict.fromkeys(paths(record)))
    return list(columns), list(nested)


def _lookup(record: Any, path: str) -> Any:
    if path in record:
        return record[path]
    for key, value in record.items():
        if isinstance(value, dict) and path.startswith(f"{key}."):
            return _lookup(value, path[len(key) + 1 :])
    return None


def _table(
    source: str, records: Sequence[Record], names: Sequence[str], quiet: bool = False
) -> pa.Table:
    columns = {}
    for name in names:
        values = [_lookup(record, name) for record in records]
        try:
            columns[name] = to_column(values)
        except UnicodeEncodeError:
            if not quiet:
                log.warning(f"{source}: lone surrogates in {name!r} were replaced by U+FFFD")
            mended = re.sub("[\ud800-\udfff]", "\ufffd", to_json(values))
            columns[name] = to_column(json.loads(mended))
    return pa.table(columns)
