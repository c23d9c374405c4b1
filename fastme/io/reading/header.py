"""Finding the header of a table of cells."""

import re
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from fastme.io.columns import strings
from fastme.io.source import ReadOptions, fold, listing, log

SAMPLE_ROWS = 30
_AROUND_NAME = '\ufeff" '  # after a byte-order mark, quotes are read as text


class Header(NamedTuple):
    cells: list[str]  # all blank if there is no header
    body: int  # index of the first row of data
    titles: list[str]  # text found above the header
    recognised: bool

    @property
    def names(self) -> list[str]:
        """One distinct name a column. Blank cells are named by number."""
        names: list[str] = []
        for number, cell in enumerate(self.cells, 1):
            name = cell or str(number)
            names.append(f"{name} ({number})" if name in names else name)
        return names

    @property
    def columns(self) -> list[str]:
        """The names, without the unnamed columns that follow a header."""
        named = [number for number, cell in enumerate(self.cells, 1) if cell]
        return self.names[: max(named, default=None)]

    def announce(self, source: str) -> None:
        if self.titles:
            log.info(f"{source}: skipped above the header: {listing(self.titles, 3)}")
        for cell, name in zip(self.cells, self.names, strict=True):
            if cell and cell != name:
                log.warning(f"{source}: the name {cell!r} is repeated; one is now {name!r}")

    def mend_spill(
        self, table: pa.Table, text: str, source: str, delimiter: str = ",", where: str = ""
    ) -> pa.Table:
        """Join values beyond the last named column to it, if it is the text. After any other, they
        may have pushed cells out of their columns. `where` places the table."""
        unnamed = [strings(table[name]).fill_null("") for name in self.names[len(self.columns) :]]
        filled = [pc.not_equal(pc.utf8_trim_whitespace(cells), "") for cells in unnamed]
        if not filled or not pc.any(spilt := reduce(pc.or_, filled)).as_py():
            return table
        rows = [row + 1 for row in pc.indices_nonzero(spilt).to_pylist()]
        cause = f"data rows {listing(rows)}{where} spill into columns that have no name"
        if text != self.columns[-1]:
            raise ValueError(f"{cause}; mend those rows, or name the columns in the header")
        log.warning(f"{source}: {cause}; those cells are read as the rest of {text!r}")
        own, between = strings(table[text]), pa.scalar(delimiter, pa.large_string())
        joined = pc.binary_join_element_wise(own.fill_null(""), *unnamed, between)
        mended = pc.if_else(spilt, pc.utf8_rtrim(joined, delimiter), own)
        return table.set_column(table.column_names.index(text), text, mended.cast(pa.string()))

    def is_repeat(self, row: Sequence[str]) -> bool:
        """Whether a row is the header again, as in files joined end to end."""
        cells = [fold(cell.strip(_AROUND_NAME)) for cell in row]
        return len(self.columns) > 1 and cells == list(map(fold, self.cells)) and any(cells)


def find_header(rows: Sequence[Sequence[str]], options: ReadOptions) -> Header:
    """Take the first row that is not blank, unless titles sit above a recognised header.

    A title is a lone cell, or names of groups of columns, which fill at most half of their row.
    Comments above either are skipped.
    """
    filled = [
        (index, [cell.strip() for cell in row])
        for index, row in enumerate(rows)
        if "".join(row).strip()
    ]
    if not filled:
        return Header([], len(rows), [], False)
    n_comments = _count_comments([cells for _, cells in filled], options)
    comments = [", ".join(filter(None, cells)) for _, cells in filled[:n_comments]]
    filled, titles, widest = filled[n_comments:], comments, 0
    for index, cells in filled if options.header is not False else []:
        values = [cell for cell in cells if cell]
        if options.expected.intersection(map(fold, values)) and len(values) > widest:
            return Header(cells, index + 1, titles, True)
        if len(values) > 1 and (2 * len(values) > len(cells) or widest > 1 or not options.header):
            break
        titles, widest = titles + values, max(widest, len(values))
    index, cells = filled[0]
    if options.header:
        return Header(cells, index + 1, comments, False)
    return Header([""] * len(cells), index if comments else 0, comments, False)


def _count_comments(rows: Sequence[Sequence[str]], options: ReadOptions) -> int:
    """The leading rows that start with "#". But so may a header, as "#,text,label" does, or a
    text where there is no header."""
    count = next((i for i, row in enumerate(rows) if not row[0].startswith("#")), 0)
    if not count or len(rows[count - 1]) != len(rows[count]):
        return count
    last, below = (
        len(options.expected.intersection(map(fold, rows[i]))) for i in (count - 1, count)
    )
    if not options.header and not below:
        return next(i for i, row in enumerate(rows) if len(row) == len(rows[count]))
    is_prose = re.match(r"#+ \S", rows[count - 1][0]) and last <= below
    return count if is_prose or (last < below and below > 1) else count - 1
