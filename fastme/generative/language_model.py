"""One interpolated n-gram model a class, over shared n-grams (csrc/language_model.h).

With h′ the history h without its oldest word, and n(h) = Σ_w n(hw):

    Witten-Bell  P(w|h) = (n(hw) + T(h)·P(w|h′)) / (n(h) + T(h)),    T(h) distinct words follow h
    Kneser-Ney   P(w|h) = (max(n(hw) − D, 0) + Σ_v min(n(hv), D)·P(w|h′)) / n(h)

Below the top order, Kneser-Ney counts the distinct words before an n-gram, unless it opens a text.
The recursion ends at the add-one unigram of all classes. Word 0 is the start mark in a history, and
the end mark when predicted. A weighted count below 1 is that fraction of a distinct word.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastme.features._class_counts import group
from fastme.features.class_counts import count_by_class
from fastme.features.counts import count_terms
from fastme.features.ngrams import find_ngrams
from fastme.features.terms import Terms
from fastme.generative import _score
from fastme.parallel import Workers, cut
from fastme.text._scan import Lexicon
from fastme.text.corpus import Corpus

SMOOTHINGS = ("kneser-ney", "witten-bell")
DISCOUNT = 0.75
SCORE_CELLS = 1 << 20  # tokens × classes in one task


class Links:
    """How the n-grams of one vocabulary relate to the shorter ones."""

    def __init__(self, terms: Terms) -> None:
        n_words = len(terms.words)
        # The n-grams of n words are numbered from bounds[n - 1] to bounds[n].
        self.bounds = np.searchsorted(terms.orders(), np.arange(terms.order + 1), "right")
        self.prefixes = np.append(np.zeros(n_words, np.int32), terms.pairs[:, 0])
        self.last_words = np.append(np.arange(n_words, dtype=np.int32), terms.pairs[:, 1])
        self.suffixes = self.last_words.copy()  # without the oldest word
        self.opening = np.zeros(len(terms), bool)  # two or more words, from the start mark
        for n in range(2, terms.order + 1):
            own = slice(self.bounds[n - 1], self.bounds[n])
            prefixes = self.prefixes[own]
            self.opening[own] = prefixes == 0 if n == 2 else self.opening[prefixes]
            if n > 2:
                self.suffixes[own] = terms.table.find(self.suffixes[prefixes], self.last_words[own])

    def within(self, grams: np.ndarray) -> tuple[list[slice], np.ndarray, np.ndarray]:
        """For one class's n-grams, rising: each order's run, and each one's prefix and suffix."""
        bounds = np.searchsorted(grams, self.bounds).tolist()
        orders = [slice(first, last) for first, last in zip(bounds, bounds[1:], strict=False)]
        places = np.zeros(len(self.prefixes), np.int32)
        places[grams] = np.arange(len(grams))
        return orders, places[self.prefixes[grams]], places[self.suffixes[grams]]


@dataclass
class LanguageModels:
    """csrc/language_model.h's fm_language_models."""

    terms: Terms
    log_floor: np.ndarray  # float64 (n_words + 1,); the last is the unknown word's
    root_backoffs: np.ndarray  # float64 (n_classes,)
    offsets: np.ndarray  # int64 (n_grams + 1,)
    classes: np.ndarray  # int32 (n_entries,)
    values: np.ndarray  # float32 (n_entries, 2): log gain, log backoff

    @cached_property
    def links(self) -> Links:
        return Links(self.terms)

    def add_scores(
        self, corpus: Corpus, word_ids: np.ndarray, scores: np.ndarray, workers: Workers
    ) -> None:
        """Adds log P(row | class) to `scores`. `word_ids` are the corpus's words here, or -1."""
        table = self.terms.table
        workers.map(
            lambda s: _score.language_models(
                self, table, corpus, word_ids, s.start, s.stop, scores
            ),
            cut(corpus.offsets, SCORE_CELLS // (len(self.root_backoffs) + 8)),
        )


def fit(
    corpus: Corpus,
    labels: np.ndarray,
    weights: np.ndarray,
    n_classes: int,
    order: int,
    smoothing: str,
    workers: Workers,
) -> LanguageModels:
    """Word 0 of the corpus is the empty word. An empty row counts for nothing."""
    pairs = find_ngrams(corpus, order, workers, edges=True)
    terms, n_words = Terms(corpus.words, pairs, Lexicon(), order, None, True), len(corpus.words)
    filled = np.flatnonzero(np.diff(corpus.offsets)).astype(np.int32)
    rows, _ = count_terms([terms], [corpus], workers)
    found, _ = count_by_class(
        rows, labels[filled], n_classes, workers, row_ids=filled, weights=weights, tokens=True
    )
    del rows
    ends = np.bincount(labels[filled], weights[filled], n_classes)
    floor = np.append(found.term_totals(workers)[:n_words], 0) + 1
    floor[0] += ends.sum()
    floor /= floor.sum()
    links = Links(terms)

    def estimate(label: int) -> tuple[np.ndarray, np.ndarray, float]:
        run = slice(found.starts[label], found.ends[label])
        grams, counts = found.columns[run], found.counts[run]
        if not len(grams):
            return grams, np.empty((0, 2), np.float32), 0.0
        grams, counts = np.insert(grams, 0, 0), np.insert(counts, 0, ends[label])
        return grams, *_smooth(grams, counts, links, floor, smoothing == "kneser-ney")

    grams, values, roots = zip(*workers.map(estimate, range(n_classes)), strict=True)
    by_gram, offsets = group(np.concatenate(grams), len(terms))
    classes = np.repeat(np.arange(n_classes, dtype=np.int32), list(map(len, grams)))[by_gram]
    entries = np.concatenate(values).take(by_gram, axis=0)
    return LanguageModels(terms, np.log(floor), np.array(roots), offsets, classes, entries)


def _smooth(
    grams: np.ndarray, counts: np.ndarray, links: Links, floor: np.ndarray, kneser_ney: bool
) -> tuple[np.ndarray, float]:
    """The log gain and log backoff of each of a class's n-grams, and its root's log backoff."""
    orders, prefixes, suffixes = links.within(grams)
    if kneser_ney:
        longer, lower = slice(orders[0].stop, None), slice(orders[-1].start)
        contexts = np.bincount(suffixes[longer], np.minimum(counts[longer], 1), len(grams))
        counts[lower] = np.where(links.opening[grams[lower]], counts[lower], contexts[lower])
    given = np.minimum(counts, DISCOUNT if kneser_ney else 1)  # to the shorter history
    kept = counts - given if kneser_ney else counts
    probabilities, values, root = np.empty(len(grams)), np.zeros((len(grams), 2), np.float32), 0.0
    for n, own in enumerate(orders):
        histories = prefixes[own]
        reserved = np.bincount(histories, given[own])[histories]
        totals = np.bincount(histories, kept[own])[histories] + reserved
        inherited = reserved * (probabilities[suffixes[own]] if n else floor[grams[own]])
        probabilities[own] = (kept[own] + inherited) / totals
        values[own, 0] = np.log1p(kept[own] / inherited)
        if n:
            values[histories, 1] = np.log(reserved / totals)
        else:
            root = np.log(reserved[0] / totals[0])
    return values, root
