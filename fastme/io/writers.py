"""Writing batches of results. Text formats are assembled a column at a time."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .columns import strings
from .formats import format_of
from .source import to_json


def output_format(path: str | None) -> str:
    """JSON Lines for standard output, or the format that the ending names."""
    format = "jsonl" if path is None else format_of(path)
    if format is None:
        raise ValueError(f"{path}: the output must end in .jsonl, .csv, .tsv, .parquet or .xlsx")
    return format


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


def write_tables(tables: Iterable[pa.Table], format: str, file: IO[bytes]) -> None:
    """Write one or more tables that have the same columns."""
    if format == "parquet":
        from .parquet_writer import write_parquet

        return write_parquet(tables, file)
    if format == "xlsx":
        from .excel_writer import write_workbook

        return write_workbook(tables, file)
    for index, table in enumerate(tables):
        if format == "jsonl":
            _write_lines(_json_pieces(table), file)
            continue
        pieces = partial(_csv_pieces, separator="\t" if format == "tsv" else ",")
        if index == 0:
            _write_lines(pieces([pa.array([name]) for name in table.column_names]), file)
        _write_lines(pieces([column.combine_chunks() for column in table.columns]), file)


def _join(*pieces: str | pa.Array) -> pa.Array:
    parts = [pa.scalar(p, pa.large_string()) if isinstance(p, str) else p for p in (*pieces, "")]
    return pc.binary_join_element_wise(*parts)


def _write_lines(pieces: Sequence[str | pa.Array], file: IO[bytes]) -> None:
    lines = _join(*pieces, "\n")
    if len(lines):
        _, offsets, data = lines.buffers()
        file.write(data[: np.frombuffer(offsets, np.int64)[len(lines)]])
        file.flush()


def _each(column: pa.Array, spell: Callable[[object], str]) -> pa.Array:
    return pa.array(list(map(spell, column.to_pylist())), pa.large_string())


def _json_pieces(table: pa.Table) -> list[str | pa.Array]:
    pieces: list[str | pa.Array] = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        pieces += [f"{', ' if pieces else '{'}{to_json(name)}: ", _json(column.combine_chunks())]
    return [*pieces, "}"]


def _json(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_floating(kind):
        text = strings(pc.if_else(pc.is_finite(column), column, None))
    elif pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        text = strings(column)
    elif pa.types.is_list(kind):
        items = pa.ListArray.from_arrays(column.offsets, _json(column.values))
        joined = pc.binary_join(items, pa.scalar(", ", pa.large_string()))
        text = pc.if_else(column.is_valid(), _join("[", joined, "]"), None)
    elif pa.types.is_nested(kind):
        text = _each(column, to_json)
    else:
        # U+0085, U+2028 and U+2029 are escaped because some readers split lines at them.
        text = strings(column)
        awkward = pc.match_substring_regex(text, r'["\\\x00-\x1f\x{85}\x{2028}\x{2029}]')
        awkward = awkward.fill_null(False)
        escaped = _each(text.filter(awkward), to_json)
        for character in "\x85\u2028\u2029":
            escaped = pc.replace_substring(escaped, character, f"\\u{ord(character):04x}")
        text = pc.replace_with_mask(_join('"', text, '"'), awkward, escaped)
    return text.fill_null("null")


def _csv_pieces(columns: Sequence[pa.Array], separator: str) -> list[str | pa.Array]:
    pieces: list[str | pa.Array] = []
    for column in columns:
        text = _json(column) if pa.types.is_nested(column.type) else strings(column)
        text = pc.if_else(column.is_valid(), text, None).fill_null("")
        # A spreadsheet would run these as formulas; after an apostrophe they are text.
        formula = pc.and_not(
            pc.match_substring_regex(text, r"^[=+\-@\t\r]"),
            pc.match_substring_regex(text, r"^[+-][\d.,]*([eE][+-]?\d+)?$"),
        )
        text = pc.if_else(formula, _join("'", text), text)
        quoted = _join('"', pc.replace_substring(text, '"', '""'), '"')
        needs_quotes = pc.match_substring_regex(text, r'[",;\t\r\n]')
        pieces += [separator, pc.if_else(needs_quotes, quoted, text)]
    return pieces[1:]
