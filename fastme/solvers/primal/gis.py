"""Generalised iterative scaling (Darroch and Ratcliff 1972); csrc/scaling.h states the step.

With M the largest feature sum f#, a slack feature M − f# makes every sum M, and each step is
ln(observed / expected) / M. The slack is linear in the other features, so its weight is folded into
theirs. Under a prior it stays at zero, since learning it would change the model.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from fastme.solvers.primal import lines
from fastme.solvers.primal._primal import Scaling
from fastme.solvers.primal.objective import Objective
from fastme.solvers.primal.sums import RowSums

LEAST_SLACK = 1e-9  # a slack feature's total below this share of M · Σ costs counts as zero


def iterate(
    objective: Objective, state: dict[str, Any] | None = None
) -> Iterator[tuple[float, None]]:
    """Yields the objective after each step. It never rises. The weights are all its state."""
    objective.sum_features()
    sums, steps = objective.sums, np.zeros_like(objective.weights)
    bundles = lines.bundle(sums.examples.columns) if sums and objective.n_classes == 2 else None
    scaling = Scaling(objective, steps, bundles)
    largest = float(objective.total(RowSums.largest_sum, add=max)) or 1.0
    total = largest * float(objective.total(RowSums.total_cost))
    observed = total - float(objective.observed[objective.mask].sum())
    tracked = not objective.precision
    objective.evaluate(tracked)
    while True:
        slack, expected = 0.0, total - objective.expected_sum
        if tracked and min(observed, expected) > LEAST_SLACK * total:
            slack = math.log(observed / expected) / largest
        if not sums:  # otherwise the step sums each column as it comes to it
            steps[:] = objective.share_sums()
        tasks = sums.column_tasks if sums else [slice(0, len(steps))]
        objective.workers.map(partial(scaling.gis_step, largest, slack), tasks)
        objective.centre()
        yield objective.evaluate(tracked), None
