"""Texts that occur several times, perhaps under different labels."""

import numpy as np

from fastme.arrays import Rows, offsets_of, runs
from fastme.data.folds import MOST_COPIES_COUNTED
from fastme.data.relatives import sizes_of
from fastme.data.targets import Labelling
from fastme.execution.matrix import Matrix
from fastme.execution.packed import Shard
from fastme.execution.threads import Workers
from fastme.features.class_counts import Members
from fastme.solvers.weights import Entries, Weights

FEWEST_COPIES = 4  # whose labels' shares mean something
MOST_TEXTS = 2000  # the commonest of those
VARIANCE = 8.0  # of the change in the weight of a term that no other text has


def merged_copies(data: Labelling, copies: np.ndarray) -> tuple[Members, np.ndarray]:
    """The labels and weights, with each text's copies merged into the first. The objective is the
    same, but a few passes over copies that disagree would end with whichever came last."""
    members, weights, repeated = data.members, data.weights, sizes_of(copies) > 1
    if not repeated.any():
        return members, weights
    rows = np.arange(len(copies), dtype=np.int32) if members.rows is None else members.rows
    merged, totals = repeated[rows], np.bincount(copies, weights, len(copies))
    n_classes, amounts = len(data.classes), members.weights(weights)
    keys = copies[rows[merged]].astype(np.int64) * n_classes + members.labels[merged]
    keys, which = np.unique(keys, return_inverse=True)
    firsts, labels = (ids.astype(np.int32) for ids in np.divmod(keys, n_classes))
    rows = np.append(rows[~merged], firsts)
    shares = np.append(amounts[~merged], np.bincount(which, amounts[merged])) / totals[rows]
    return Members(np.append(members.labels[~merged], labels), rows, shares), totals


def give_shares(
    weights: Weights,
    matrix: Matrix,
    rows_with_term: np.ndarray,
    merged: Members,
    copies: np.ndarray,
) -> None:
    """Brings the odds between the labels of a repeated text to their shares of it, which MaxEnt
    fits but the blend then sharpens. It is one Newton step for each text, under a prior that holds
    a term the more firmly the more other rows have it."""
    if merged.rows is None or merged.shares is None:
        return
    counts = np.bincount(copies, minlength=len(copies))
    texts = np.flatnonzero(
        (counts >= FEWEST_COPIES) & (np.bincount(merged.rows, minlength=len(copies)) > 1)
    )
    texts = texts[np.argsort(-counts[texts], kind="stable")[:MOST_TEXTS]].astype(np.int32)
    if not len(texts):
        return
    located = [(shard, *own) for shard, own in enumerate(matrix.locate(texts)) if len(own[1])]
    found = [matrix.call(shard, _entries, rows, only=rows) for shard, _, rows in located]
    texts = np.concatenate([texts[places] for _, places, _ in located])
    sizes, terms, values = map(np.concatenate, zip(*found, strict=True))
    offsets, n_copies = offsets_of(sizes), counts[texts].clip(max=MOST_COPIES_COUNTED)
    scores = weights.scores(
        Rows(offsets[:-1], offsets[1:], terms, values, matrix.n_columns), Workers(1)
    )
    scores = np.hstack([0 * scores, scores]) if weights.n_scores == 1 else scores
    others = (rows_with_term[terms] - np.repeat(n_copies, sizes)).clip(0)
    moves = VARIANCE * values / (1 + others)  # of a weight, for a unit of residual
    reach = np.bincount(np.repeat(np.arange(len(texts)), sizes), moves * values, len(texts))

    place = np.full(len(copies), -1)
    place[texts] = np.arange(len(texts))
    pairs = np.flatnonzero(place[merged.rows] >= 0)
    text, labels, shares = place[merged.rows[pairs]], merged.labels[pairs], merged.shares[pairs]
    gaps = np.log(shares.clip(1e-9)) - scores[text, labels]
    gaps -= np.bincount(text, gaps * shares)[text]
    residuals = gaps / (reach[text] + 1 / (n_copies[text] * shares.clip(1e-9)))
    at, lengths = runs(offsets[text], sizes[text]), sizes[text]
    weights.add(
        Entries(terms[at], np.repeat(labels, lengths), moves[at] * np.repeat(residuals, lengths))
    )


def _entries(workers: Workers, shard: Shard, rows: np.ndarray) -> tuple[np.ndarray, ...]:
    own = shard.rows.take(rows)
    at = runs(own.starts, own.sizes)
    return own.sizes, own.columns[at], own.values[at]
