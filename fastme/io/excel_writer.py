"""Writing workbooks, which needs the `excel` extra."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, time, timedelta
from typing import IO, Any

import pyarrow as pa

from .excel import require
from .source import as_text

_MAX_ROWS, _MAX_CELL = 1_048_576, 32_767


def write_workbook(tables: Iterable[pa.Table], file: IO[bytes]) -> None:
    """Text is stored as text, so no cell becomes a formula, a link or a number."""
    xlsxwriter = require("xlsxwriter")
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
