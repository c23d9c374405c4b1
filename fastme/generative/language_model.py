"""One interpolated n-gram model a class, over shared n-grams (csrc/language_model.h).

With h′ the history h without its oldest word, and n(h) = Σ_w n(hw):

    Witten-Bell  P(w|h) = (n(hw) + T(h)·P(w|h′)) / (n(h) + T(h)),    T(h) distinct words follow h
    Kneser-Ney   P(w|h) = (max(n(hw) − D, 0) + Σ_v min(n(hv), D)·P(w|h′)) / n(h)

Below the top order, Kneser-Ney counts the distinct words before an n-gram, unless it opens a text.
The recursion ends at the add-one unigram of all classes. Word 0 is the start mark in a history, and
the end mark when predicted. A weighted count below 1 is that fraction of a distinct word.

A vocabulary may lack n-grams, as long as it has the prefix and the suffix of each that it holds.
With L(h) the occurrences of h before a missing word or n-gram, L(h) joins both the denominator and
the factor of P(w|h′), so each history still sums to 1. Kneser-Ney takes each occurrence of an
n-gram within a missing longer one for a distinct word before it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastme.arrays import cut, offsets_of
from fastme.execution.threads import Workers
from fastme.features.class_counts import ClassCounts
from fastme.features.ngrams import find_ngrams
from fastme.features.terms import Terms
from fastme.generative import _score
from fastme.pickles import stable
from fastme.text._scan import Lexicon
from fastme.text.corpus import Corpus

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


@stable
@dataclass
class Tally:
    """All that one field's models are estimated from. An empty row counts for nothing."""

    terms: Terms
    counts: ClassCounts
    ends: np.ndarray  # each class's texts
    unknown: np.ndarray | None  # each class's words outside `terms`; None if no n-gram is missing


def find_terms(corpus: Corpus, order: int, workers: Workers, min_df: int = 1) -> Terms:
    """Word 0 of the corpus is the empty word."""
    pairs = find_ngrams(corpus, order, workers, min_df=min_df, edges=True)
    return Terms(corpus.words, pairs, Lexicon(), order, None, True)


def estimate(tally: Tally, smoothing: str, workers: Workers) -> LanguageModels:
    terms, found, ends, unknown = tally.terms, tally.counts, tally.ends, tally.unknown
    floor = np.append(found.term_totals(workers)[: len(terms.words)], 0) + 1
    floor[0] += ends.sum()
    floor[-1] += 0 if unknown is None else unknown.sum()
    floor /= floor.sum()
    links, present = Links(terms), np.flatnonzero(ends).tolist()
    runs = list(map(slice, found.starts, found.ends))

    def smooth(label: int) -> tuple[np.ndarray, np.ndarray, float]:
        grams = np.insert(found.columns[runs[label]], 0, 0)
        counts = np.insert(found.counts[runs[label]], 0, ends[label])
        missed = None if unknown is None else unknown[label]
        return grams, *_smooth(grams, counts, missed, links, floor, smoothing == "kneser-ney")

    sizes = np.zeros(len(terms), np.int32)
    sizes[0] = len(present)
    for label in present:
        sizes[found.columns[runs[label]]] += 1
    offsets, roots = offsets_of(sizes), np.zeros(len(ends))
    classes, values = np.empty(offsets[-1], np.int32), np.empty((offsets[-1], 2), np.float32)
    sizes[:] = 0  # from here on, those filled in
    entries = values.view(np.int64)[:, 0]  # a pair moves as one
    for label, (grams, own, root) in zip(present, workers.stream(smooth, present), strict=True):
        places = offsets[grams] + sizes[grams]
        classes[places], entries[places], roots[label] = label, own.view(np.int64)[:, 0], root
        sizes[grams] += 1
    return LanguageModels(terms, np.log(floor), roots, offsets, classes, values)


def _smooth(
    grams: np.ndarray,
    counts: np.ndarray,
    unknown: float | None,
    links: Links,
    floor: np.ndarray,
    kneser_ney: bool,
) -> tuple[np.ndarray, float]:
    """The log gain and log backoff of each of a class's n-grams, and its root's log backoff."""
    orders, prefixes, suffixes = links.within(grams)
    longer, lower = slice(orders[0].stop, None), slice(orders[-1].start)

    def missing(parts: np.ndarray) -> np.ndarray:
        """How often each n-gram is this part of one that the vocabulary lacks."""
        return np.maximum(counts - np.bincount(parts[longer], counts[longer], len(grams)), 0)

    lost = None if unknown is None else missing(prefixes)
    if kneser_ney:
        contexts = np.bincount(suffixes[longer], np.minimum(counts[longer], 1), len(grams))
        contexts = contexts if unknown is None else contexts + missing(suffixes)
        counts[lower] = np.where(links.opening[grams[lower]], counts[lower], contexts[lower])
    given = np.minimum(counts, DISCOUNT if kneser_ney else 1)  # to the shorter history
    kept = counts - given if kneser_ney else counts
    probabilities, values, root = np.empty(len(grams)), np.zeros((len(grams), 2), np.float32), 0.0
    for n, own in enumerate(orders):
        histories = prefixes[own]
        reserved = np.bincount(histories, given[own])[histories]
        if lost is not None:
            reserved = reserved + (lost[histories] if n else unknown)
        totals = np.bincount(histories, kept[own])[histories] + reserved
        inherited = reserved * (probabilities[suffixes[own]] if n else floor[grams[own]])
        probabilities[own] = (kept[own] + inherited) / totals
        values[own, 0] = np.log1p(kept[own] / inherited)
        if n:
            values[histories, 1] = np.log(reserved / totals)
        else:
            root = np.log(reserved[0] / totals[0])
    return values, root
