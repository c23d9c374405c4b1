"""Vocabularies with fewer terms or more, and the columns of one in another."""

from dataclasses import replace

import numpy as np

from fastme.arrays import cut, largest
from fastme.execution.threads import Workers
from fastme.features.class_counts import rows_with_term
from fastme.features.counts import count_terms, first_columns
from fastme.features.terms import Terms
from fastme.text._scan import Lexicon
from fastme.text.corpus import Corpus

COUNTED_TOKENS = 1 << 22  # terms are counted in about this many tokens at a time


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


def capped(
    vocabularies: list[Terms], corpora: list[Corpus], most: int, workers: Workers
) -> list[Terms]:
    """The `most` terms that are in the most rows; of equals, those of the lowest columns. So no
    n-gram outlasts its parts. Edge words are kept besides."""
    n_terms, edges = sum(map(len, vocabularies)), edge_columns(vocabularies)
    if n_terms <= most + len(edges):
        return vocabularies
    frequencies = np.zeros(n_terms)
    for s in cut(np.sum([corpus.offsets for corpus in corpora], 0), COUNTED_TOKENS):
        own = [replace(corpus, offsets=corpus.offsets[s.start : s.stop + 1]) for corpus in corpora]
        frequencies += rows_with_term(count_terms(vocabularies, own, workers)[0], workers)
    frequencies[edges] = np.inf
    return subset(vocabularies, largest(frequencies, most + len(edges)))


def edge_columns(vocabularies: list[Terms]) -> list[int]:
    """The columns of the empty word, which no text holds."""
    firsts = first_columns(vocabularies).tolist()
    return [first for terms, first in zip(vocabularies, firsts, strict=False) if terms.edges]


def leading(vocabularies: list[Terms], ranked: np.ndarray, count: int) -> np.ndarray:
    """bool, one a column: the edge words, and the first `count` of the columns `ranked` when each
    n-gram is preceded by its parts, without which it cannot be found."""
    firsts, never = first_columns(vocabularies), len(ranked)
    ranks = np.full(firsts[-1], never)
    ranks[ranked] = np.arange(len(ranked))
    for terms, first in zip(vocabularies, firsts, strict=False):
        for _ in range(terms.order - 1):
            own = ranks[first + len(terms.words) : first + terms.first_gram].copy()
            for side in terms.pairs.T:
                np.minimum.at(ranks, first + side, own)
    edges = edge_columns(vocabularies)
    ranks[edges] = -1
    kept = np.zeros(len(ranks), bool)
    kept[np.argsort(ranks, kind="stable")[: count + len(edges)]] = True
    return kept & (ranks < never)


def all_words(first: Lexicon, second: Lexicon) -> Lexicon:
    """The words of either, sorted by their bytes."""
    words = Lexicon(*first.arrays())
    words.find(second, add=True)
    return words.take(words.byte_order())


def widened(terms: Terms, more: Terms) -> Terms:
    """`terms` with the words and bigrams of `more`. Neither may have longer n-grams."""
    words = all_words(terms.words, more.words)
    pairs = np.concatenate([words.find(own.words)[own.pairs] for own in (terms, more)])
    keys = np.unique(pairs[:, 0].astype(np.int64) << 32 | pairs[:, 1])
    pairs = np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1).astype(np.int32)
    return replace(terms, words=words, pairs=pairs)


def columns_in(targets: list[Terms], sources: list[Terms]) -> np.ndarray:
    """The column (int32, or -1) among `targets` of each word and bigram of `sources`."""
    columns = []
    for target, source, first in zip(targets, sources, first_columns(targets), strict=False):
        words = target.words.find(source.words)
        pairs = target.table.find(words[source.pairs[:, 0]], words[source.pairs[:, 1]])
        columns += [np.where(ids < 0, -1, ids + first) for ids in (words, pairs)]
    return np.concatenate(columns).astype(np.int32)


def term_names(vocabularies: list[Terms], field_names: list[str] | None) -> np.ndarray:
    """One a column. With several fields, each starts with its field's name and "__"."""
    names = [terms.names() for terms in vocabularies]
    if len(names) > 1:
        titles = field_names or [f"field{i}" for i in range(len(names))]
        names = [[f"{t}__{name}" for name in own] for t, own in zip(titles, names, strict=True)]
    return np.concatenate([np.array(own, object) for own in names])
