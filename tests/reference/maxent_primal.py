"""The primal objective and the scaling steps, straight from their equations.

`features` is (rows, columns, classes): the value of each feature, 0 where it does not exist.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import log_softmax


def log_posteriors(features, weights):
    return log_softmax(np.einsum("djc,jc->dc", features, weights), axis=1)


def objective(features, labels, costs, precision, weights):
    own = log_posteriors(features, weights)[np.arange(len(labels)), labels]
    return precision * (weights**2).sum() / 2 - costs @ own


def expectations(features, labels, costs, weights):
    """Each feature's observed total, and each row's part of its expected total."""
    truth = np.eye(features.shape[2])[labels]
    shares = costs[:, None] * np.exp(log_posteriors(features, weights))
    return np.einsum("djc,dc->jc", features, costs[:, None] * truth), features * shares[:, None]


def scaling_step(features, labels, costs, precision, weights, sums):
    """Solves Σ expected · exp(δ · sums) + precision · (w + δ) = observed for each feature."""
    observed, parts = expectations(features, labels, costs, weights)
    stepped = weights.copy()
    for j, c in zip(*np.nonzero(features.any(axis=0)), strict=True):

        def excess(delta, j=j, c=c):
            expected = parts[:, j, c] @ np.exp(np.minimum(delta * sums[:, c], 500))
            return expected + precision * (weights[j, c] + delta) - observed[j, c]

        stepped[j, c] += brentq(excess, -1e3, 1e3, xtol=1e-14, maxiter=500)
    return stepped


def iis_step(features, labels, costs, precision, weights):
    return scaling_step(features, labels, costs, precision, weights, features.sum(axis=1))


def gis_with_slack(features, labels, costs, iterations):
    """The paper's algorithm, with the slack as a feature of its own. Gives the log posteriors."""
    sums = features.sum(axis=1)
    slack = sums.max() - sums
    weights, slack_weight = np.zeros(features.shape[1:]), 0.0
    truth = costs[:, None] * np.eye(features.shape[2])[labels]

    def current():
        return log_softmax(
            np.einsum("djc,jc->dc", features, weights) + slack_weight * slack, axis=1
        )

    exists = features.any(axis=0)
    for _ in range(iterations):
        shares = costs[:, None] * np.exp(current())
        observed, expected = (np.einsum("djc,dc->jc", features, s) for s in (truth, shares))
        weights[exists] += np.log(observed[exists] / expected[exists]) / sums.max()
        if (truth * slack).sum() > 1e-9:
            slack_weight += np.log((truth * slack).sum() / (shares * slack).sum()) / sums.max()
    return current()
