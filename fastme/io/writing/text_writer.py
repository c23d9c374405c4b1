"""Tables as JSON Lines, CSV and TSV, assembled a column at a time with the GIL released."""

from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from functools import partial
from typing import TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastme.io.columns import strings
from fastme.io.source import to_json
from fastme.io.writing import _quote

JSON = pa.json_(pa.large_string())  # values that are JSON already, written as they stand
RECORD = "\0record"  # names a first column of unclosed JSON objects, which the others continue
Fragment: TypeAlias = str | pa.Array
T = TypeVar("T")


def each_column(convert: Callable[[pa.Array], T], table: pa.Table) -> list[T]:
    """An error names its column."""
    converted = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        try:
            converted.append(convert(column.combine_chunks()))
        except (ValueError, OverflowError, pa.ArrowNotImplementedError) as error:
            raise ValueError(
                f"the column {name!r} does not fit this format ({error}); "
                "write Parquet, or leave it out"
            ) from None
    return converted


def json_lines(table: pa.Table) -> pa.Buffer:
    start: Fragment = "{"
    if table.column_names[0] == RECORD:
        start, table = table[0].combine_chunks(), table.remove_column(0)
    return _lines([start, *_members(table.column_names, each_column(_json, table)), "}"])


def delimited_lines(table: pa.Table, separator: str, formula_guard: bool) -> pa.Buffer:
    cells = each_column(partial(_cells, formula_guard=formula_guard), table)
    return _lines([piece for column in cells for piece in (separator, column)][1:])


def spelled(column: pa.Array) -> pa.Array:
    """Any column as text, with every digit. Lists, objects and tensors become JSON."""
    kind = column.type
    if kind == pa.uuid():
        column = pa.array([value and str(value) for value in column.to_pylist()], pa.string())
    elif isinstance(kind, pa.BaseExtensionType):
        return spelled(column.storage)
    elif pa.types.is_nested(kind):
        return pc.if_else(column.is_valid(), _json(column), None)
    elif kind == pa.duration("ns"):
        column = pa.array(map(_duration, column.cast(pa.int64()).to_pylist()), pa.string())
    try:
        text = strings(column)
    except pa.ArrowInvalid:
        if pa.types.is_temporal(kind):
            raise
        raise ValueError("it holds bytes that are not text") from None
    if pa.types.is_temporal(kind) and pc.starts_with(text, "<").true_count:  # Arrow's placeholder
        raise ValueError("it holds a time that is out of range")
    return text


def _duration(nanoseconds: int | None) -> str | None:
    """As Python spells one, which itself stops at microseconds."""
    if nanoseconds is None:
        return None
    seconds, fraction = divmod(nanoseconds, 10**9)
    digits = f".{fraction:09}".removesuffix("000") if fraction else ""
    return f"{timedelta(seconds=seconds)}{digits}"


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


def _quoted(column: pa.Array, json: bool, formula_guard: bool = False) -> pa.Array:
    """A null gives what empty text does."""
    text = spelled(column).fill_null("")
    if not len(text):
        return text
    offsets, data = _buffers(text)
    out = pa.allocate_buffer(_quote.room(offsets[-1] - offsets[0], len(text)))
    bounds = _quote.quote(offsets, data, json, formula_guard, np.frombuffer(out, np.uint8))
    return pa.LargeStringArray.from_buffers(len(text), pa.py_buffer(bounds), out)


def _members(names: Iterable[str], values: Iterable[pa.Array]) -> list[Fragment]:
    pieces: list[Fragment] = []
    for name, text in zip(names, values, strict=True):
        pieces += [f"{', ' if pieces else ''}{to_json(name)}: ", text]
    return pieces


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def _json(column: pa.Array) -> pa.Array:
    kind = column.type
    if kind == JSON:
        text = column.storage
    elif isinstance(kind, pa.BaseExtensionType) and pa.types.is_nested(kind.storage_type):
        text = _json(column.storage)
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
        members = _members([field.name for field in kind], map(_json, column.flatten()))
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


def _cells(column: pa.Array, formula_guard: bool) -> pa.Array:
    if _is_number(column.type):
        return strings(column).fill_null("")
    return _quoted(column, False, formula_guard)
