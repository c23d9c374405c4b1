"""Solving a problem with some rows held out, and then with all, by the solver that suits it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastme.solvers.dual import DualAscent
from fastme.solvers.label_blocks import solve_labels
from fastme.solvers.problem import Holdout, Paused, Problem
from fastme.solvers.weights import DenseWeights

# Dense weights and duals are counted in floats. Past MOST_DENSE_FLOATS classes are fitted one by
# one, and already past FEW_DENSE_FLOATS where most weights would be of a class that lacks the term.
MOST_DENSE_FLOATS, FEW_DENSE_FLOATS = 1 << 28, 1 << 24
MOST_FLOATS_AN_ENTRY = 16  # an entry is one term of one row
ALWAYS_DENSE_CLASSES = 64  # with at most this many classes, the weights are always dense
SETTLED = 0.11  # passes stop once the duality gap falls to this share of the first pass's
MOST_PASSES = 10

# The last argument is the weights to start from, which the solver may use up; None for zeros.
Solver = Callable[[Problem, Holdout, Any], Paused]


def pick_solver(
    dense_floats: int, n_classes: int, multilabel: bool, n_entries: int | None = None
) -> Solver:
    """Without `n_entries`, the weights are dense whenever they can be."""
    most = MOST_DENSE_FLOATS
    if n_entries is not None:
        most = min(most, max(FEW_DENSE_FLOATS, MOST_FLOATS_AN_ENTRY * n_entries))
    too_large = dense_floats > most and n_classes > ALWAYS_DENSE_CLASSES
    return solve_labels if multilabel or too_large else solve_jointly


def solve_jointly(problem: Problem, holdout: Holdout, start: np.ndarray | None) -> Paused:
    """All classes in one softmax, with dense weights."""
    held, name = holdout.held, f"{holdout.name}-dual"
    solver = DualAscent(problem, problem.rows.workers, holdout.seed, None, name, start)

    def on_round(done: float) -> None:
        holdout.progress("solving", 0.85 - 0.4 * 0.6 ** (len(solver.passes) + done))

    scores, kept = solver.resume(), solver.all_rows[~held]
    while scores is None:
        gap = solver.sweep(kept, on_round=on_round)[0]
        if len(solver.passes) == MOST_PASSES or gap <= SETTLED * solver.passes[0][0]:
            scores = solver.scores(holdout.scored)
        solver.save(scores)

    def finish(factor: float) -> DenseWeights:
        if held.any():
            solver.sweep(solver.all_rows[held])
        solver.sweep(solver.all_rows)
        values = solver.weights[:-1]
        bias = np.float32(factor * problem.intercept) * solver.weights[-1]
        scale = np.float32(factor)
        solver.workers.map(
            lambda s: np.multiply(values[s], scale, values[s]), solver.feature_blocks
        )
        return DenseWeights(values, bias, min(problem.n_classes, problem.stride))

    return Paused(scores, finish)
