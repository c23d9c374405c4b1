"""Twin of fm_dual_sweep_labels in csrc/dual.c and of fastme/solvers/_prune.pyx."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit


def sweep_labels(rows, costs, duals, weights, order, negligible):
    """`rows` is dense and ends with the constant feature. Changes `duals` and `weights`."""
    for d in order:
        a = costs[d] * rows[d] @ rows[d]
        for k in range(weights.shape[1]):
            z = rows[d] @ weights[:, k] + a * duals[d, k]
            share = expit(brentq(lambda t, a=a, z=z: t + a * expit(t) - z, z - a - 1, z + 1))
            if abs(share - duals[d, k]) > negligible * min(1, 40 / costs[d]):
                weights[:, k] += costs[d] * (duals[d, k] - share) * rows[d]
                duals[d, k] = share


def prune(weights, least):
    positions = [i for i, weight in enumerate(weights.flat) if abs(weight) >= least]
    return positions, np.ravel(weights)[positions]
