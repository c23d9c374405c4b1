"""Finds the word n-grams of a corpus by counting sort (csrc/ngrams.h)."""

import numpy as np

from fastme.arrays import blocks, cut, offsets_of
from fastme.execution.threads import Workers
from fastme.features import _terms
from fastme.text.corpus import Corpus

MOST_TOKENS = 2**31 - 1
LEAST_TASK = 1 << 18  # tokens in one thread's task
LARGEST_TASK = 1 << 25
NO_ENTRY = 2**32 - 1


def find_ngrams(
    corpus: Corpus,
    order: int,
    workers: Workers,
    *,
    min_df: int = 1,
    edges: bool = False,
    allowed: np.ndarray | None = None,
) -> np.ndarray:
    """The n-grams of 2 to `order` words that occur in at least `min_df` rows.

    Returns int32 pairs (prefix id, last word id), sorted. Pair i has the id len(words) + i, so a
    prefix is a word or an earlier pair. With `allowed` (uint8, one a word), only those words count.
    """
    n_words, n_tokens = len(corpus.words), len(corpus.ids)
    if n_tokens + len(corpus) > MOST_TOKENS:
        raise ValueError(f"the texts hold {n_tokens:,} tokens; the limit is {MOST_TOKENS:,}")
    min_df = min(min_df, len(corpus) + 1)  # which fits the kernel's 32 bits
    size = min(max(-(-n_tokens // workers.threads), LEAST_TASK), LARGEST_TASK)
    shards = cut(corpus.offsets, size)

    def count_words(rows: slice) -> np.ndarray:
        ids = corpus.ids[corpus.offsets[rows.start] : corpus.offsets[rows.stop]]
        counts = _terms.histogram(ids, n_words)
        counts[: int(edges)] += rows.stop - rows.start
        return counts

    # Each word has a run of entries, in which each shard has room for all its occurrences.
    room = workers.map(count_words, shards)
    bounds = offsets_of(sum(room))
    places = np.cumsum([bounds[:-1], *room[:-1]], axis=0)
    entries = np.empty(bounds[-1], np.uint32)

    def one_order(n: int, lower: np.ndarray) -> np.ndarray:
        table, n_prefixes = _terms.NgramTable(lower, n_words), n_words + len(lower)

        def scatter(shard: int) -> None:
            cursors = np.zeros((n_words, 2), np.uint32)
            cursors[:, 0] = places[shard]
            first, last = shards[shard].start, shards[shard].stop
            _terms.scatter(table, corpus, first, last, n, edges, allowed, cursors, entries)

        def collect(words: slice) -> tuple[np.ndarray, np.ndarray]:
            pairs = _terms.collect(entries, bounds, words.start, words.stop, n_prefixes, min_df)
            return pairs, _terms.histogram(pairs, n_prefixes, 2)

        workers.map(lambda part: entries[part].fill(NO_ENTRY), blocks(len(entries), size))
        workers.map(scatter, range(len(shards)))
        parts, counts = zip(*workers.map(collect, cut(bounds, size + len(corpus))), strict=True)
        starts = offsets_of(sum(counts))
        positions = np.cumsum([starts[:-1], *counts[:-1]], axis=0)
        found = np.empty((starts[-1], 2), np.int32)
        workers.map(lambda i: _terms.place(parts[i], positions[i], found), range(len(parts)))
        return found

    pairs = np.empty((0, 2), np.int32)
    for n in range(2, order + 1):
        found = one_order(n, pairs)
        pairs = np.concatenate([pairs, found]) if len(pairs) else found
    return pairs
