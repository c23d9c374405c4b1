"""One logistic regression a label, by dual ascent on blocks of labels that share each pass.

Only one block's weights are dense on a thread at a time; they are pruned when it is done.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fastme.arrays import VECTOR, aligned_zeros
from fastme.execution.spill import Kept
from fastme.features._class_counts import group
from fastme.solvers import _dual
from fastme.solvers._prune import prune
from fastme.solvers.dual import COARSEST, scores_of, visit
from fastme.solvers.problem import Holdout, Paused, Problem
from fastme.solvers.weights import SparseWeights

if TYPE_CHECKING:
    from scipy.sparse import csr_array

WIDEST_BLOCK = 32
PASSES = 3  # before the held rows are scored; one more follows with them


def least_weight(n_labels: int, c: float) -> float:
    """Smaller weights are dropped: more when the labels are many, fewer when C keeps all small."""
    return min(0.2, 0.02 * n_labels ** (1 / 3)) * min(1, c / 20)


def solve_labels(problem: Problem, holdout: Holdout, start: "csr_array | None" = None) -> Paused:
    """A label is a "no" for every row that does not have it. With a `start`, which has a last line
    for the constant feature, the prior is centred there and the result is the change from it."""
    centre = None if start is None else start.tocsc()
    matrix, n_labels, held, scored = problem.rows, problem.n_classes, holdout.held, holdout.scored
    width = min(WIDEST_BLOCK, -(-n_labels // (2 * VECTOR)) * VECTOR)  # two blocks where possible
    by_label, bounds = group(problem.labels, n_labels)
    every, random = np.arange(len(matrix), dtype=np.int32), np.random.default_rng(holdout.seed)
    row_ids = every if problem.label_rows is None else problem.label_rows
    parts = [*[every[~held]] * PASSES, every[held], every]
    shares = problem.label_shares
    passes = [matrix.shuffled(part, random) for part in parts]
    least = least_weight(n_labels, float(problem.costs.mean()))

    def targets(first: int, last: int) -> Iterator[Kept]:
        pairs = by_label[bounds[first] : bounds[last]]
        labels = problem.labels[pairs] - first
        for size, (places, rows) in zip(matrix.sizes, matrix.locate(row_ids[pairs]), strict=True):
            duals = aligned_zeros((size, width))
            duals[rows, labels[places]] = 1 if shares is None else shares[pairs[places]]
            yield matrix.hold(duals)

    def solve_block(first: int) -> tuple[Any, ...]:
        holdout.progress("solving", 0.4 + 0.5 * first / n_labels)
        last, own_name = min(first + width, n_labels), f"{holdout.name}-block-{first}"
        block = replace(problem, n_classes=last - first)
        done, scores, state = matrix.checkpoint.load(own_name) or (0, None, ())
        if done == len(passes):
            return scores, *state
        weights, duals = state or (
            aligned_zeros((matrix.n_columns + 1, width)),
            list(targets(first, last)),
        )
        if centre is not None and not state:
            weights[:, : last - first] = centre[:, first:last].toarray()
        for turn, visits in enumerate(passes[done:], done):
            if turn > done:
                matrix.checkpoint.save(own_name, (turn, scores, (weights, duals)))
            if turn == PASSES:
                model = weights, problem.intercept
                scores = matrix.by_row(scores_of, scored, model, alone=True)[:, : last - first]
            weights, _ = visit(matrix, block, duals, weights, visits, _dual.sweep_labels, COARSEST)
        if centre is not None:
            weights[:, : last - first] -= centre[:, first:last].toarray()
        positions, values = prune(weights[:-1], least)
        terms = positions // width
        labels = (positions - terms * width + first).astype(np.int32)
        bias = problem.intercept * weights[-1, : last - first]
        state = bias, terms.astype(np.int32), labels, values
        matrix.checkpoint.save(own_name, (len(passes), scores, state))
        return scores, *state

    scores, *found = zip(
        *matrix.shard_workers.map(solve_block, range(0, n_labels, width)), strict=True
    )
    bias, terms, labels, values = map(np.concatenate, found)
    order, offsets = group(terms, matrix.n_columns)
    weights = SparseWeights(values[order], bias, n_labels, offsets, labels[order])
    return Paused(np.hstack(scores), weights.times)
