"""What a batch leaves behind besides its text, and the checks that need every batch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastme.arrays import offsets_of
from fastme.io.columns import strings
from fastme.io.reading.labels import Coded
from fastme.io.source import listing, log, naming

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_RANGES = {"score": (1.0, "from 0 to 1"), "weight": (np.finfo(float).max, "of at least 0")}

VERDICT = "answer"  # the field in which Prodigy says whether a row's label is right

Fault = tuple[int, str]  # a row of the batch, and what is wrong with it


@dataclass
class BatchLabels:
    file: int
    rows: int
    missing: dict[str, int]  # null cells, by text column
    filled: set[str]  # the text columns that have any text
    labels: Coded | None = None
    amounts: dict[str, np.ndarray] = field(default_factory=dict)  # by "score" or "weight"
    cells: dict[str, list[pa.ChunkedArray]] = field(default_factory=dict)  # by "group" or "keep"
    fault: Fault | None = None
    textless: Sequence[int] = ()  # in a table, the rows that may be nothing but delimiters
    # The rows that a reviewer turned down; None if the column of verdicts holds anything else.
    rejected: np.ndarray | None = field(default_factory=lambda: np.empty(0, np.int64))

    def check(self, rows_before: int) -> None:
        if self.fault:
            raise ValueError(f"row {rows_before + self.fault[0] + 1} {self.fault[1]}")


def amounts(cells: pa.ChunkedArray, name: str, role: str) -> tuple[np.ndarray, Fault | None]:
    """A column of scores or weights as float64, and its first bad cell."""
    numbers = cells
    if not (pa.types.is_floating(cells.type) or pa.types.is_boolean(cells.type)):
        numbers = pc.utf8_trim_whitespace(strings(cells))
        numbers = pc.if_else(pc.match_substring_regex(numbers, _NUMBER), numbers, None)
    values = np.array(numbers.cast(pa.float64()).to_numpy())  # a copy, so the batch can go
    most, wanted = _RANGES[role]
    for row in np.flatnonzero(~((values >= 0) & (values <= most)))[:1].tolist():
        cell = cells[row].as_py()
        found = "no value" if cell in (None, "") else f"{cell!r:.60}"
        return values, (row, f"has {found} in {name!r}; a {role} is a number {wanted}")
    return values, None


def cells_of(batches: Sequence[BatchLabels], role: str) -> list[pa.ChunkedArray]:
    """Each of the role's columns, whole."""
    parts = zip(*(batch.cells[role] for batch in batches), strict=True)
    return [
        pa.chunked_array([c for it in own for c in it.chunks], pa.large_string()) for own in parts
    ]


def groups_of(batches: Sequence[BatchLabels]) -> pa.ChunkedArray | None:
    return next(iter(cells_of(batches, "group")), None)


def rejected_in(answers: pa.ChunkedArray) -> np.ndarray | None:
    """The rows whose verdict, as Prodigy writes it, is not "accept"."""
    verdicts = strings(answers).fill_null("accept")
    if not pc.all(pc.is_in(verdicts, pa.array(["accept", "reject", "ignore"]))).as_py():
        return None
    return np.flatnonzero(pc.not_equal(verdicts, "accept"))


def rejected_rows(batches: Sequence[BatchLabels]) -> np.ndarray:
    """Among all the rows. A file whose answers are not all verdicts has none."""
    unjudged = {batch.file for batch in batches if batch.rejected is None}
    starts = offsets_of(np.array([batch.rows for batch in batches]))
    found = [b.rejected + starts[i] for i, b in enumerate(batches) if b.file not in unjudged]
    return np.concatenate([np.empty(0, np.int64), *found])


def textless_rows(batches: Sequence[BatchLabels]) -> np.ndarray:
    starts = offsets_of(np.array([batch.rows for batch in batches]))
    return np.concatenate(
        [np.array(b.textless, np.int64) + starts[i] for i, b in enumerate(batches)]
    )


def check_files(marks: Sequence[BatchLabels], names: Sequence[str], may_lack_side: bool) -> None:
    for file, group in groupby(marks, lambda batch: batch.file):
        batches, rows = list(group), 0
        with naming(names[file]):
            for batch in batches:
                batch.check(rows)
                rows += batch.rows
            for name in batches[0].missing if rows else ():
                if not may_lack_side and not any(name in batch.filled for batch in batches):
                    raise ValueError(f"the column {name!r} has no value in any row")
                if missing := sum(batch.missing[name] for batch in batches):
                    log.warning(
                        f"{names[file]}: {name!r} has no value in {missing:,} of {rows:,} rows"
                    )


def name_rows(rows: np.ndarray, marks: Sequence[BatchLabels], names: Sequence[str]) -> str:
    """Show the first of some rows of the feed, numbered from 1 within their file."""
    sizes = np.zeros(len(names), np.int64)
    np.add.at(sizes, [batch.file for batch in marks], [batch.rows for batch in marks])
    starts = offsets_of(sizes)
    file = int(np.searchsorted(starts, rows[0], "right")) - 1
    inside = rows[rows < starts[file + 1]]
    shown = listing((inside[:6] - starts[file] + 1).tolist(), 5)
    others = ", and more in later files" if len(inside) < len(rows) else ""
    return f"{shown} of {names[file]}{others}"
