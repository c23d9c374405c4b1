"""Which terms a classifier keeps when there are too many; see docs/scale.md."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from fastme.arrays import cut, largest, offsets_of
from fastme.data.folds import Folds
from fastme.data.token_batches import TokenBatch
from fastme.data.training_set import TrainingSet
from fastme.execution.threads import Workers
from fastme.features._terms import histogram
from fastme.features.counts import first_columns
from fastme.features.evidence import USEFUL_GAIN, Evidence, agreement, gains_of
from fastme.features.term_sets import edge_columns
from fastme.features.terms import Terms
from fastme.text._scan import Lexicon
from fastme.text.corpus import Corpus

RARE = 8  # the most rows of a sample that a rare word is in
# Rare words are sought outside the sample if, within it, they are in so many of the rows, and the
# rows of one have the same class so much more often than by chance (Cohen's κ). In prose labelled
# by topic or sentiment, κ is under 0.7.
LEAST_RARE_SHARE, LEAST_KAPPA = 0.02, 0.75


View = Callable[[list[Corpus]], list[Corpus]]  # from the fields to what a model counts terms in
Finder = Callable[[TrainingSet, Folds | None], list[Terms]]  # gives the `most_useful` of a sample


def most_useful(
    data: TrainingSet,
    vocabularies: list[Terms],
    folds: Folds | None = None,
    held: np.ndarray | None = None,
) -> list[Terms]:
    """For data that has `corpora`. The labels of the `held` rows (bool) have no say."""
    if sum(map(len, vocabularies)) <= data.max_terms + len(edge_columns(vocabularies)):
        return vocabularies
    labels = _labels(data, folds or data.folds())
    labels = labels if held is None else np.where(held, -1, labels)
    return _best(data, Evidence.count(vocabularies, data.corpora, labels, data.workers))


def sampled_terms(
    data: TrainingSet, find: Finder, view: View = list, folds: Folds | None = None
) -> list[Terms]:
    """The terms of a sample, and any rare words that decide the class. With `folds`, the sample
    lacks the rows that they hold out last."""
    held = folds.held[-1] if folds else None
    args = find, view, data.large
    terms, evidence = data.on_sample("terms", _of_sample, *args, without=held)
    if evidence is None:
        return terms
    labels = _labels(data, folds or data.folds())
    return data.checkpoint.once(
        "rare-words", partial(_with_rare_words, data, evidence, view, labels, held)
    )


def _of_sample(
    sample: TrainingSet, find: Finder, view: View, large: bool
) -> tuple[list[Terms], Evidence | None]:
    """Unless it is `large`, the sample is the whole corpus."""
    folds = sample.folds() if large else None
    sample = replace(sample, corpora=view(sample.corpora))
    terms = [replace(own) for own in find(sample, folds)]  # without their tables
    if folds and _rare_words_decide(sample.corpora, labels := _labels(sample, folds)):
        return terms, Evidence.count(terms, sample.corpora, labels, sample.workers)
    return terms, None


def _best(data: TrainingSet, evidence: Evidence) -> list[Terms]:
    most = data.scale if isinstance(data.max_vocabulary, str) else data.max_terms
    return evidence.best(data.max_terms, most)


def _labels(data: TrainingSet, folds: Folds) -> np.ndarray:
    """One class a row: of a set of labels the rarest, or a class of its own for the empty set.
    A text's copies are no further evidence, and have −1."""
    labels = data.labels
    if sets := data.sets:
        ranks = np.argsort(np.argsort(np.bincount(sets.labels), kind="stable")).astype(np.int32)
        labels = np.full(len(data), len(ranks), np.int32)
        np.minimum.at(labels, sets.rows, ranks[sets.labels])
    return np.where(folds.original, labels, -1)


def _rare_words_decide(corpora: list[Corpus], labels: np.ndarray) -> bool:
    sizes = np.bincount(labels + 1)[1:]
    chance = ((sizes / sizes.sum()) ** 2).sum()
    for corpus in corpora:
        words, rows = _occurrences(corpus, histogram(corpus.ids, len(corpus.words)) <= RARE, labels)
        if len(rows) >= LEAST_RARE_SHARE * sizes.sum() and _agree(words, labels[rows], chance):
            return True
    return False


def _agree(words: np.ndarray, classes: np.ndarray, chance: float) -> bool:
    """Whether a word's next row has the class of its last, or that of its last two if they agree.
    The second finds deciding words among many that tell nothing. `words` is sorted."""
    follows = words[1:] == words[:-1]
    agrees = follows & (classes[1:] == classes[:-1])
    trials = (agrees, follows), (agrees[1:] & agrees[:-1], follows[1:] & agrees[:-1])
    least = chance + LEAST_KAPPA * (1 - chance)
    return any(hits.sum() > least * tries.sum() for hits, tries in trials)


def _occurrences(
    corpus: Corpus, wanted: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct (word, row), sorted, of the `wanted` words (bool) in rows with a label."""
    places = np.flatnonzero(wanted[corpus.ids])
    rows = np.searchsorted(corpus.offsets, places, "right") - 1
    keys = np.sort((corpus.ids[places].astype(np.int64) << 32 | rows)[labels[rows] >= 0])
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return keys >> 32, keys & 0xFFFFFFFF


class _WordClasses:
    """The rows of each class that hold each word. Held-out rows have classes of their own, from
    `len(shares)` on."""

    def __init__(self, shares: np.ndarray) -> None:
        self.shares, self.words = shares, Lexicon()
        self.keys = np.empty(0, np.int64)  # word << 32 | class
        self.counts: np.ndarray = np.empty(0)
        self.waiting: list[np.ndarray] = []

    def add(self, words: tuple[np.ndarray, np.ndarray], ids: np.ndarray, of: np.ndarray) -> None:
        own = self.words.find(Lexicon.listed(*words), add=True).astype(np.int64)
        self.waiting.append(own[ids] << 32 | of)

    def merge(self, most: int) -> None:
        """Past twice `most` words, those of the `most` largest gains stay; of equals, by bytes."""
        keys = np.concatenate([self.keys, *self.waiting])
        counts = np.concatenate([self.counts, np.ones(len(keys) - len(self.counts))])
        self.keys, places = np.unique(keys, return_inverse=True)
        self.counts, self.waiting = np.bincount(places, counts), []
        if len(self.words) > 2 * most:
            order, kept = self.words.byte_order(), np.empty(len(self.words), bool)
            kept[order] = largest(self.gains()[order], most)
            own, self.words = kept[self.keys >> 32], self.words.take(np.flatnonzero(kept))
            keys, self.counts = self.keys[own], self.counts[own]
            self.keys = (np.cumsum(kept) - 1)[keys >> 32] << 32 | keys & 0xFFFFFFFF

    def gains(self) -> np.ndarray:
        """Held-out labels judge only a word that no other row has, which cannot flatter them."""
        held, classes = np.divmod(self.keys & 0xFFFFFFFF, len(self.shares))
        places, size = 2 * (self.keys >> 32) + held, 2 * len(self.words)
        n_rows = np.bincount(places, self.counts, size)
        agreements = np.bincount(places, agreement(self.counts, self.shares[classes]), size)
        gains = gains_of(agreements, n_rows)
        return np.where(n_rows[::2] > 0, gains[::2], gains[1::2])


def _with_rare_words(
    data: TrainingSet, evidence: Evidence, view: View, labels: np.ndarray, held: np.ndarray | None
) -> list[Terms]:
    """Judges the words that a sample has seldom or never met on all rows, in one pass."""
    assert data.batches
    job, common = data.job, []
    shares = np.bincount(labels + 1)[1:] / np.count_nonzero(labels >= 0)
    if held is not None:
        labels[held & (labels >= 0)] += len(shares)
    firsts = first_columns(evidence.vocabularies)
    for terms, first in zip(evidence.vocabularies, firsts, strict=False):
        own = evidence.frequencies[first : first + len(terms.words)]
        common.append(terms.words.take(np.flatnonzero(own > RARE)))
    tallies, shared = [_WordClasses(shares) for _ in common], job.share(common)
    # The rows alone decide the steps, so that how they were read does not change what is dropped.
    for step in cut(offsets_of(data.batches.lengths), data.sample_tokens):
        batches = data.batches.take(np.r_[step])
        assert batches.rows is not None
        bounds = np.unique(np.searchsorted(batches.rows, batches.firsts))[1:-1]
        calls = list(zip(batches.located(), np.split(labels[step], bounds), strict=True))
        for found in job.shard_workers.stream(
            lambda call: job.call(_rare_words, view, shared, *call[0], call[1]), calls
        ):
            for tally, rare in zip(tallies, found, strict=True):
                tally.add(*rare)
        for tally in tallies:
            tally.merge(data.scale)
    for field, tally in enumerate(tallies):
        gains = tally.gains()
        useful = np.flatnonzero(gains >= USEFUL_GAIN)
        evidence = evidence.with_words(field, tally.words.take(useful), gains[useful])
    return _best(data, evidence)


def _rare_words(
    workers: Workers,
    view: View,
    common: list[Lexicon],
    batch: TokenBatch,
    chosen: np.ndarray | None,
    labels: np.ndarray,
) -> list[tuple[tuple[np.ndarray, np.ndarray], np.ndarray, np.ndarray]]:
    """For each field, what `_WordClasses.add` takes. `labels` are those of the `chosen` rows."""
    found = []
    for known, corpus in zip(common, view(batch.corpora()), strict=True):
        corpus = corpus if chosen is None else corpus.take(chosen)
        words, rows = _occurrences(corpus, known.find(corpus.words) < 0, labels)
        present, ids = np.unique(words, return_inverse=True)
        found.append((corpus.words.take(present).arrays(), ids, labels[rows]))
    return found
