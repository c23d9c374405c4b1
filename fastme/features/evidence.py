"""How much each term tells of the class, for keeping the terms of most use.

A term is in n rows, n_c of them of class c, which has the share p_c of all rows. Each of those rows
is left out in turn, and its class is given the probability (n_c − 1 + p_c) / n by the others. The
term's gain is the log likelihood of that over the likelihood under p alone:

    gain = Σ_c n_c · ln(1 + (n_c − 1) / p_c) − n · ln n

So a term in one row gains nothing, and one that is spread over the classes by chance loses.
"""

from dataclasses import dataclass, replace

import numpy as np

from fastme.arrays import cut, offsets_of
from fastme.execution.threads import Workers
from fastme.features.class_counts import count_by_class
from fastme.features.counts import count_terms, first_columns
from fastme.features.term_sets import COUNTED_TOKENS, all_words, leading, subset
from fastme.features.terms import Terms
from fastme.text._scan import Lexicon
from fastme.text.corpus import Corpus

USEFUL_GAIN = 2.5  # nats; five rows of one class reach it even if there are only two classes


def agreement(counts: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """One class's part of the sum in the gain."""
    return counts * np.log1p((counts - 1).clip(0) / shares)


def gains_of(agreements: np.ndarray, n_rows: np.ndarray) -> np.ndarray:
    return agreements - n_rows * np.log(n_rows.clip(1))


@dataclass
class Evidence:
    vocabularies: list[Terms]
    frequencies: np.ndarray  # the rows that hold each column's term
    gains: np.ndarray

    @classmethod
    def count(
        cls, vocabularies: list[Terms], corpora: list[Corpus], labels: np.ndarray, workers: Workers
    ) -> "Evidence":
        """Rows with the label −1 count only towards the frequencies."""
        order, sizes = np.argsort(labels, kind="stable"), np.bincount(labels + 1)
        lengths, keys = np.diff(np.sum([c.offsets for c in corpora], 0))[order], labels[order] + 1
        shares = sizes / max(1, sizes[1:].sum())
        unlabelled, labelled, agreements, in_class = np.zeros((4, sum(map(len, vocabularies))))
        # A class may span several steps, so `in_class` holds its counts until it ends.
        pending: list[np.ndarray] = []
        for step in cut(offsets_of(lengths), COUNTED_TOKENS):
            rows = count_terms(vocabularies, [c.take(order[step]) for c in corpora], workers)[0]
            found = count_by_class(rows, keys[step], len(sizes), workers)[0]
            for key in np.unique(keys[step]).tolist():
                own = slice(found.starts[key], found.ends[key])
                terms, counts = found.columns[own], found.counts[own]
                (labelled if key else unlabelled)[terms] += counts
                if not key:
                    continue
                in_class[terms] += counts
                pending.append(terms)
                if key not in keys[step.stop : step.stop + 1]:
                    for terms in pending:
                        repeated = terms[in_class[terms] > 1]
                        agreements[repeated] += agreement(in_class[repeated], shares[key])
                        in_class[terms] = 0
                    pending.clear()
        return cls(vocabularies, labelled + unlabelled, gains_of(agreements, labelled))

    def best(self, usual: int, most: int) -> list[Terms]:
        """The useful terms by falling gain, then the others by falling frequency: `usual` in all,
        or up to `most` as far as the useful would leave the others less than half of `usual`.

        N-grams past two words go by frequency, so none outlasts the shorter ones within it.
        """
        orders = np.concatenate([terms.orders() for terms in self.vocabularies])
        useful = (self.gains >= USEFUL_GAIN) & (orders <= 2)
        count = min(most, max(usual, int(useful.sum()) + usual // 2))
        worth = np.where(useful, self.gains + self.frequencies.max(), self.frequencies)
        for terms, first in zip(self.vocabularies, first_columns(self.vocabularies), strict=False):
            if terms.words.find(Lexicon.of([""]))[0] == 0:  # the mark of a text's ends must stay
                worth[first] = np.inf
        last = min(count + len(self.vocabularies), len(worth))
        ranked = np.flatnonzero(worth >= np.partition(worth, -last)[-last])
        ranked = ranked[np.argsort(-worth[ranked], kind="stable")]
        return subset(self.vocabularies, leading(self.vocabularies, ranked, count))

    def with_words(self, field: int, words: Lexicon, gains: np.ndarray) -> "Evidence":
        """With these words in this field. One that it has already takes the larger gain."""
        terms, first = self.vocabularies[field], first_columns(self.vocabularies)[field]
        both = all_words(terms.words, words)
        columns, added = np.arange(len(self.gains)), len(both) - len(terms.words)
        columns[first + len(terms.words) :] += added
        columns[first : first + len(terms.words)] = first + both.find(terms.words)
        frequencies, all_gains = np.zeros((2, len(columns) + added))
        frequencies[columns], all_gains[columns] = self.frequencies, self.gains
        np.maximum.at(all_gains, first + both.find(words), gains)
        vocabularies = self.vocabularies.copy()
        pairs = (columns[first + terms.pairs] - first).astype(np.int32)
        vocabularies[field] = replace(terms, words=both, pairs=pairs)
        return Evidence(vocabularies, frequencies, all_gains)
