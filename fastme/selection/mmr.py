"""Choosing terms: by score alone, or by maximal marginal relevance (csrc/mmr.h)."""

from typing import NamedTuple

import numpy as np

from fastme.arrays import Rows, offsets_of
from fastme.execution.threads import Workers
from fastme.features._class_counts import group
from fastme.selection import _selection
from fastme.selection.postings import transpose
from fastme.selection.scores import best_first, score_terms

USUAL_LAMBDA = 0.5
STEP_WORK = 1 << 24  # in one kernel call, which bounds the wait for Ctrl-C


class Picks(NamedTuple):
    order: np.ndarray  # int32: the columns, best first
    gains: np.ndarray  # the score that each had when it was picked
    scores: np.ndarray  # the criterion, for every column


def select_terms(
    rows: Rows,
    labels: np.ndarray,
    k: int,
    criterion: str,
    mmr_lambda: float | None,
    workers: Workers,
    *,
    weights: np.ndarray | None = None,
    tokens: bool = False,
) -> Picks:
    """The best k of the terms that occur. `mmr_lambda` needs "ece" on unweighted documents."""
    scores, totals = score_terms(rows, labels, criterion, workers, weights=weights, tokens=tokens)
    ranked = best_first(scores, totals)
    if mmr_lambda is None or mmr_lambda == 1:
        return Picks(ranked[:k], scores[ranked[:k]], scores)
    members, bounds = group(labels, int(labels.max(initial=0)) + 1)
    by_class = rows.take(members)
    order, gains = _selection.marginal_relevance(
        transpose(by_class, workers),
        labels[members],
        np.log(np.diff(bounds).clip(1) / len(labels)),
        offsets_of(by_class.sizes + 1),
        ranked,
        scores[ranked],
        mmr_lambda,
        min(k, len(ranked)),
        STEP_WORK,
    )
    return Picks(order, gains, scores)
