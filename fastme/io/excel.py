"""Workbooks, in and out. They need the `excel` extra."""

import importlib
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, time, timedelta
from typing import IO, Any

import pyarrow as pa

from .header import SAMPLE_ROWS, find_header
from .source import ReadOptions, Source, as_text, listing, log, to_column

_MAX_ROWS, _MAX_CELL = 1_048_576, 32_767


def _require(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise ValueError("workbooks need the excel extra: pip install 'fastme[excel]'") from None


def open_workbook(name: str, stream: IO[bytes], options: ReadOptions) -> Source:
    """Read the first sheet with a recognised header, or else the first that is not empty."""
    calamine = _require("python_calamine")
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

    def read(names: Sequence[str]) -> Iterator[pa.Table]:
        body = sheets[title][header.body :]
        columns = [to_column([_value(row[i]) for row in body]) for i in range(len(header.cells))]
        table = pa.table(columns, names=header.names)
        header.check_spill(table, 0)
        yield table.select(names)

    return Source(name, "xlsx", header.columns, read, header=any(header.cells))


def _value(cell: Any) -> Any:
    # A workbook keeps every number as a float.
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else cell


def write_workbook(tables: Iterable[pa.Table], file: IO[bytes]) -> None:
    """Text is stored as text, so no cell becomes a formula, a link or a number."""
    xlsxwriter = _require("xlsxwriter")
    with tempfile.TemporaryDirectory() as scratch:
        settings = {
            "constant_memory": True,
            "tmpdir": scratch,
            "nan_inf_to_errors": True,
            "remove_timezone": True,
            "default_date_format": "yyyy-mm-dd hh:mm:ss",
        }
        with xlsxwriter.Workbook(file, settings) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(_rows(tables)):
                if number == _MAX_ROWS:
                    raise ValueError(f"a sheet holds {_MAX_ROWS:,} rows; write CSV or Parquet")
                for column, value in enumerate(row):
                    _write_cell(sheet, number, column, value)


def _rows(tables: Iterable[pa.Table]) -> Iterator[Sequence[Any]]:
    for index, table in enumerate(tables):
        if index == 0:
            yield table.column_names
        yield from zip(*(column.to_pylist() for column in table.columns), strict=True)


def _write_cell(sheet: Any, row: int, column: int, value: Any) -> None:
    exact = isinstance(value, int) and abs(value) < 10**15  # Excel keeps 15 digits
    if exact or isinstance(value, float | date | time | timedelta | None):
        sheet.write(row, column, value)
    elif sheet.write_string(row, column, as_text(value)):
        raise ValueError(
            f"row {row} has a cell over a workbook's limit of {_MAX_CELL:,} characters; "
            "write CSV or Parquet"
        )
