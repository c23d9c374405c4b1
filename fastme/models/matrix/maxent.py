"""Softmax regression on a user's matrix."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from fastme import checks
from fastme.arrays import Rows, stride_of
from fastme.data.labels import check_weights, class_factors, encode_labels, require_two_classes
from fastme.execution.threads import Workers
from fastme.models.matrix.rows import checked_rows
from fastme.solvers import dual
from fastme.solvers._dual import score_rows, squared_norm
from fastme.solvers.primal.objective import Objective
from fastme.solvers.primal.solve import PRIMAL_SOLVERS, solve
from fastme.solvers.problem import Problem, Solution

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

SOLVERS = ("auto", "dual", *PRIMAL_SOLVERS)
LARGEST_COST = 1e15  # C times a row's weight; its products must fit the solver's floats

# Where "auto" starts with dual ascent.
DUAL_DENSITY = 0.2
DUAL_STIFFNESS = 1000  # cost · |row|², which its number of passes grows with
DUAL_TOL = 1e-6  # float32 cannot prove much less
DUAL_PASSES = 100  # L-BFGS takes over after these


@dataclass
class MaxEntFit:
    classes: np.ndarray
    coefficients: np.ndarray  # (n_classes, n_features); one row for two classes
    intercepts: np.ndarray
    objectives: list[float]
    converged: bool
    solver: str  # the one that ran last


def fit(
    matrix: "csr_matrix",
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
    start: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None,
) -> MaxEntFit:
    """The settings are `fastme.MaxEnt`'s. `start` is an earlier fit's
    classes, coefficients and intercepts."""
    checks.choice("solver", solver, SOLVERS)
    prior = not (isinstance(C, Real) and math.isinf(C) and C > 0)
    if solver == "dual" and not prior:
        raise ValueError("solver='dual' needs a finite C; use solver='lbfgs' for no prior")
    tol, max_iter = checks.positive("tol", tol), checks.whole("max_iter", max_iter)
    seed, intercept = checks.seed("random_state", random_state), float(bool(fit_intercept))
    classes, codes = encode_labels(labels, matrix.shape[0])
    costs = check_weights(sample_weight, len(codes))
    costs *= class_factors(class_weight, classes, np.bincount(codes, costs))[codes]
    if not costs.any():
        raise ValueError("class_weight leaves every row with a weight of zero")
    require_two_classes(classes[np.bincount(codes, costs) > 0])
    strength = checks.either(math.inf, otherwise=checks.positive)("C", C) if prior else 1.0
    if strength * float(costs.max()) > LARGEST_COST:
        raise ValueError(
            f"C times the largest weight is past {LARGEST_COST:g}; "
            "scale the weights down, or use C=float('inf') for no prior"
        )
    costs *= strength

    with Workers(n_jobs) as workers:
        rows, solution = checked_rows(matrix, workers), None
        begun = _earlier_weights(*start, classes, rows.n_columns) if start else None
        automatic = solver == "auto"
        if automatic:
            solver = "dual" if prior and suits_dual(rows, costs, tol) else "lbfgs"
        if solver == "dual":
            problem = Problem(rows, codes, len(classes), costs.astype(np.float32), intercept)
            passes = min(max_iter, DUAL_PASSES) if automatic else max_iter
            solution = dual.solve(
                problem, workers, tol=tol, max_iter=passes, seed=seed, start=begun
            )
            if not solution.converged and passes < max_iter:
                solver = "lbfgs"
        if solution is None or solver != "dual":
            objective = Objective(
                rows, codes, len(classes), costs, workers, precision=prior, intercept=intercept
            )
            if solution is None and begun is not None:
                solution = Solution(begun[0], [], False)
            solution = _solve_primal(objective, solver, solution, tol, max_iter)
    found, n_columns = solution.weights[:, : len(classes)], rows.n_columns
    intercepts = found[n_columns] if intercept else np.zeros_like(found[0])
    return MaxEntFit(
        classes, found[:n_columns].T, intercepts, solution.objectives, solution.converged, solver
    )


def _earlier_weights(
    names: np.ndarray,
    coefficients: np.ndarray,
    intercepts: np.ndarray,
    classes: np.ndarray,
    n_columns: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Laid out like a solution's for `classes`, with zeros for new classes and columns; and which
    classes are not new."""
    found = np.vstack([coefficients.T, intercepts])
    found = found * (-0.5, 0.5) if len(names) == 2 else found
    table = np.zeros((n_columns + 1, len(classes)))
    place = dict(zip(names.tolist(), found.T, strict=True))
    for column, name in enumerate(classes.tolist()):
        if name in place:
            table[: len(found) - 1, column], table[-1, column] = place[name][:-1], place[name][-1]
    table = np.diff(table) if len(classes) == 2 else table - table.mean(axis=1, keepdims=True)
    return table, np.array([name in place for name in classes.tolist()])


def suits_dual(rows: Rows, costs: np.ndarray, tol: float) -> bool:
    """Whether the rows are sparse and short enough for coordinate ascent in float32."""
    values = rows.values[rows.starts[0] : rows.ends[-1]]
    if tol < DUAL_TOL or len(values) > DUAL_DENSITY * len(rows) * rows.n_columns:
        return False
    return bool(costs.mean() * squared_norm(values) <= DUAL_STIFFNESS * len(rows))


def _solve_primal(
    objective: Objective, solver: str, begun: Solution | None, tol: float, max_iter: int
) -> Solution:
    """Carries on from what dual ascent or an earlier fit has `begun`, if that beats zeros."""
    history = begun.objectives if begun else []
    if begun:
        at_zero = objective.evaluate()
        objective.start_from(begun.weights)
        if not objective.evaluate() < at_zero:
            objective.weights[:] = 0
    solution = solve(objective, solver, tol=tol, max_iter=max_iter - len(history))
    return replace(solution, objectives=history + solution.objectives)


def decision_scores(
    matrix: "csr_matrix", coefficients: np.ndarray, intercepts: np.ndarray, threads: int | None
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
