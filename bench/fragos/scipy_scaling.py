"""GIS and IIS for one yes/no problem, vectorised with SciPy: the peer of the C kernels.

`matrix` is CSR and holds the features' values; `answers` is 0 or 1 for each row. Both functions
take the same steps as fastme, and return the weights of no and yes, shape (2, words).
"""

from typing import Any

import numpy as np
from scipy.special import expit

NEWTON_TOL = 1e-2  # step · f#; Newton's method leaves about its square


def _observed(matrix: Any, answers: np.ndarray) -> np.ndarray:
    return np.stack([matrix.T @ (1.0 - answers), matrix.T @ answers.astype(float)])


def gis(matrix: Any, answers: np.ndarray, iterations: int) -> np.ndarray:
    """Two products an iteration: the expectations of no follow from those of yes."""
    columns, observed = matrix.T.tocsr(), _observed(matrix, answers)
    exists, totals = observed > 0, observed.sum(axis=0)
    largest = (matrix @ exists.T).max()
    whole, known = largest * len(answers), observed[exists]
    weights = np.zeros(observed.shape)
    for _ in range(iterations):
        yes = columns @ expit(matrix @ (weights[1] - weights[0]))
        expected = np.stack([totals - yes, yes])[exists]
        slack = np.log((whole - known.sum()) / (whole - expected.sum()))
        weights[exists] += (np.log(known / expected) - slack) / largest
    return weights


def iis(matrix: Any, answers: np.ndarray, iterations: int) -> np.ndarray:
    """Newton's method on the logarithm for all features at once, from their previous steps."""
    columns, observed = matrix.T.tocsr(), _observed(matrix, answers)
    weights, sides = np.zeros(observed.shape), []
    for own in observed:
        exists = own > 0
        part = columns[exists]
        sums = (matrix @ exists)[part.indices]
        largest = np.maximum.reduceat(sums, part.indptr[:-1])
        sides.append((exists, part, sums, largest, np.zeros(len(largest))))
    for _ in range(iterations):
        scores = matrix @ (weights[1] - weights[0])
        for side, (exists, part, sums, largest, deltas) in enumerate(sides):
            shares = part.data * expit(scores if side else -scores)[part.indices]
            starts, sizes = part.indptr[:-1], np.diff(part.indptr)
            for _ in range(50):
                terms = np.repeat(deltas, sizes)
                terms *= sums
                np.exp(terms, out=terms)
                terms *= shares
                expected = np.add.reduceat(terms, starts)
                terms *= sums
                mean = np.add.reduceat(terms, starts) / expected
                step = np.log(observed[side, exists] / expected) / mean
                deltas += step
                if (np.abs(step) * largest).max() < NEWTON_TOL:
                    break
            weights[side, exists] += deltas
    return weights
