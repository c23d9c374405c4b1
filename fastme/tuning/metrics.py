"""Measures on held-out rows, and how sure a difference between two of them is.

A *tally* holds a measure's sums for each of GROUPS groups of rows. Related rows share a group,
and leaving out one group at a time (the jackknife) gives the standard error of any measure.
"""

import numpy as np

from fastme.evaluation.counts import precision_recall_f1

METRICS = ("accuracy", "micro_f1", "macro_f1", "log_loss")
GROUPS = 128


def row_sums(
    metric: str, truth: np.ndarray, chosen: np.ndarray, scores: np.ndarray, multilabel: bool
) -> np.ndarray:
    """What each row adds to a tally, as (n_rows, n_sums).

    `truth` holds shares and `chosen` booleans, (n_rows, n_labels). `scores` are log probabilities,
    or log odds if `multilabel`, of the leading labels, which are those that the model knows.
    """
    if metric.endswith("f1"):
        counts = np.stack([truth * chosen, chosen, truth], axis=1)
        return counts.sum(axis=2) if metric == "micro_f1" else counts.reshape(len(truth), -1)
    if metric == "accuracy":
        values = (truth == chosen).all(axis=1) if multilabel else (truth * chosen).sum(axis=1)
    else:
        values = -(truth[:, : scores.shape[1]] * scores).sum(axis=1)
        if multilabel:
            values += np.logaddexp(0, scores).sum(axis=1)
    return np.stack([values, np.ones(len(truth))], axis=1)


def value_of(metric: str, sums: np.ndarray) -> np.ndarray:
    """The measure of each set of sums, which lie along the last axis."""
    if not metric.endswith("f1"):
        return sums[..., 0] / sums[..., 1].clip(1e-300)
    hits, chosen, true = np.split(sums, 3, axis=-1)
    met = (chosen + true > 0).sum(axis=-1)
    return precision_recall_f1(hits, chosen, true)[2].sum(axis=-1) / met.clip(1)


def gain_of(metric: str, tally: np.ndarray, over: np.ndarray) -> tuple[float, float]:
    """How much better one tally is than another of the same rows, and its standard error."""
    whole = value_of(metric, tally.sum(axis=0)) - value_of(metric, over.sum(axis=0))
    parts = value_of(metric, tally.sum(axis=0) - tally) - value_of(metric, over.sum(axis=0) - over)
    error = np.sqrt((GROUPS - 1) * parts.var())
    return float(-whole if metric == "log_loss" else whole), float(error)
