"""How often each term occurs in each class: the one count behind idf, χ² and naive Bayes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fastme.arrays import Rows, blocks, cut_coarsely, offsets_of
from fastme.execution.threads import Scratch, Workers
from fastme.features import _class_counts
from fastme.pickles import stable

TASK_ENTRIES = 1 << 19
TASK_TERMS = 1 << 15


class Members(NamedTuple):
    """Row rows[i] (by default row i) has the class labels[i], for shares[i] of its weight."""

    labels: np.ndarray  # int32
    rows: np.ndarray | None = None  # int32, never falling
    shares: np.ndarray | None = None

    def of_rows(self, values: Any) -> Any:
        """Each member's entry in an array (or None) with one a row."""
        return values if values is None or self.rows is None else values[self.rows]

    def weights(self, by_row: np.ndarray | None) -> Any:
        """Each member's weight, or None for ones."""
        weights = self.of_rows(by_row)
        if self.shares is None:
            return weights
        return self.shares.astype(np.float64) * (1 if weights is None else weights)

    def only(self, kept: np.ndarray) -> "Members":
        """The members marked True."""
        rows = np.flatnonzero(kept).astype(np.int32) if self.rows is None else self.rows[kept]
        return Members(self.labels[kept], rows, None if self.shares is None else self.shares[kept])


@stable
@dataclass
class ClassCounts:
    """Class c has the terms columns[starts[c]:ends[c]], rising, with their counts."""

    starts: np.ndarray  # int64 (n_classes,)
    ends: np.ndarray
    columns: np.ndarray  # int32
    counts: np.ndarray  # float64
    n_columns: int

    def __getstate__(self) -> dict[str, Any]:
        """Without the gaps."""
        offsets = offsets_of(self.ends - self.starts)
        if offsets[-1] == len(self.columns):
            return vars(self)
        own = list(map(slice, self.starts, self.ends))
        columns, counts = (np.concatenate([a[s] for s in own]) for a in (self.columns, self.counts))
        return vars(ClassCounts(offsets[:-1], offsets[1:], columns, counts, self.n_columns))

    @property
    def n_entries(self) -> int:
        return int((self.ends - self.starts).sum())

    def term_blocks(self) -> list[slice]:
        return blocks(self.n_columns, TASK_TERMS)

    def class_totals(self) -> np.ndarray:
        runs = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return np.array([self.counts[start:end].sum() for start, end in runs])

    def term_totals(self, workers: Workers) -> np.ndarray:
        totals = np.zeros(self.n_columns)
        workers.map(
            lambda s: _class_counts.term_totals(self, s.start, s.stop, totals), self.term_blocks()
        )
        return totals

    def best_chi2(
        self, term_totals: np.ndarray, class_totals: np.ndarray, workers: Workers, total: float
    ) -> np.ndarray:
        """Each term's largest χ² (float32) with a class it occurs in."""
        best = np.zeros(self.n_columns, np.float32)

        def score(s: slice) -> None:
            _class_counts.best_chi2(self, s.start, s.stop, term_totals, class_totals, total, best)

        workers.map(score, self.term_blocks())
        return best


def count_by_class(
    rows: Rows,
    labels: np.ndarray,
    n_classes: int,
    workers: Workers,
    *,
    row_ids: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    tokens: bool = False,
    held: np.ndarray | None = None,
) -> tuple[ClassCounts, ClassCounts]:
    """The counts without the `held` rows (bool, one a row), and with them.

    Row row_ids[i] (by default row i) has the class labels[i], so a row may have several. A row adds
    its weight (float64) for each of its terms, times the term's value if `tokens`.
    """
    keys, parts = labels, 1
    if held is not None:
        keys, parts = 2 * labels + (held if row_ids is None else held[row_ids]), 2
    members, bounds = _class_counts.group(keys.astype(np.int32, copy=False), n_classes * parts)
    if row_ids is not None:
        members = row_ids[members].astype(np.int32, copy=False)
    work = offsets_of(rows.sizes[members])[bounds[::parts]]
    room = offsets_of(np.minimum(np.diff(work), rows.n_columns) + 1)
    columns, counts = np.empty(room[-1], np.int32), np.empty(room[-1])
    kept = ClassCounts(room[:-1], np.empty(n_classes, np.int64), columns, counts, rows.n_columns)
    every = kept if held is None else replace(kept, counts=np.empty(room[-1]))
    tallies = Scratch(lambda: _class_counts.ClassCounter(rows.n_columns, parts))

    def count(classes: slice) -> None:
        with tallies.borrow() as tally:
            first, last = classes.start, classes.stop
            tally.count(rows, members, bounds, first, last, weights, tokens, kept, every.counts)

    workers.map(count, cut_coarsely(work, TASK_ENTRIES, workers.threads))
    return kept, every


def rows_with_term(rows: Rows, workers: Workers) -> np.ndarray:
    """The document frequency of each column, as float64."""
    shares = (np.arange(len(rows)) * workers.threads // max(1, len(rows))).astype(np.int32)
    return count_by_class(rows, shares, workers.threads, workers)[0].term_totals(workers)


def by_class(lists: Rows) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each class, the terms whose lines list it, and those entries. The lines have no gaps."""
    order, bounds = _class_counts.group(lists.columns, lists.n_columns)
    for entries in np.split(order, bounds[1:-1]):
        yield np.searchsorted(lists.ends, entries, "right"), entries
