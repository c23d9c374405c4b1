"""Five measures of how much a term says about the class; csrc/term_scores.h has the formulas."""

import numpy as np

from fastme.arrays import Rows
from fastme.execution.threads import Workers
from fastme.features.class_counts import ClassCounts, count_by_class
from fastme.selection import _selection

CRITERIA = ("df", "ig", "mi", "chi2", "ece")


def score_terms(
    rows: Rows,
    labels: np.ndarray,
    criterion: str,
    workers: Workers,
    *,
    weights: np.ndarray | None = None,
    tokens: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's score and total count (float64). `labels` is int32, and values are positive.

    The unit counted is a row that holds the term or, with `tokens`, one occurrence.
    """
    n_classes = int(labels.max(initial=0)) + 1
    counts = count_by_class(rows, labels, n_classes, workers, weights=weights, tokens=tokens)[0]
    sizes = counts.class_totals() if tokens else np.bincount(labels, weights, n_classes) * 1.0
    return score_counts(counts, sizes, criterion, workers)


def score_counts(
    counts: ClassCounts, sizes: np.ndarray, criterion: str, workers: Workers
) -> tuple[np.ndarray, np.ndarray]:
    """`score_terms` from the counts by class, and each class's number of units."""
    by_size = np.argsort(-sizes, kind="stable").astype(np.int32)
    totals = counts.term_totals(workers)
    if criterion == "df":
        return totals, totals
    scores = np.zeros(counts.n_columns)

    def score(s: slice) -> None:
        _selection.score_terms(counts, criterion, s.start, s.stop, totals, sizes, by_size, scores)

    workers.map(score, counts.term_blocks())
    return scores, totals


def best_first(scores: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The terms that occur (int32), by falling score to 12 decimals, then by index."""
    present = np.flatnonzero(totals > 0).astype(np.int32)
    return present[np.argsort(-np.rint(scores[present] * 1e12), kind="stable")]
