"""Twin of csrc/dual.c, on dense float64 arrays whose last feature is the constant one.

With two classes `duals` and `weights` have one column, for the second class.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import entr, expit, log_softmax, wrightomega


def measure(matrix, costs, duals, weights):
    """Σ cost · KL(q ‖ p), and Σ cost · H(q)."""
    scores = matrix @ weights
    if duals.shape[1] == 1:
        scores, duals = np.hstack([0 * scores, scores]), np.hstack([1 - duals, duals])
    entropy = costs @ entr(duals).sum(axis=1)
    return -costs @ (duals * log_softmax(scores, axis=1)).sum(axis=1) - entropy, entropy


def best_shares(z, a):
    """The q that solves logit q + a q = z, or ln q + a q = z - mu with Σ q = 1."""
    if len(z) == 1:
        return expit([brentq(lambda t: t + a * expit(t) - z[0], z[0] - a - 1, z[0] + 1)])

    def shares(mu):
        return wrightomega(z - mu + np.log(a)) / a

    return shares(brentq(lambda mu: shares(mu).sum() - 1, max(z) - a - 1, max(z) + len(z)))


def sweep(matrix, costs, duals, weights, order, damping):
    """In place. Returns the sums of `measure`, each row's as it was met."""
    sums = np.zeros(2)
    for d in order:
        sums += measure(matrix[[d]], costs[[d]], duals[[d]], weights)
        a = max(damping * costs[d] * matrix[d] @ matrix[d], 1e-9)
        fresh = best_shares(matrix[d] @ weights + a * duals[d], a)
        weights += damping * costs[d] * np.outer(matrix[d], duals[d] - fresh)
        duals[d] = fresh
    return sums


def average(copies):
    return sum(copy.astype(float) for copy in copies) / len(copies)


def squared_norm(weights):
    return sum(float(weight) ** 2 for weight in weights.flat)
