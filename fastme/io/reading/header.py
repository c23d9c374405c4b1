"""Finding the header of a table of cells."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from fastme.io.source import ReadOptions, fold, listing, log

SAMPLE_ROWS = 30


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

    def check_spill(self, table: pa.Table, where: str = "") -> None:
        """Refuse values to the right of the last named column. `where` places the table."""
        for name in self.names[len(self.columns) :]:
            filled = pc.not_equal(pc.utf8_trim_whitespace(table[name].cast(pa.string())), "")
            rows = [row + 1 for row in pc.indices_nonzero(filled).to_pylist()]
            if rows:
                raise ValueError(
                    f"data rows {listing(rows)}{where} spill into column {name}, which has no "
                    "name; mend those rows or name the column"
                )


def find_header(rows: Sequence[Sequence[str]], options: ReadOptions) -> Header:
    """Take the first row that is not blank, unless titles sit above a recognised header.

    A title is a lone cell, or names of groups of columns, which fill at most half of their row.
    """
    filled = [
        (index, [cell.strip() for cell in row])
        for index, row in enumerate(rows)
        if "".join(row).strip()
    ]
    if not filled:
        return Header([], len(rows), [], False)
    titles: list[str] = []
    widest = 0
    for index, cells in filled if options.header is not False else []:
        values = [cell for cell in cells if cell]
        if options.expected.intersection(map(fold, values)) and len(values) > widest:
            return Header(cells, index + 1, titles, True)
        if len(values) > 1 and (2 * len(values) > len(cells) or widest > 1 or not options.header):
            break
        titles, widest = titles + values, max(widest, len(values))
    index, cells = filled[0]
    if options.header:
        return Header(cells, index + 1, [], False)
    return Header([""] * len(cells), 0, [], False)
