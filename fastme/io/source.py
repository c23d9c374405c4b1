"""What every reader offers."""

import json
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

# Readers report here every guess they make and every row they set aside.
log = logging.getLogger("fastme.io")

BATCH_ROWS = 8192


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None
    encoding: str | None = None
    header: bool | None = True  # None: only if the first row holds an expected name
    expected: frozenset[str] = frozenset()  # column names that mark a header, in folded form
    # If set, text of no known format is one document a line, unless a header has these columns.
    lines_unless: tuple[str, ...] | None = None
    separator: str | None = None  # between the labels in one cell
    whole: bool = False  # every column will be read
    parallel: bool = False  # the files are the line-aligned columns of one table


@dataclass(frozen=True)
class Source:
    """An open input. `read(names)` may be called once, and yields those columns in batches."""

    name: str
    format: str
    columns: Sequence[str]
    read: Callable[[Sequence[str]], Iterator[pa.Table]]
    nested: Sequence[str] = ()  # dotted paths into the columns, which `read` also takes
    header: bool = True  # False: the columns are named by their numbers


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
