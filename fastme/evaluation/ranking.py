"""Measures of a ranking. Ties count at their expected value, so order never matters.

`relevant` (bool) and `scores` have the same shape. Pass one class's column for that class's
figure, or whole (rows, classes) matrices for the micro average.
"""

import numpy as np
from numpy.typing import ArrayLike


def _expected_hits(relevant: np.ndarray, scores: np.ndarray, k: int) -> np.ndarray:
    """Relevant items among the k best along the last axis."""
    cut = np.partition(scores, -k, axis=-1)[..., -k, None]
    above, tied = scores > cut, scores == cut
    share_of_tied = (k - above.sum(-1)) / tied.sum(-1)
    return (relevant & above).sum(-1) + (relevant & tied).sum(-1) * share_of_tied


def precision_at_k(relevant: ArrayLike, scores: ArrayLike, k: int) -> float:
    """Mean share of each row's k best classes that are true; arrays are (rows, classes)."""
    scores = np.asarray(scores)
    if not 1 <= k <= scores.shape[1]:
        raise ValueError(f"k must be between 1 and the {scores.shape[1]} classes, not {k}")
    return float(_expected_hits(np.asarray(relevant, bool), scores, k).mean() / k)


def break_even_point(relevant: ArrayLike, scores: ArrayLike) -> float:
    """Precision where it equals recall: with as many items accepted as are relevant."""
    relevant = np.asarray(relevant, bool).ravel()
    wanted = int(relevant.sum())
    return float(_expected_hits(relevant, np.ravel(scores), wanted) / wanted) if wanted else 0.0


def average_precision(relevant: ArrayLike, scores: ArrayLike) -> float:
    """Mean, over relevant items, of the precision among the items that score at least as high."""
    scores = np.ravel(scores)
    positives = np.sort(scores[np.asarray(relevant, bool).ravel()])
    if not positives.size:
        return 0.0
    hits = positives.size - np.searchsorted(positives, positives)
    accepted = scores.size - np.searchsorted(np.sort(scores), positives)
    return float((hits / accepted).mean())
