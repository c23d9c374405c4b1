"""Dual block-coordinate ascent; csrc/dual.h states the problem.

A pass visits the shards, and each one's rows, in a seeded random order. With several blocks it is
made of rounds of CoCoA+ (Ma et al. 2015): each block sweeps its share of the rows over its own copy
of the weights, with damped steps, and the copies are averaged. The number of blocks comes from the
data, never from the number of threads, so the result does not depend on them.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np

from fastme.arrays import aligned_zeros, blocks
from fastme.execution.matrix import Matrix, Visit
from fastme.execution.packed import Shard
from fastme.execution.spill import Kept
from fastme.execution.threads import Workers
from fastme.features.counts import to_csr
from fastme.solvers import _dual
from fastme.solvers.problem import Problem, Solution

# Work is counted in entries × classes.
STEP_WORK = 1 << 28  # in one kernel call, which bounds the wait for Ctrl-C
TASK_WORK = 1 << 22
TASK_FLOATS = 1 << 18
LARGEST_COPY = 1 << 26  # floats; larger weights are not copied for a second block
COARSEST = 1e-2  # the largest change in a row's distribution that is ever left out
MOST_BLOCKS = 16
SHARDS_A_BLOCK = 128  # blocks damp the steps, so beyond two each must have this many shards


def count_blocks(problem: Problem, matrix: Matrix) -> int:
    """Two where a pass is long enough to share, and the weights small enough to copy. A very large
    corpus gets more, as far as they all take no more room than two of the largest."""
    floats = matrix.n_columns * problem.stride
    work = sum(matrix.entries) * max(problem.stride, 8)
    if work <= max(TASK_WORK // 4, 4 * floats) or floats > LARGEST_COPY:
        return 1
    pairs = (
        min(MOST_BLOCKS, len(matrix.shards) // SHARDS_A_BLOCK, LARGEST_COPY // (2 * floats)) // 2
    )
    return 2 * max(1, pairs)


def scores_of(workers: Workers, shard: Shard, rows: np.ndarray, model: tuple) -> np.ndarray:
    """A task. `model` is the weights and the intercept."""
    weights, intercept = model
    return _dual.score_rows(weights, intercept * weights[-1], shard.rows, rows)


def visit(
    matrix: Matrix,
    problem: Problem,
    duals: list[Kept],
    weights: np.ndarray,
    visits: list[Visit],
    kernel: Callable[..., Any],
    *args: Any,
) -> tuple[np.ndarray, np.ndarray]:
    """Runs a sweeping kernel on one shard after another, and replaces their duals. Returns the new
    weights, which may be the old ones changed, and the sum of the kernel's results."""
    total, shards = np.zeros(2), (shard for shard, _ in visits)

    def stop(shard: int, order: np.ndarray) -> tuple[int, tuple[Any, ...]]:
        costs = problem.costs[matrix.row_ids[shard]]
        own = Problem(None, costs[:0], problem.n_classes, costs, problem.intercept)
        return shard, (own, duals[shard].get(mapped=False), order, kernel, args)

    def on_result(result: tuple[np.ndarray, np.ndarray]) -> None:
        duals[next(shards)] = matrix.hold(result[0])
        total[:] += result[1]

    return matrix.relay(_sweep, weights, starmap(stop, visits), on_result), total


def _sweep(
    workers: Workers,
    shard: Shard,
    problem: Problem,
    duals: np.ndarray,
    order: np.ndarray,
    kernel: Callable[..., Any],
    args: tuple[Any, ...],
    weights: np.ndarray,
) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
    sums = np.zeros(2)
    for rows, turn in shard.in_turns(order, STEP_WORK // max(weights.shape[1], 8)):
        workers.stop_if_closing()
        sums += kernel(replace(problem, rows=rows), duals, weights, turn, *args) or 0
    return weights, (duals, sums)


class DualAscent:
    """The solver's state. `weights` always equals its start + Σ costs · x (y − duals), up to
    rounding."""

    def __init__(
        self,
        problem: Problem,
        workers: Workers,
        seed: int,
        n_blocks: int | None,
        name: str = "dual",
        start: np.ndarray | None = None,
    ) -> None:
        """With no `n_blocks`, the data decide. `name` is for the checkpoint. The prior is
        centred on `start`, which is laid out like `Problem.zero_weights` and is used up."""
        self.problem, self.workers, self.name, rows = problem, workers, name, problem.rows
        self.matrix = matrix = rows if isinstance(rows, Matrix) else Matrix.of(rows, workers)
        self.random = np.random.default_rng(seed)
        n_blocks = n_blocks or count_blocks(problem, matrix)
        self.copies = [problem.zero_weights() for _ in range(n_blocks - (start is not None))]
        if start is not None:
            for copy in self.copies if start.any() else ():
                copy[:] = start
            self.copies.insert(0, start)
        self.all_rows = np.arange(len(matrix), dtype=np.int32)
        self.duals = list(map(matrix.hold, self._targets()))
        self.feature_blocks = blocks(len(self.weights), TASK_FLOATS // problem.stride)
        self.passes: list[np.ndarray] = []  # what each `sweep` has returned

    @property
    def weights(self) -> np.ndarray:
        return self.copies[0]

    def _targets(self) -> Iterator[np.ndarray]:
        """Each shard's duals at the start."""
        problem, matrix = self.problem, self.matrix
        owners = self.all_rows if problem.label_rows is None else problem.label_rows
        for size, (pairs, rows) in zip(matrix.sizes, matrix.locate(owners), strict=True):
            duals, labels = aligned_zeros((size, problem.stride)), problem.labels[pairs]
            shares = 1 if problem.label_shares is None else problem.label_shares[pairs]
            if problem.stride == 1:
                duals[:, 0] = np.bincount(rows, labels * shares, size)
            else:
                duals[rows, labels] = shares
            yield duals

    def sweep(
        self,
        rows: np.ndarray,
        negligible: float = COARSEST,
        on_round: Callable[[float], None] = lambda done: None,
    ) -> np.ndarray:
        """One pass over `rows` (int32). Returns the gap and the entropy, as each row was met."""
        matrix, n_blocks = self.matrix, len(self.copies)
        rounds = matrix.rounds(rows, n_blocks, self.random)
        kernel = _dual.sweep, n_blocks, negligible

        def sweep_block(visits: list[list[Visit]], block: int) -> np.ndarray:
            self.copies[block], total = visit(
                matrix, self.problem, self.duals, self.copies[block], visits[block], *kernel
            )
            return total

        sums = np.zeros(2)
        for done, visits in enumerate(rounds):
            on_round(done / len(rounds))
            sums += np.sum(
                matrix.shard_workers.map(partial(sweep_block, visits), range(n_blocks)), axis=0
            )
            if n_blocks > 1:
                self.workers.map(partial(_dual.average, self.copies), self.feature_blocks)
        self.passes.append(sums)
        return sums

    def save(self, more: Any) -> None:
        """Puts the state in the checkpoint, with `more` of the caller's."""
        state = self.weights, self.duals, self.random, self.passes, more
        self.matrix.checkpoint.save(self.name, state)

    def resume(self) -> Any:
        """Takes up the state that was last saved, if any, and returns its `more`."""
        if (saved := self.matrix.checkpoint.load(self.name)) is None:
            return None
        weights, self.duals, self.random, self.passes, more = saved
        for copy in self.copies:
            copy[:] = weights
        return more

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """Shape (len(rows), stride)."""
        return self.matrix.by_row(scores_of, rows, (self.weights, self.problem.intercept))

    def start_near(self, guess: np.ndarray, known: np.ndarray) -> None:
        """For a fresh solver on `Rows`: the rows of the `known` classes (bool) take as their duals
        what these weights predict among those classes, unless the usual start is better."""
        problem, duals, n_scores = self.problem, self.duals[0].get(), guess.shape[1]
        rows = self.all_rows[known[problem.labels]]
        if known.sum() < 2 or not len(rows):
            return
        self.weights[:, :n_scores] = guess
        scores = self.scores(rows)[:, :n_scores]
        scores = np.where(
            known, np.hstack([0 * scores, scores]) if n_scores == 1 else scores, -np.inf
        )
        shares = np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))[:, -n_scores:]
        residuals = np.zeros((len(duals), n_scores))
        residuals[rows] = problem.costs[rows, None] * (duals[rows, :n_scores] - shares)
        self.weights[:-1, :n_scores] = to_csr(problem.rows, self.workers).T @ residuals
        self.weights[-1, :n_scores] = problem.intercept * residuals.sum(axis=0)
        duals[rows, :n_scores] = shares
        if not self.measure()[1] > self.penalty():
            self.weights[:], duals[:] = 0, next(self._targets())

    def measure(self) -> np.ndarray:
        """The exact gap and entropy, of a problem on `Rows`."""
        measure = partial(_dual.measure, self.problem, self.duals[0].get(), self.weights)
        row_work = (self.matrix.entries[0] // len(self.matrix) + 16) * max(self.problem.stride, 8)
        parts = blocks(len(self.all_rows), TASK_WORK // row_work)
        return np.sum(self.workers.map(measure, [self.all_rows[part] for part in parts]), axis=0)

    def penalty(self) -> float:
        """|W|² / 2."""
        parts = [self.weights[features] for features in self.feature_blocks]
        return sum(self.workers.map(_dual.squared_norm, parts)) / 2


def solve(
    problem: Problem,
    workers: Workers,
    *,
    tol: float,
    max_iter: int,
    seed: int,
    start: tuple | None = None,
) -> Solution:
    """Stops when the duality gap proves the objective within `tol` of its optimum, relatively.
    `start` is the arguments of `DualAscent.start_near`."""
    solver = DualAscent(problem, workers, seed, 1)  # damped blocks need twice the passes here
    if start is not None:
        solver.start_near(*start)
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
