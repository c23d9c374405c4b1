"""The context graph: each term's closest companions, and rows expanded with them.

csrc/context.h has the formulas. Counts must be positive.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastme.arrays import Rows, cut, cuts_up, offsets_of
from fastme.execution.threads import Scratch, Workers
from fastme.pickles import stable
from fastme.selection import _context
from fastme.selection.postings import entries, transpose, visits

WINDOW = 2048  # the most distinct terms of a row that count as occurring together
TASK_VISITS = 1 << 22
TERM_VISITS = 512  # what ranking a term's neighbours costs, in visits


def windows_of(rows: Rows) -> Rows:
    """A view with each row cut into equal runs of at most WINDOW entries, in their stored order."""
    parts = -(-rows.sizes // WINDOW)
    row = np.repeat(np.arange(len(rows)), parts)
    part = np.arange(len(row)) - offsets_of(parts)[row]
    starts, ends = (rows.starts[row] + rows.sizes[row] * i // parts[row] for i in (part, part + 1))
    return replace(rows, starts=starts, ends=ends)


class Walk:
    """For each term, the windows that hold it."""

    def __init__(self, rows: Rows, workers: Workers, gamma: float) -> None:
        self.n_terms, self.workers, windows = rows.n_columns, workers, windows_of(rows)
        postings, work = transpose(windows, workers, values=gamma > 0), visits(windows, workers)
        self.tasks = cut(work + TERM_VISITS * np.arange(self.n_terms + 1), TASK_VISITS)
        self.walkers = Scratch(lambda: _context.Walker(windows, postings, work, gamma))

    def run(self, method: Callable[..., None], *args: Any) -> None:
        """A method of `Walker`, on all terms."""

        def task(terms: slice) -> None:
            self.workers.stop_if_closing()
            with self.walkers.borrow() as walker:
                method(walker, terms.start, terms.stop, *args)

        self.workers.map(task, self.tasks)


@stable
@dataclass(eq=False)
class Graph:
    """Term j has the neighbours columns[offsets[j]:offsets[j + 1]], with weights p(i | j)."""

    offsets: np.ndarray  # int64 (n_terms + 1,)
    columns: np.ndarray  # int32
    weights: np.ndarray  # float32

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getstate__(self) -> dict[str, np.ndarray]:
        return self.arrays()

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.offsets[:-1], self.offsets[1:], self.columns, self.weights, len(self))

    @classmethod
    def build(cls, rows: Rows, n_neighbors: int, workers: Workers, gamma: float = 0) -> "Graph":
        """With gamma > 0 the rows' values are the terms' positions; otherwise they are not read."""
        return cls.of_walk(Walk(rows, workers, gamma), n_neighbors)[0]

    @classmethod
    def of_walk(cls, walk: Walk, n_neighbors: int) -> tuple["Graph", np.ndarray]:
        """Also returns each term's ln(V / deg)."""
        n_terms = walk.n_terms
        degrees = np.empty(n_terms, np.int64)
        walk.run(_context.Walker.degrees, degrees)
        rarity = np.zeros(n_terms + _context.PADDING, np.float32)
        rarity[:n_terms] = np.log(n_terms / degrees.clip(1))
        graph = cls.empty(offsets_of(degrees.clip(max=min(n_neighbors, n_terms))))
        walk.run(_context.Walker.neighbors, rarity, graph.rows)
        return graph, rarity

    @classmethod
    def empty(cls, offsets: np.ndarray) -> "Graph":
        return cls(offsets, np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.float32))

    def neighbors(self, term: int) -> list[tuple[int, float]]:
        """(term, weight), strongest first."""
        run = slice(*self.offsets[term : term + 2])
        return strongest_first(self.columns[run], self.weights[run])

    def expand(self, rows: Rows, n_terms: int, phi: float, workers: Workers) -> Rows:
        most = max(1, min(n_terms, len(self)))
        room = offsets_of(rows.sizes + np.minimum(rows.sizes * self._widest, most) + 1)
        starts, ends = np.empty((2, len(rows)), np.int64)
        columns, values = np.empty(room[-1], np.int32), np.empty(room[-1], np.float32)
        out, spreaders = Rows(starts, ends, columns, values, len(self)), self._spreaders()

        def expand(s: slice) -> None:
            with spreaders.borrow() as spreader:
                spreader.expand(rows, s.start, s.stop, most, phi, room[s.start], out)

        workers.map(expand, self._shards(rows))
        return out

    def support(self, rows: Rows, workers: Workers) -> np.ndarray:
        """For each entry, in the order of `entries`: Σ_j x_j · p(its term | j) over its row x."""
        support, spreaders = np.empty(len(rows.columns)), self._spreaders()

        def measure(s: slice) -> None:
            with spreaders.borrow() as spreader:
                spreader.support(rows, s.start, s.stop, support)

        workers.map(measure, self._shards(rows))
        return support[entries(rows)]

    @cached_property
    def _widest(self) -> int:
        return int(self.rows.sizes.max(initial=0))

    def _spreaders(self) -> Scratch[_context.Spreader]:
        return Scratch(lambda: _context.Spreader(self.rows))

    def _shards(self, rows: Rows) -> list[slice]:
        return cut(offsets_of(rows.sizes * self._widest + 1), TASK_VISITS // 2)

    def strongest(self, n_neighbors: int, workers: Workers) -> "Graph":
        """The graph that `build` would give for fewer neighbours."""
        terms, ones = np.arange(len(self) + 1, dtype=np.int64), np.ones(len(self), np.float32)
        alone = Rows(terms[:-1], terms[1:], terms[:-1].astype(np.int32), ones, len(self))
        rows = self.expand(alone, n_neighbors, 0, workers)
        rows = replace(rows, ends=np.where(self.rows.sizes, rows.ends, rows.starts))
        places = entries(rows)
        return Graph(offsets_of(rows.sizes), rows.columns[places], rows.values[places])

    def renumbered(self, new_ids: np.ndarray, n_terms: int) -> "Graph":
        """The links between terms that have a new id (int32, rising; -1 for none)."""
        sources, targets = np.repeat(new_ids, self.rows.sizes), new_ids[self.columns]
        kept = (sources >= 0) & (targets >= 0)
        offsets = offsets_of(np.bincount(sources[kept], minlength=n_terms))
        return Graph(offsets, targets[kept], self.weights[kept])

    def arrays(self) -> dict[str, np.ndarray]:
        return {"offsets": self.offsets, "columns": self.columns, "weights": self.weights}

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray], n_terms: int) -> "Graph":
        """Undoes `arrays`, checking everything that C will rely on."""
        offsets, columns, weights = arrays["offsets"], arrays["columns"], arrays["weights"]
        if not (
            (offsets.dtype, columns.dtype, weights.dtype) == (np.int64, np.int32, np.float32)
            and offsets.shape == (n_terms + 1,)
            and columns.shape == weights.shape == (offsets[-1],)
            and cuts_up(offsets, len(columns))
            and ((columns >= 0) & (columns < n_terms)).all()
            and ((weights >= 0) & (weights <= 1)).all()
        ):
            raise ValueError("its context graph does not fit its terms")
        return cls(offsets, columns, weights)


def strongest_first(columns: np.ndarray, values: np.ndarray) -> list[tuple[int, float]]:
    order = np.lexsort((columns, -values))
    return list(zip(columns[order].tolist(), values[order].tolist(), strict=True))
