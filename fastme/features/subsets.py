"""Vocabularies with fewer terms."""

from dataclasses import replace

import numpy as np

from fastme.features.counts import first_columns
from fastme.features.terms import Terms


def subset(vocabularies: list[Terms], kept: np.ndarray) -> list[Terms]:
    """Only the columns `kept` (bool), which must include each edge word and each n-gram's parts."""
    parts = np.split(kept, first_columns(vocabularies)[1:-1])
    return [_subset(terms, own) for terms, own in zip(vocabularies, parts, strict=True)]


def _subset(terms: Terms, kept: np.ndarray) -> Terms:
    words, pairs, grams = np.split(kept, [len(terms.words), terms.first_gram])
    new_ids = (np.cumsum(kept) - 1).astype(np.int32)
    return replace(
        terms,
        words=terms.words.take(np.flatnonzero(words)),
        pairs=new_ids[terms.pairs[pairs]],
        grams=terms.grams.take(np.flatnonzero(grams)),
        gram_range=terms.gram_range if grams.any() else None,
    )


def edge_columns(vocabularies: list[Terms]) -> list[int]:
    """The columns of the empty word, which no text holds."""
    firsts = first_columns(vocabularies).tolist()
    return [first for terms, first in zip(vocabularies, firsts, strict=False) if terms.edges]


def leading(vocabularies: list[Terms], ranked: np.ndarray, count: int) -> np.ndarray:
    """bool, one a column: the edge words, and the first `count` of the columns `ranked` when each
    bigram is preceded by its words, without which it cannot be found."""
    firsts, never = first_columns(vocabularies), len(ranked)
    ranks = np.full(firsts[-1], never)
    ranks[ranked] = np.arange(len(ranked))
    for terms, first in zip(vocabularies, firsts, strict=False):
        own = ranks[first + len(terms.words) : first + terms.first_gram].copy()
        for side in terms.pairs.T:
            np.minimum.at(ranks, first + side, own)
    edges = edge_columns(vocabularies)
    ranks[edges] = -1
    kept = np.zeros(len(ranks), bool)
    kept[np.argsort(ranks, kind="stable")[: count + len(edges)]] = True
    return kept & (ranks < never)
