"""Softmax regression on a user's matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastme.maxent import dual
from fastme.maxent._dual import score_rows
from fastme.maxent.problem import Problem, stride_of
from fastme.models import checks
from fastme.models.labels import check_weights, class_factors, encode_labels, require_two_classes
from fastme.models.matrices import checked_rows
from fastme.parallel import Workers

SOLVERS = ("auto", "dual")


@dataclass
class SoftmaxFit:
    classes: np.ndarray
    coefficients: np.ndarray  # (n_classes, n_features); one row for two classes
    intercepts: np.ndarray
    objectives: list[float]
    converged: bool


def fit(
    matrix: Any,
    labels: Any,
    sample_weight: Any,
    *,
    C: float,
    solver: str,
    fit_intercept: bool,
    tol: float,
    max_iter: int,
    class_weight: Any,
    n_jobs: int | None,
    random_state: Any,
) -> SoftmaxFit:
    """`matrix` is SciPy CSR. The settings are `fastme.MaxEnt`'s."""
    checks.choice("solver", solver, SOLVERS)
    classes, codes = encode_labels(labels, matrix.shape[0])
    require_two_classes(classes)
    weights = check_weights(sample_weight, len(codes))
    weights *= class_factors(class_weight, classes, np.bincount(codes, weights))[codes]
    costs = (checks.positive("C", C) * weights).astype(np.float32)
    with Workers(n_jobs) as workers:
        rows = checked_rows(matrix, workers)
        solution = dual.solve(
            Problem(rows, codes, len(classes), costs, float(bool(fit_intercept))),
            workers,
            tol=checks.positive("tol", tol),
            max_iter=checks.whole("max_iter", max_iter),
            seed=checks.seed_of(random_state),
        )
    found = solution.weights[:, : len(classes)]
    return SoftmaxFit(classes, found[:-1].T, found[-1], solution.objectives, solution.converged)


def log_softmax(scores: np.ndarray) -> np.ndarray:
    """Of each row. A vector holds the scores of the second of two classes."""
    if scores.ndim == 1:
        return -np.logaddexp(0, np.stack([scores, -scores], axis=1))
    scores = scores - scores.max(axis=1, keepdims=True)
    return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))


def decision_scores(
    matrix: Any, coefficients: np.ndarray, intercepts: np.ndarray, threads: int | None
) -> np.ndarray:
    """float64 (n_rows, n_classes), or (n_rows,) for two classes."""
    with Workers(threads) as workers:
        rows = checked_rows(matrix, workers)
        n_scores = len(intercepts)
        weights = padded(coefficients.T)
        bias, every = np.zeros(weights.shape[1], np.float32), np.arange(len(rows), dtype=np.int32)
        parts = workers.map(lambda s: score_rows(weights, bias, rows, every[s]), rows.shards())
    scores = np.concatenate(parts)[:, :n_scores].astype(np.float64) + intercepts
    return scores[:, 0] if len(intercepts) == 1 else scores


def padded(weights: np.ndarray) -> np.ndarray:
    """(n_features, n_scores) in the layout of csrc/linear.h; no copy if it has that already."""
    n_features, n_scores = weights.shape
    stride = 1 if n_scores == 1 else stride_of(n_scores)
    if weights.dtype == np.float32 and weights.strides == (4 * stride, 4):
        # The padding lies between the rows, and after the last if the memory goes on that far.
        owner = weights.base if isinstance(weights.base, np.ndarray) else weights
        if weights.ctypes.data + 4 * stride * n_features <= owner.ctypes.data + owner.nbytes:
            return np.lib.stride_tricks.as_strided(weights, (n_features, stride), (4 * stride, 4))
    wide = np.zeros((n_features, stride), np.float32)
    wide[:, :n_scores] = weights
    return wide
