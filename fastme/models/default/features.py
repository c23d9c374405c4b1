"""The default model's features: χ²-weighted tf-idf of words, bigrams and character 4-grams.

docs/default-model.md gives the formulas and the reason for each constant.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fastme.arrays import blocks
from fastme.data.folds import Folds
from fastme.data.training_set import TrainingSet
from fastme.data.vocabulary import most_useful
from fastme.execution.matrix import Matrix
from fastme.execution.packed import Shard
from fastme.execution.threads import Workers
from fastme.features.counts import count_terms, first_columns
from fastme.features.term_sets import capped
from fastme.features.terms import Terms
from fastme.features.weighting import Weighting, idf
from fastme.models.default.settings import Settings

GRAMS = (4, 4)
# char_ngrams="auto" means none past so many tokens.
GRAMS_UP_TO_TOKENS, MULTILABEL_GRAMS_UP_TO_TOKENS = 500_000, 2_000_000


def find_terms(data: TrainingSet, settings: Settings, folds: Folds | None = None) -> list[Terms]:
    """The corpora must have been scanned with edges."""
    grams, workers = settings.char_ngrams, data.workers
    if isinstance(grams, str):
        most = MULTILABEL_GRAMS_UP_TO_TOKENS if data.sets else GRAMS_UP_TO_TOKENS
        grams = GRAMS if data.n_tokens <= most else None
    find = partial(Terms.find, order=settings.word_ngrams, gram_range=grams, min_df=settings.min_df)
    vocabularies = [
        replace(find(corpus, workers, edges=True), lead=settings.lead is True)
        for corpus in data.corpora
    ]
    if folds and (held := folds.held[-1]).any():
        return most_useful(data, vocabularies, folds, held)
    # Any row may yet be held out, and a choice by its label would make it seem too easy.
    return capped(vocabularies, data.corpora, data.max_terms, workers)


@dataclass
class Features:
    vocabularies: list[Terms]
    count: Callable[[], Matrix]

    @classmethod
    def of(cls, data: TrainingSet, vocabularies: list[Terms]) -> "Features":
        n_columns = int(first_columns(vocabularies)[-1])
        return cls(vocabularies, partial(data.count, count_terms, vocabularies, n_columns))

    @cached_property
    def matrix(self) -> Matrix:
        """Counts, until `weigh`. They are made when first needed."""
        return self.count()

    def copy(self) -> "Features":
        return Features(self.vocabularies, self.matrix.copy)

    def for_round(self, held: np.ndarray, last: bool) -> "Features":
        """What one of `Folds.rounds` may use up."""
        return self if last else self.copy()

    def weigh(self, *args: Any) -> Weighting:
        """Turns the counts into values, in place. The arguments are those of `weighting`."""
        weighting = self.weighting(*args)
        self.matrix.change(_weigh, weighting)
        return weighting

    def weighting(
        self,
        rows_with_term: np.ndarray,
        chi2: np.ndarray,
        workers: Workers,
        settings: Settings,
        usual_ngram_weight: float,
    ) -> Weighting:
        n_rows, scales = len(self.matrix), np.empty(len(chi2), np.float32)
        power, given = settings.chi2_power, settings.ngram_weight
        ngram_weight = usual_ngram_weight if isinstance(given, str) else given

        def scale(s: slice) -> None:
            scales[s] = idf(rows_with_term[s], n_rows) * np.exp(power * np.log(1 + chi2[s]))

        workers.map(scale, blocks(len(scales), 1 << 17))
        firsts = first_columns(self.vocabularies)
        for terms, first in zip(self.vocabularies, firsts, strict=False):
            scales[first + len(terms.words) : first + terms.first_gram] *= ngram_weight
            scales[first + terms.first_gram : first + len(terms)] *= settings.char_weight
        return Weighting(scales, firsts, unknown_scale=float(idf(1, n_rows)))


def _weigh(workers: Workers, shard: Shard, weighting: Weighting) -> None:
    weighting.apply(*shard, workers)
