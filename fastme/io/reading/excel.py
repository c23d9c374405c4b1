"""Reading workbooks, which needs the `excel` extra."""

import importlib
from collections.abc import Iterator, Sequence
from typing import IO, Any

import pyarrow as pa

from fastme.io import workbook
from fastme.io.reading.header import SAMPLE_ROWS, find_header
from fastme.io.source import (
    Pending,
    ReadOptions,
    Source,
    as_text,
    fold,
    listing,
    log,
    slices,
    to_column,
)


def require(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise ValueError("workbooks need the excel extra: pip install 'fastme[excel]'") from None


def open_workbook(name: str, stream: IO[bytes], options: ReadOptions) -> Source:
    """Read the sheet asked for, or else the only one that looks like the data."""
    calamine = require("python_calamine")
    stream = workbook.checked(stream)
    try:
        book = calamine.CalamineWorkbook.from_filelike(stream)
        loaded = {
            title: book.get_sheet_by_name(title, load_merged_cells=False)
            for title in _titles(book.sheet_names, options.sheet)
        }
        sheets = {title: sheet.to_python() for title, sheet in loaded.items()}
    except calamine.CalamineError as error:
        raise ValueError(f"this is not a readable workbook ({error})") from None
    headers = {
        title: find_header([list(map(as_text, row)) for row in rows[:SAMPLE_ROWS]], options)
        for title, rows in sheets.items()
        if rows
    }
    if not headers:
        raise ValueError(f"the {'sheet' if options.sheet else 'workbook'} is empty")
    title, *rivals = [title for title in headers if headers[title].recognised] or headers
    if rivals:
        raise ValueError(f"name the sheet with --sheet; there are {listing([title, *rivals])}")
    header = headers.pop(title)
    rows = sheets[title][header.body :]
    if any(header.cells):
        first = sheets[title][header.body - 1]
        rows = [row for row in rows if row != first or len(row) == 1]
    margin = loaded[title].start[1]  # the empty columns on the left, which keep their numbers
    header = header._replace(cells=[""] * margin + header.cells)

    def cells(column: str) -> list[Any]:
        place = header.names.index(column) - margin
        found = [None if place < 0 or row[place] == "" else row[place] for row in rows]
        workbook.refuse_uncalculated(column, found)
        return found

    def batches(names: Sequence[str], span: range | None = None) -> Iterator[Pending]:
        header.announce(name)
        if headers:
            log.info(f"{name}: read the sheet {title!r}, and not {listing(list(headers))}")
        wanted = [*names, *header.names[len(header.columns) :]]
        table = pa.table({it: to_column(list(map(_value, cells(it)))) for it in wanted})
        return slices(header.mend_spill(table, names[0], name).select(names))

    return Source(name, "xlsx", header.columns, batches, header=any(header.cells), cells=cells)


def _titles(titles: list[str], sheet: str | None) -> list[str]:
    if sheet is None:
        return titles
    found = [title for title in titles if fold(title) == fold(sheet)]
    if not found and sheet.isdecimal() and int(sheet):
        found = titles[int(sheet) - 1 :]
    if not found:
        raise ValueError(f"there is no sheet {sheet!r}; the sheets are {listing(titles)}")
    return found[:1]


def _value(cell: Any) -> Any:
    # A workbook keeps every number as a float.
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return cell
