"""Dual block-coordinate ascent; csrc/dual.h states the problem.

A pass visits the rows in a seeded random order. With several blocks it is a round of CoCoA+
(Ma et al. 2015): each block sweeps its share of the rows over its own copy of the weights, with
damped steps, and the copies are averaged. The number of blocks comes from the data, never from
the number of threads, so the result does not depend on them.
"""

from functools import partial

import numpy as np

from fastme.arrays import aligned_zeros
from fastme.maxent import _dual
from fastme.maxent.problem import Problem, Solution
from fastme.parallel import Workers, blocks

# Work is counted in entries × classes.
STEP_WORK = 1 << 28  # in one kernel call, which bounds the wait for Ctrl-C
TASK_WORK = 1 << 22
TASK_FLOATS = 1 << 18
LARGEST_COPY = 1 << 26  # floats; larger weights are not copied for a second block
COARSEST = 1e-2  # the largest change in a row's distribution that is ever left out


def count_blocks(problem: Problem) -> int:
    """Two where a pass is long enough to share, and the weights small enough to copy."""
    floats = problem.rows.n_columns * problem.stride
    work = problem.rows.sizes.sum() * max(problem.stride, 8)
    return 2 if work > max(TASK_WORK // 4, 4 * floats) and floats <= LARGEST_COPY else 1


class DualAscent:
    """The solver's state. `weights` always equals Σ costs · x (y − duals), up to rounding."""

    def __init__(self, problem: Problem, workers: Workers, seed: int, n_blocks: int) -> None:
        self.problem, self.workers = problem, workers
        self.random = np.random.default_rng(seed)
        self.copies = [problem.zero_weights() for _ in range(n_blocks)]
        self.weights = self.copies[0]
        self.all_rows = np.arange(len(problem.rows), dtype=np.int32)
        self.duals = aligned_zeros((len(problem.rows), problem.stride))
        if problem.stride == 1:
            self.duals[:, 0] = problem.labels
        else:
            self.duals[self.all_rows, problem.labels] = 1
        self.row_work = int(problem.rows.sizes.mean() + 16) * max(problem.stride, 8)
        self.feature_blocks = blocks(len(self.weights), TASK_FLOATS // problem.stride)

    def sweep(self, rows: np.ndarray, negligible: float = COARSEST) -> np.ndarray:
        """One pass over `rows` (int32). Returns the gap and the entropy, as each row was met."""
        order, n_blocks = self.random.permutation(rows), len(self.copies)

        def sweep_block(step: np.ndarray, block: int) -> tuple[float, float]:
            share = step[len(step) * block // n_blocks : len(step) * (block + 1) // n_blocks]
            weights = self.copies[block]
            return _dual.sweep(self.problem, self.duals, weights, share, n_blocks, negligible)

        sums = []
        for step in blocks(len(order), n_blocks * max(1, STEP_WORK // self.row_work)):
            sums += self.workers.map(partial(sweep_block, order[step]), range(n_blocks))
        if n_blocks > 1:
            self.workers.map(partial(_dual.average, self.copies), self.feature_blocks)
        return np.sum(sums, axis=0)

    def measure(self) -> np.ndarray:
        """The exact gap and entropy."""
        measure = partial(_dual.measure, self.problem, self.duals, self.weights)
        parts = blocks(len(self.all_rows), TASK_WORK // self.row_work)
        return np.sum(self.workers.map(measure, [self.all_rows[part] for part in parts]), axis=0)

    def penalty(self) -> float:
        """|W|² / 2."""
        parts = [self.weights[features] for features in self.feature_blocks]
        return sum(self.workers.map(_dual.squared_norm, parts)) / 2


def solve(problem: Problem, workers: Workers, *, tol: float, max_iter: int, seed: int) -> Solution:
    """Stops when the duality gap proves the objective within `tol` of its optimum, relatively."""
    solver = DualAscent(problem, workers, seed, 1)  # damped blocks need twice the passes here
    history, before, negligible = [], np.inf, COARSEST / problem.n_classes
    for _ in range(max_iter):
        gap, entropy = solver.sweep(solver.all_rows, negligible)
        dual = max(entropy - solver.penalty(), 1e-300)
        history.append(dual + gap)
        # A pass meets the gap it is closing, so its end is most of a pass further on.
        if len(history) > 1 and gap * (max(gap, 0) / before) ** 0.7 <= tol * dual:
            exact_gap, exact_entropy = solver.measure()
            dual += exact_entropy - entropy
            history[-1] = dual + exact_gap
            if exact_gap <= tol * dual:
                return Solution(solver.weights, history, True)
        before = max(gap, 1e-300)
        negligible = min(negligible * 0.7, max(gap / dual, tol) / (10 * problem.n_classes))
    return Solution(solver.weights, history, False)
