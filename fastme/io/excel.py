"""Reading workbooks, which needs the `excel` extra."""

import importlib
from collections.abc import Iterator, Sequence
from typing import IO, Any

import pyarrow as pa

from .header import SAMPLE_ROWS, find_header
from .source import Pending, ReadOptions, Source, as_text, listing, log, slices, to_column


def require(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise ValueError("workbooks need the excel extra: pip install 'fastme[excel]'") from None


def open_workbook(name: str, stream: IO[bytes], options: ReadOptions) -> Source:
    """Read the first sheet with a recognised header, or else the first that is not empty."""
    calamine = require("python_calamine")
    try:
        book = calamine.CalamineWorkbook.from_filelike(stream)
        sheets = {
            title: book.get_sheet_by_name(title, load_merged_cells=False).to_python()
            for title in book.sheet_names
        }
    except calamine.CalamineError as error:
        raise ValueError(f"this is not a readable workbook ({error})") from None
    headers = {
        title: find_header([list(map(as_text, row)) for row in rows[:SAMPLE_ROWS]], options)
        for title, rows in sheets.items()
        if rows
    }
    if not headers:
        raise ValueError("the workbook is empty")
    title = max(headers, key=lambda title: headers[title].recognised)
    header = headers.pop(title)
    header.announce(name)
    if headers:
        log.warning(f"{name}: read the sheet {title!r}, and not {listing(list(headers))}")

    def batches(names: Sequence[str], span: range | None = None) -> Iterator[Pending]:
        body = sheets[title][header.body :]
        columns = [to_column([_value(row[i]) for row in body]) for i in range(len(header.cells))]
        table = pa.table(columns, names=header.names)
        header.check_spill(table)
        return slices(table.select(names))

    return Source(name, "xlsx", header.columns, batches, header=any(header.cells))


def _value(cell: Any) -> Any:
    # A workbook keeps every number as a float.
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else cell
