"""The loop and the stopping rule that GIS, IIS and L-BFGS share."""

from collections.abc import Callable, Iterator

import numpy as np

from fastme.solvers.primal import gis, iis, lbfgs
from fastme.solvers.primal.objective import Objective
from fastme.solvers.problem import Solution

# Each also takes a dict, where it keeps what it needs beside the weights to go on after a stop.
PRIMAL_SOLVERS: dict[str, Callable[..., Iterator[tuple[float, np.ndarray | None]]]] = {
    "gis": gis.iterate,
    "iis": iis.iterate,
    "lbfgs": lbfgs.iterate,
}
OnStep = Callable[[float], bool | None]  # gets the share of max_iter done; True ends the fit
CHECK_EVERY = 10  # iterations, for a solver that has no gradient at hand


def solve(
    objective: Objective,
    solver: str,
    *,
    tol: float | None,
    max_iter: int,
    on_step: OnStep = lambda done: None,
) -> Solution:
    """Starts from `objective.weights`. With no `tol`, `max_iter` is a count and not a limit.

    The solution's weights are float64 (n_columns, n_classes); for two classes, one column holding
    the second's minus the first's.
    """
    checkpoint, converged = objective.checkpoint, True
    fresh: tuple[np.ndarray, list[float], dict] = objective.weights, [], {}
    objective.weights[:], history, state = checkpoint.load(objective.name) or fresh
    for value, gradient in PRIMAL_SOLVERS[solver](objective, state):
        history.append(value)
        last = on_step(len(history) / max_iter) or len(history) >= max_iter
        if tol is not None:
            if gradient is None and (last or len(history) % CHECK_EVERY == 0):
                gradient = objective.gradient()
            if gradient is not None and objective.is_solved(value, gradient, tol):
                break
        if last:
            converged = tol is None
            break
        checkpoint.save(objective.name, (objective.weights, history, state))
    weights = objective.weights[:, : objective.n_classes]
    weights = np.diff(weights) if objective.n_classes == 2 else weights
    return Solution(weights, history or [objective.evaluate()], converged)
