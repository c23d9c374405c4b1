"""The context graph of rows that cannot be held together.

A sample proposes each term's links. They are then counted in every row, part by part, and ranked.
The counts and distances are whole numbers, so their sums do not depend on the parts.
"""

from dataclasses import dataclass

import numpy as np

from fastme.arrays import Rows, blocks, offsets_of
from fastme.execution.threads import Workers
from fastme.selection import _context
from fastme.selection.graph import Graph, Walk

MOST_SPARE = 100  # links proposed beyond those that a term keeps
TASK_TERMS = 1 << 11


@dataclass
class LinkCounts:
    """For each link, the windows that hold both its terms, and their summed distance."""

    counts: np.ndarray  # int32
    gaps: np.ndarray | None  # float64, if gamma > 0

    def add(self, other: "LinkCounts") -> "LinkCounts":
        self.counts += other.counts
        if self.gaps is not None:
            self.gaps += other.gaps
        return self


@dataclass
class Links:
    offsets: np.ndarray  # as in a Graph
    columns: np.ndarray
    rarity: np.ndarray  # float32: ln(V / deg), in the sample
    gamma: float

    @classmethod
    def propose(cls, sample: Rows, n_neighbors: int, workers: Workers, gamma: float) -> "Links":
        walk = Walk(sample, workers, gamma)
        graph, rarity = Graph.of_walk(walk, n_neighbors + min(n_neighbors, MOST_SPARE))
        return cls(graph.offsets, graph.columns, rarity, gamma)

    @property
    def rows(self) -> Rows:
        no_values = np.empty(0, np.float32)
        return Rows(self.offsets[:-1], self.offsets[1:], self.columns, no_values, len(self))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def no_tally(self) -> LinkCounts:
        size = len(self.columns)
        return LinkCounts(np.zeros(size, np.int32), np.zeros(size) if self.gamma > 0 else None)

    def count(self, rows: Rows, tally: LinkCounts, workers: Workers) -> None:
        """Adds these rows, given as for `Graph.build`."""
        walk = Walk(rows, workers, self.gamma)
        walk.run(_context.Walker.count_links, self.rows, tally.counts, tally.gaps)

    def graph(self, tally: LinkCounts, n_neighbors: int, workers: Workers) -> Graph:
        """`tally` must cover the sample's rows."""
        graph = Graph.empty(offsets_of(np.diff(self.offsets).clip(max=n_neighbors)))
        args = self.rows, tally.counts, tally.gaps, self.rarity, self.gamma, graph.rows
        tasks = blocks(len(self), TASK_TERMS)
        workers.map(lambda s: _context.rank_links(s.start, s.stop, *args), tasks)
        return graph
