"""One logistic regression a label, by dual ascent on blocks of labels that share each pass.

Only one block's weights are dense on a thread at a time; they are pruned when it is done.
"""

from dataclasses import dataclass, replace

import numpy as np

from fastme.arrays import aligned_zeros
from fastme.features._class_counts import group
from fastme.maxent import _dual
from fastme.maxent._prune import prune
from fastme.maxent.dual import COARSEST, STEP_WORK
from fastme.maxent.problem import VECTOR, Problem
from fastme.parallel import Workers, blocks
from fastme.progress import Progress

WIDEST_BLOCK = 32
PASSES = 3  # before the held rows are scored; one more follows with them


@dataclass
class SparseWeights:
    """Term t has values[offsets[t]:offsets[t + 1]] for those labels, which rise."""

    offsets: np.ndarray  # int64 (n_columns + 1,)
    labels: np.ndarray  # int32
    values: np.ndarray  # float32
    bias: np.ndarray  # float32 (n_labels,)


def least_weight(n_labels: int, c: float) -> float:
    """Smaller weights are dropped: more when the labels are many, fewer when C keeps all small."""
    return min(0.2, 0.02 * n_labels ** (1 / 3)) * min(1, c / 20)


def solve_labels(
    problem: Problem,
    row_ids: np.ndarray,
    held: np.ndarray,
    scored: np.ndarray,
    workers: Workers,
    seed: int,
    progress: Progress,
) -> tuple[SparseWeights, np.ndarray]:
    """Row row_ids[i] has the label problem.labels[i], and every other pair is a "no".

    Also returns the scores of the rows `scored`, shape (len(scored), n_labels), taken before the
    `held` rows (bool) join in.
    """
    rows, n_labels = problem.rows, problem.n_classes
    width = min(WIDEST_BLOCK, -(-n_labels // (2 * VECTOR)) * VECTOR)  # two blocks where possible
    by_label, bounds = group(problem.labels, n_labels)
    every, random = np.arange(len(rows), dtype=np.int32), np.random.default_rng(seed)
    orders = [random.permutation(part) for part in [*[every[~held]] * PASSES, every[held], every]]
    step = max(1, STEP_WORK // (int(rows.sizes.mean() + 16) * width))
    least = least_weight(n_labels, float(problem.costs.mean()))
    scores, bias = np.empty((len(scored), n_labels), np.float32), np.empty(n_labels, np.float32)

    def solve_block(first: int) -> tuple[np.ndarray, ...]:
        progress("solving", 0.4 + 0.5 * first / n_labels)
        last = min(first + width, n_labels)
        block, pairs = (
            replace(problem, n_classes=last - first),
            by_label[bounds[first] : bounds[last]],
        )
        weights, duals = (
            aligned_zeros((rows.n_columns + 1, width)),
            aligned_zeros((len(rows), width)),
        )
        duals[row_ids[pairs], problem.labels[pairs] - first] = 1
        for turn, order in enumerate(orders):
            if turn == PASSES:
                found = _dual.score_rows(weights, problem.intercept * weights[-1], rows, scored)
                scores[:, first:last] = found[:, : last - first]
            for part in blocks(len(order), step):
                workers.stop_if_closing()
                _dual.sweep_labels(block, duals, weights, order[part], COARSEST)
        bias[first:last] = problem.intercept * weights[-1, : last - first]
        positions, values = prune(weights[:-1], least)
        terms = positions // width
        return terms.astype(np.int32), (positions - terms * width + first).astype(np.int32), values

    parts = workers.map(solve_block, range(0, n_labels, width))
    terms, labels, values = map(np.concatenate, zip(*parts, strict=True))
    order, offsets = group(terms, rows.n_columns)
    return SparseWeights(offsets, labels[order], values[order], bias), scores
