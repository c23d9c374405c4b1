"""What every reader offers."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastme.arrays import cut, offsets_of
from fastme.feed import BATCH_BYTES
from fastme.io.stream import Block

# Readers report here every guess they make and every row they set aside.
log = logging.getLogger("fastme.io")

FORMATS = ("csv", "tsv", "jsonl", "json", "fasttext", "lines", "parquet", "xlsx")
BATCH_ROWS = 8192

# Parses one batch. Call it once, on any thread and in any order, even after its source is closed.
Pending = Callable[[], pa.Table]


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None
    encoding: str | None = None
    header: bool | None = True  # None: only if the first row holds an expected name
    expected: frozenset[str] = frozenset()  # column names that mark a header, in folded form
    named: tuple[str, ...] = ()  # the columns that the user or a model asks for
    # If set, text of no known format is one document a line, unless a header has these columns.
    lines_unless: tuple[str, ...] | None = None
    separator: str | None = None  # between the labels in one cell
    whole: bool = False  # every column will be read
    live: bool = False  # rows on a pipe are handed on as they arrive
    parallel: bool = False  # the files are the line-aligned columns of one table
    sheet: str | None = None  # of a workbook: its name, or its number from 1
    exact_labels: bool = False  # labels are neither merged by case nor checked
    classes: tuple[tuple[Any, str], ...] = ()  # more inputs, each with the class of all its rows
    delimiter: str | None = None  # between a table's cells; by default it is detected
    quote: str | None = None  # around a cell, or "none"; by default a double quote
    escape: str | None = None  # makes the next character plain text

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise ValueError(f"format must be one of {listing(FORMATS)}, not {self.format!r}")
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"{self.encoding!r} is not a known text encoding") from None


class Batches(Protocol):
    def __call__(self, names: Sequence[str], span: range | None = None) -> Iterator[Pending]: ...


@dataclass(frozen=True)
class Source:
    """An open input, to be read once.

    `batches(names)` does only the work that has to be in order, and yields a function for each
    batch of those columns, of about `BATCH_BYTES`. `spans(size)` cuts the input into stretches of
    about that size, if it can be cut; `batches(names, span)` then reads one.
    """

    name: str
    format: str
    columns: Sequence[str]
    batches: Batches
    nested: Sequence[str] = ()  # dotted paths into the columns, which `batches` also takes
    header: bool = True  # False: the columns are named by their numbers
    spans: Callable[[int], Sequence[range]] = lambda size: ()
    notes: Sequence[str] = ()  # the guesses made in opening it, shown when it is read
    types: Mapping[str, pa.DataType] = field(default_factory=dict)  # if the file states them
    # For writing rows back as they came. JSON Lines: each batch with the lines that it is made of.
    blocks: Callable[[Sequence[str]], Iterator[tuple[Pending, Block]]] | None = None
    cells: Callable[[str], list[Any]] | None = None  # a sheet: a column's values, of any types

    def announce(self) -> None:
        for note in self.notes:
            log.info(f"{self.name}: {note}")

    def read(self, names: Sequence[str]) -> Iterator[pa.Table]:
        """The batches, parsed on this thread."""
        return (parse() for parse in self.batches(names))


class FileError(ValueError):
    """Bad input, with its file already named."""


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put a file's name before the errors of a block, once."""
    try:
        yield
    except (FileError, MemoryError):
        raise
    except (ValueError, pa.ArrowException) as error:
        raise FileError(f"{name}: {error}") from None


def slices(table: pa.Table) -> Iterator[Pending]:
    """The batches of a table that had to be read whole."""
    sizes = np.full(len(table), 8 * table.num_columns)
    for column in table.columns:
        if pa.types.is_string(column.type):
            sizes += pc.binary_length(column).fill_null(0).to_numpy()
    for rows in cut(offsets_of(sizes), BATCH_BYTES):
        yield partial(table.slice, rows.start, rows.stop - rows.start)


def fold(name: str) -> str:
    """The form in which column names are compared when they do not match exactly."""
    return " ".join(name.casefold().split())


def listing(values: Sequence[Any], limit: int = 12) -> str:
    """Show some values in a message."""
    return ", ".join(map(repr, values[:limit])) + (", ..." if len(values) > limit else "")


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def as_text(value: Any) -> str:
    """Spell a cell as a CSV file would."""
    if isinstance(value, bool | list | dict):
        return to_json(value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    return "" if value is None else str(value)


def may_be_rounded(column: pa.ChunkedArray) -> bool:
    """Whether some float, at any depth, is so large that it may stand for another whole number."""
    if pa.types.is_struct(column.type):
        return any(map(may_be_rounded, column.flatten()))
    if pa.types.is_list(column.type):
        return may_be_rounded(pc.list_flatten(column))
    return pa.types.is_floating(column.type) and (pc.max(pc.abs(column)).as_py() or 0) >= 2**53


def to_column(values: Sequence[Any]) -> pa.Array:
    """Make a column of Python values. Values of mixed types become text; NaN becomes null."""
    values = [None if value != value else value for value in values]
    kinds = set(map(type, values)) - {type(None)}
    try:
        if kinds <= {int, float} or len(kinds) == 1:
            return pa.array(values)
    except (pa.ArrowException, OverflowError):
        pass
    if list in kinds:
        rows = [value if isinstance(value, list | None) else [value] for value in values]
        return pa.array([row and list(map(as_text, row)) for row in rows], pa.list_(pa.string()))
    return pa.array([None if value is None else as_text(value) for value in values], pa.string())
