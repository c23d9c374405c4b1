"""The words that training considers, and those that the model keeps."""

from dataclasses import replace

import numpy as np

from fastme.arrays import Rows, largest
from fastme.data.folds import Folds
from fastme.data.training_set import TrainingSet
from fastme.data.vocabulary import most_useful
from fastme.execution.threads import Workers
from fastme.features.counts import first_columns, keep_columns
from fastme.features.terms import Terms

COMMON_WORDS = 10_000  # so many stay even if unlisted, or a warm start would take them for new


def find_words(data: TrainingSet, folds: Folds | None = None) -> list[Terms]:
    vocabularies = [Terms.find(corpus, data.workers) for corpus in data.corpora]
    return most_useful(data, vocabularies, folds)


def drop_unlisted(
    vocabularies: list[Terms], lists: Rows, workers: Workers, counts: np.ndarray
) -> tuple[list[Terms], np.ndarray]:
    """The terms that stay, and which they are (bool), given how often each was met. Renumbers
    `lists` to match. A field with bigrams stays whole, as they refer to its words."""
    kept, smaller = np.bincount(lists.columns, minlength=lists.n_columns) > 0, []
    kept |= largest(counts, min(COMMON_WORDS, len(counts))) & (counts > 1.5)
    for terms, first in zip(vocabularies, first_columns(vocabularies), strict=False):
        own = kept[first : first + len(terms)]
        if len(terms.pairs):
            own[:] = True
        else:
            terms = replace(terms, words=terms.words.take(np.flatnonzero(own)))
        smaller.append(terms)
    keep_columns(lists, np.flatnonzero(kept), workers)
    return smaller, kept
