"""Writing workbooks, which needs the `excel` extra."""

import io
import tempfile
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from fastme.io.reading.excel import require
from fastme.io.source import as_text
from fastme.io.writing.text_writer import each_column, spelled

_MAX_ROWS, _MAX_COLUMNS, _MAX_CELL = 1_048_576, 16_384, 32_767
_TIME_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


@contextmanager
def workbook_writer(file: IO[bytes]) -> Iterator[Callable[[pa.Table], None]]:
    """Text is stored as text, so no cell becomes a formula, a link or a number."""
    xlsxwriter = require("xlsxwriter")
    packed = io.BytesIO()  # the library would wrap the file's errors in its own
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"constant_memory": True, "tmpdir": scratch, "nan_inf_to_errors": True}
        try:
            with xlsxwriter.Workbook(packed, settings) as book:
                yield _Sheet(book).add
        except xlsxwriter.exceptions.FileCreateError as error:
            traceback.clear_frames(error.args[0].__traceback__)  # closes its half-made archive
            raise error.args[0] from None
    file.write(packed.getbuffer())


class _Sheet:
    def __init__(self, book: Any) -> None:
        self.sheet, self.row = book.add_worksheet(), 0
        self.styles = {k: book.add_format({"num_format": f}) for k, f in _TIME_FORMATS.items()}

    def add(self, table: pa.Table) -> None:
        if max(self.row, 1) + len(table) > _MAX_ROWS or table.num_columns > _MAX_COLUMNS:
            raise ValueError(
                f"a sheet holds {_MAX_ROWS:,} rows of {_MAX_COLUMNS:,} cells; write CSV or Parquet"
            )
        if not self.row:
            self._add_row(table.column_names)
        for values in zip(*each_column(_values, table), strict=True):
            self._add_row(values)

    def _add_row(self, values: Sequence[Any]) -> None:
        for column, value in enumerate(values):
            if _is_exact_number(value) or value is None:
                self.sheet.write(self.row, column, value)
            elif style := self._time_style(value):
                self.sheet.write_datetime(self.row, column, value, style)
            elif self.sheet.write_string(self.row, column, as_text(value)):
                raise ValueError(
                    f"row {self.row} has a cell over a workbook's limit of {_MAX_CELL:,} "
                    "characters; write CSV or Parquet"
                )
        self.row += 1

    def _time_style(self, value: Any) -> Any:
        """None if a workbook cannot hold this as a time: it has no zones, and starts in 1900."""
        if getattr(value, "tzinfo", None) or getattr(value, "year", 1900) < 1900:
            return None
        return next((style for kind, style in self.styles.items() if isinstance(value, kind)), None)


def _values(column: pa.Array) -> list[Any]:
    """As Python's numbers and times where those are exact, and otherwise as text."""
    kind = column.type
    if getattr(kind, "unit", None) == "ns":
        zone = getattr(kind, "tz", None)
        coarse = {"timestamp": pa.timestamp("us", zone), "time64": pa.time64("us")}
        rounded = column.cast(
            coarse.get(str(kind).partition("[")[0], pa.duration("us")), safe=False
        )
        parts = pc.equal(rounded.cast(kind), column), rounded, spelled(column)
        triples = zip(*(part.to_pylist() for part in parts), strict=True)
        return [value if exact else text for exact, value, text in triples]
    native = pa.types.is_primitive(kind) or pa.types.is_decimal(kind) or pa.types.is_union(kind)
    return (column if native or kind == pa.bool8() else spelled(column)).to_pylist()


def _is_exact_number(value: Any) -> bool:
    if isinstance(value, int | Decimal):
        return len(Decimal(value).as_tuple().digits) <= 15  # what Excel keeps
    return isinstance(value, float)
