"""Improved iterative scaling (Della Pietra, Della Pietra and Lafferty 1997).

Each feature's step solves the equation in csrc/scaling.h by Newton's method, starting from the
feature's previous step, so that most need one pass over their column.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from fastme.solvers.primal._primal import MOST_STEPS, Scaling
from fastme.solvers.primal.objective import Objective
from fastme.solvers.primal.sums import RowSums


def iterate(
    objective: Objective, state: dict[str, Any] | None = None
) -> Iterator[tuple[float, None]]:
    """Yields the objective after each step. It never rises."""
    objective.sum_features()
    steps = ({} if state is None else state).setdefault("steps", np.zeros_like(objective.weights))
    scaling = Scaling(objective, steps)
    largest = objective.total(RowSums.largest_sums, add=np.maximum)
    objective.evaluate(expect=False)
    while True:
        if objective.sums:
            objective.workers.map(partial(scaling.iis_step, largest), objective.sums.column_tasks)
        else:
            _step_by_passes(objective, scaling, steps, largest)
        objective.centre()
        yield objective.evaluate(expect=False), None


def _step_by_passes(
    objective: Objective, scaling: Scaling, steps: np.ndarray, largest: np.ndarray
) -> None:
    """All features take each Newton step together, as its sums need a pass over every shard."""
    unsolved = np.empty(steps.shape, np.uint8)
    scaling.iis_refine(largest, None, unsolved)
    for _ in range(MOST_STEPS):
        if not unsolved.any():
            break
        scaling.iis_refine(largest, objective.total(RowSums.moments, steps, unsolved), unsolved)
    steps[unsolved != 0] = 0
    objective.weights += steps
