"""Tables as JSON Lines, CSV and TSV, assembled a column at a time with the GIL released."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastme.io.columns import strings
from fastme.io.source import to_json
from fastme.io.writing import _quote

JSON = pa.json_(pa.large_string())  # values that are JSON already, written as they stand
RECORD = "\0record"  # names a first column of unclosed JSON objects, which the others continue
NOT_TEXT = "a kept column holds bytes that are not text; write Parquet, or leave it out"
Fragment: TypeAlias = str | pa.Array


def json_lines(table: pa.Table) -> pa.Buffer:
    names, columns = table.column_names, [column.combine_chunks() for column in table.columns]
    if names[0] == RECORD:
        return _lines([columns[0], *_members(names[1:], columns[1:]), "}"])
    return _lines(["{", *_members(names, columns), "}"])


def delimited_lines(table: pa.Table, separator: str) -> pa.Buffer:
    cells = [_cells(column.combine_chunks()) for column in table.columns]
    return _lines([piece for column in cells for piece in (separator, column)][1:])


def _buffers(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and the bytes of a large_string array."""
    _, offsets, data = text.buffers()
    bounds = np.frombuffer(offsets, np.int64)[text.offset : text.offset + len(text) + 1]
    return bounds, np.frombuffer(data or b"", np.uint8)


def join(*pieces: Fragment) -> pa.Array:
    parts = [pa.scalar(p, pa.large_string()) if isinstance(p, str) else p for p in (*pieces, "")]
    return pc.binary_join_element_wise(*parts)


def _lines(pieces: Sequence[Fragment]) -> pa.Buffer:
    lines = join(*pieces, "\n")
    if not len(lines):
        return pa.py_buffer(b"")
    return lines.buffers()[2][: _buffers(lines)[0][-1]]


def _quoted(column: pa.Array, json: bool) -> pa.Array:
    """A null gives what empty text does."""
    if column.type == pa.uuid():
        column = pa.array([value and str(value) for value in column.to_pylist()], pa.string())
    try:
        text = strings(column).fill_null("")
    except pa.ArrowInvalid:
        raise ValueError(NOT_TEXT) from None
    if not len(text):
        return text
    offsets, data = _buffers(text)
    out = pa.allocate_buffer(_quote.room(offsets[-1] - offsets[0], len(text)))
    bounds = _quote.quote(offsets, data, json, np.frombuffer(out, np.uint8))
    return pa.LargeStringArray.from_buffers(len(text), pa.py_buffer(bounds), out)


def _members(names: Iterable[str], columns: Iterable[pa.Array]) -> list[Fragment]:
    pieces: list[Fragment] = []
    for name, column in zip(names, columns, strict=True):
        pieces += [f"{', ' if pieces else ''}{to_json(name)}: ", _json(column)]
    return pieces


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def _json(column: pa.Array) -> pa.Array:
    kind = column.type
    if kind == JSON:
        text = column.storage
    elif pa.types.is_dictionary(kind):
        text = _json(column.dictionary_decode())
    elif pa.types.is_float16(kind):
        text = _json(column.cast(pa.float32()))
    elif pa.types.is_floating(kind):
        text = pc.if_else(pc.is_finite(column), column, None).cast(pa.large_string())
        whole = pc.equal(pc.floor(column), column).fill_null(False)
        if whole.true_count:  # Arrow writes 1.0 as 1, which would come back an integer
            marked = pc.replace_substring_regex(text.filter(whole), r"^-?\d+$", r"\0.0")
            text = pc.replace_with_mask(text, whole, marked)
    elif _is_number(kind) or pa.types.is_boolean(kind):
        text = strings(column)
    elif pa.types.is_struct(kind):
        members = _members([field.name for field in kind], column.flatten())
        text = join("{", *members, pa.repeat(pa.scalar("}", pa.large_string()), len(column)))
    elif pa.types.is_map(kind):
        column = column.cast(pa.list_(pa.struct([kind.key_field, kind.item_field])))
        keys, items = column.flatten().flatten()
        text = join("{", _joined(column, join(_quoted(keys, True), ": ", _json(items))), "}")
    elif pa.types.is_nested(kind):
        text = join("[", _joined(column, _json(column.flatten())), "]")
    else:
        text = _quoted(column, True)
    if column.null_count:
        text = pc.if_else(column.is_valid(), text, None)
    return text.fill_null("null")


def _joined(lists: pa.Array, items: pa.Array) -> pa.Array:
    """Each list's items, with commas between."""
    offsets = np.append(0, pc.list_value_length(lists).fill_null(0).to_numpy().cumsum())
    separator = pa.scalar(", ", pa.large_string())
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets.astype(np.int64), items), separator)


def _cells(column: pa.Array) -> pa.Array:
    if _is_number(column.type):
        return strings(column).fill_null("")
    if pa.types.is_nested(column.type):
        column = pc.if_else(column.is_valid(), _json(column), None)
    return _quoted(column, False)
