"""Dual block-coordinate ascent; csrc/dual.h states the problem.

A pass visits the rows in a seeded random order. With several blocks it is a round of CoCoA+
(Ma et al. 2015): each block sweeps its share of the rows over its own copy of the weights, with
damped steps, and the copies are averaged. The number of blocks comes from the data, never from
the number of threads, so the result does not depend on them.
"""

import numpy as np

from fastme.arrays import aligned_zeros
from fastme.maxent import _dual
from fastme.maxent.problem import Problem
from fastme.parallel import Workers, cut, offsets_of

STEP_WORK = 1 << 27  # entries × classes in one kernel call, which bounds the wait for Ctrl-C
MEASURE_WORK = 1 << 22
MERGE_FLOATS = 1 << 19


class DualAscent:
    """The solver's state. `weights` always equals Σ costs · x (y − duals), up to rounding."""

    def __init__(self, problem: Problem, workers: Workers, seed: int, blocks: int = 1) -> None:
        self.problem, self.workers = problem, workers
        self.random = np.random.default_rng(seed)
        self.weights = problem.zero_weights()
        self.copies = [self.weights, *(problem.zero_weights() for _ in range(blocks - 1))]
        n_rows, stride = len(problem.rows), self.weights.shape[1]
        self.duals = aligned_zeros((n_rows, stride))
        if stride == 1:
            self.duals[:, 0] = problem.labels
        else:
            self.duals[np.arange(n_rows), problem.labels] = 1
        self.row_work = (problem.rows.sizes.mean() + 16) * max(stride, 8)

    def sweep(self, rows: np.ndarray, negligible: float, shuffle: bool = True) -> tuple[float, float]:
        """One pass over `rows` (int32). Returns the gap and entropy sums as each row was met."""
        order = self.random.permutation(rows) if shuffle else rows
        sums, blocks = np.zeros(2), len(self.copies)
        for step in self._parts(order, STEP_WORK * blocks):

            def sweep_block(b: int, step: np.ndarray = step) -> tuple[float, float]:
                share = step[len(step) * b // blocks : len(step) * (b + 1) // blocks]
                weights = self.copies[b]
                return _dual.sweep(self.problem, self.duals, weights, share, blocks, negligible)

            sums += np.sum(self.workers.map(sweep_block, range(blocks)), axis=0)
        if blocks > 1:
            self.workers.map(self._average, self._feature_parts())
        return sums[0], sums[1]

    def _parts(self, rows: np.ndarray, work: int) -> list[np.ndarray]:
        return np.array_split(rows, max(1, min(len(rows), int(len(rows) * self.row_work // work))))

    def _feature_parts(self) -> list[slice]:
        size = max(1, MERGE_FLOATS // self.weights.shape[1])
        return [slice(start, start + size) for start in range(0, len(self.weights), size)]

    def _average(self, features: slice) -> None:
        mean = self.weights[features]
        for copy in self.copies[1:]:
            mean += copy[features]
        mean /= len(self.copies)
        for copy in self.copies[1:]:
            copy[features] = mean
