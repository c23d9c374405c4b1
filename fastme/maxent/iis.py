"""Improved iterative scaling (Della Pietra, Della Pietra and Lafferty 1997).

Each feature's step solves the equation in csrc/scaling.h by Newton's method, starting from the
feature's previous step, so that most need one pass over their column.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fastme.maxent._primal import Scaling
from fastme.maxent.objective import Objective


def iterate(objective: Objective) -> Iterator[tuple[float, None]]:
    """Yields the objective after each step. It never rises."""
    scaling = Scaling(objective, objective.feature_sums())
    largest = np.empty_like(objective.weights)
    objective.workers.map(partial(scaling.largest_sums, largest), objective.column_tasks)
    objective.evaluate()
    while True:
        objective.workers.map(partial(scaling.iis_step, largest), objective.column_tasks)
        objective.centre()
        yield objective.evaluate(), None
