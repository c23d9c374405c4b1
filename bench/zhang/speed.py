"""The kernels against SciPy and scikit-learn, on all of 20news."""

import tracemalloc
from argparse import Namespace
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_selection import chi2

from bench.corpora import load
from bench.report import Check, Row, Table
from bench.timing import Repeats, seconds, timed
from fastme import ContextExpander, TermSelector, Vectorizer, term_scores
from fastme.selection.graph import WINDOW

NEIGHBORS = 50
PICKS = 2000


def scipy_graph(X: Any) -> Any:
    present = X.sign()
    pairs = present.T.tocsr() @ present
    n_terms = X.shape[1]
    rarity = np.log(n_terms / (np.diff(pairs.indptr) - 1).clip(1)).astype(np.float32)
    columns, weights = [], []
    for term in range(n_terms):
        run = slice(pairs.indptr[term], pairs.indptr[term + 1])
        others = pairs.indices[run]
        scores = (1 + np.log(pairs.data[run])) * rarity[others]
        scores[others == term] = 0
        best = np.argpartition(-scores, min(NEIGHBORS, len(scores)) - 1)[:NEIGHBORS]
        columns.append(others[best])
        weights.append(scores[best] / max(scores[best].sum(), 1e-30))
    offsets = np.cumsum([0, *map(len, columns)])
    return csr_matrix((np.concatenate(weights), np.concatenate(columns), offsets), pairs.shape)


def scipy_mmr(X: Any, y: np.ndarray, weight: float = 0.5) -> np.ndarray:
    """After each pick, one sparse product counts its pairs with every term in every class."""
    present = X.sign()
    by_term, priors = present.tocsc(), np.bincount(y) / len(y)

    def ece(rows: np.ndarray) -> np.ndarray:
        members = csr_matrix((np.ones(len(rows), "f4"), (y[rows], rows)), (len(priors), len(y)))
        counts = (members @ present).tocoo()
        totals = np.bincount(counts.col, counts.data, X.shape[1])
        parts = counts.data * np.log(counts.data / (totals[counts.col] * priors[counts.row]))
        return np.bincount(counts.col, parts, X.shape[1]) / len(y)

    relevance, penalty, order = ece(np.arange(len(y))), np.zeros(X.shape[1]), []
    for _ in range(PICKS):
        scores = np.round(weight * relevance - (1 - weight) * penalty, 12)
        tied = np.flatnonzero(scores == scores.max())
        order.append(pick := tied[np.round(relevance[tied], 12).argmax()])
        rows = by_term.indices[by_term.indptr[pick] : by_term.indptr[pick + 1]]
        np.maximum(penalty, ece(rows), out=penalty)
        penalty[pick] = np.inf
    return np.array(order)


def _megabytes(job: Callable[[], Any]) -> float:
    """The most memory that the job's arrays held at once."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def _race(job: str, ours: Callable, theirs: Callable, target: float) -> tuple[Row, Any, Any]:
    (first, own), (second, other) = timed(ours), timed(theirs)
    fast = Repeats().best(lambda: seconds(ours), first)
    slow = Repeats().best(lambda: seconds(theirs), second)
    row: Row = {"job": job, "fastme": fast, "peer": slow, "ratio": Check(slow / fast, target)}
    return row, own, other


def speed(options: Namespace) -> Iterator[Table]:
    train = load("20news", data=options.data)
    X = Vectorizer(min_df=2, punctuation=False, stop_words="english").fit_transform(train.texts)
    whole = np.diff(X.indptr) <= WINDOW  # longer rows are cut, which would change the graph
    X, y = X[whole].sorted_indices(), np.unique(train.labels, return_inverse=True)[1][whole]
    X = X[:, X.getnnz(axis=0) > 0].sorted_indices()

    builders = (lambda: ContextExpander(NEIGHBORS).fit(X).graph_), (lambda: scipy_graph(X))
    graph, own, other = _race("graph, s", *builders, 4)
    # Ties are broken differently, so the weights are compared and not their columns.
    weights = np.sort(own.weights), np.sort(other.data[other.data > 0])
    np.testing.assert_allclose(*weights, rtol=1e-4)
    small, large = map(_megabytes, builders)
    memory: Row = {"job": "graph, MB", "fastme": small, "peer": large}
    memory["ratio"] = Check(large / small, 10)

    selector = TermSelector("ece", PICKS, mmr_lambda=0.5)
    mmr, own, other = _race(
        f"MMR to {PICKS:,} terms, s", lambda: selector.fit(X, y).order_, lambda: scipy_mmr(X, y), 20
    )
    np.testing.assert_array_equal(own, other)
    scores = _race("χ², s", lambda: term_scores(X, y), lambda: chi2(X, y), 5)[0]
    note = (
        f"{X.shape[0]:,} rows and {X.shape[1]:,} words; {np.sum(~whole)} rows longer than a window "
        "are left out. The peers are SciPy's XᵀX, MMR by sparse products and scikit-learn's chi2."
    )
    yield Table("Speed on 20news", [graph, memory, mmr, scores], note)
