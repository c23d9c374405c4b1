"""Generalised iterative scaling (Darroch and Ratcliff 1972); csrc/scaling.h states the step.

With M the largest feature sum f#, a slack feature M − f# makes every sum M, and each step is
ln(observed / expected) / M. The slack is linear in the other features, so its weight is folded into
theirs. Under a prior it stays at zero, since learning it would change the model.
"""

import math
from collections.abc import Iterator
from functools import partial

from fastme.maxent import lines
from fastme.maxent._primal import Scaling
from fastme.maxent.objective import Objective

LEAST_SLACK = 1e-9  # of M · Σ costs; a smaller total may be rounding error


def iterate(objective: Objective) -> Iterator[tuple[float, None]]:
    """Yields the objective after each step. It never rises."""
    sums = objective.feature_sums()
    bundles = lines.bundle(objective.columns) if objective.n_classes == 2 else None
    scaling, largest = Scaling(objective, sums, bundles), float(sums.max(initial=0)) or 1.0
    total = largest * float(objective.costs.sum())
    observed = total - float(objective.observed[objective.mask].sum())
    tracked = None if objective.precision else sums
    objective.evaluate(tracked)
    while True:
        slack, expected = 0.0, total - objective.expected_sum
        if tracked is not None and min(observed, expected) > LEAST_SLACK * total:
            slack = math.log(observed / expected) / largest
        objective.workers.map(partial(scaling.gis_step, largest, slack), objective.column_tasks)
        objective.centre()
        yield objective.evaluate(tracked), None
