"""EM for φ, the share of a text's tokens that come from the text itself (equations 7 and 8).

Each token is left out in turn. The rest of its text predicts it with probability a, and the
rest's context with probability b; the hidden variable is which of the two produced it.
"""

import numpy as np

from fastme.arrays import Rows
from fastme.execution.threads import Workers
from fastme.selection.graph import Graph
from fastme.selection.postings import entries

USUAL_PHI = 0.4
HELD_EVERY = 10  # φ is estimated on one row in this many, which the graph is built without
MOST_HELD = 20_000
TOLERANCE = 1e-6
MOST_ITERATIONS = 500


def estimate_phi(
    counts: Rows, contexts: Rows, n_neighbors: int, gamma: float, workers: Workers
) -> float:
    """`contexts` is what `Graph.build` takes, for the same rows as `counts`."""
    step = max(HELD_EVERY, len(counts) // MOST_HELD)
    held = np.arange(len(counts)) % step == step - 1
    graph = Graph.build(contexts.take(~held), n_neighbors, workers, gamma)
    rows = counts.take(held)
    tokens = rows.values[entries(rows)].astype(np.float64)
    # a and b share the divisor length - 1, which cancels; a lone token has a = b = 0.
    return maximize(tokens, (tokens - 1).clip(0), graph.support(rows, workers))


def bounded(estimate: float, method: str) -> float:
    """The estimate credits a text only for the words that it repeats. A short text repeats few,
    and would be replaced by its context; so for "em" it may raise φ, but not lower it."""
    return estimate if method == "paper" else max(estimate, USUAL_PHI)


def maximize(tokens: np.ndarray, own: np.ndarray, context: np.ndarray) -> float:
    """The φ that maximises Σ tokens · ln(φ · own + (1 − φ) · context)."""
    total, phi = tokens[own + context > 0].sum(), USUAL_PHI
    if not total:
        return phi
    tokens, context, own = (array[own > 0] for array in (tokens, context, own))
    for _ in range(MOST_ITERATIONS):
        before, phi = phi, (tokens * phi * own / (phi * own + (1 - phi) * context)).sum() / total
        if abs(phi - before) < TOLERANCE:
            break
    return min(float(phi), 1.0)
