"""The default model's features: χ²-weighted tf-idf of words, bigrams and character 4-grams.

docs/default-model.md gives the formulas and the reason for each constant.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from fastme.features.counts import count_terms, first_columns
from fastme.features.term_sets import capped
from fastme.features.terms import Terms
from fastme.features.weighting import Weighting, idf
from fastme.models.training_set import TrainingSet
from fastme.parallel import Workers, blocks
from fastme.shards.matrix import Matrix
from fastme.shards.packed import Shard

GRAMS = (4, 4)
GRAMS_UP_TO_TOKENS = 500_000
GRAM_SCALE = 0.5
CHI2_POWER = 0.2


def find_terms(data: TrainingSet, grams_up_to: int = GRAMS_UP_TO_TOKENS) -> list[Terms]:
    """The corpora must have been scanned with edges. Past so many tokens, words are not cut."""
    grams, workers = GRAMS if data.n_tokens <= grams_up_to else None, data.workers
    vocabularies = [
        Terms.find(corpus, workers, order=2, gram_range=grams, min_df=2, edges=True)
        for corpus in data.corpora
    ]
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

    def weigh(
        self,
        rows_with_term: np.ndarray,
        chi2: np.ndarray,
        workers: Workers,
        bigram_scale: float = 1,
    ) -> Weighting:
        """Turns the counts into values, in place."""
        n_rows, scales = len(self.matrix), np.empty(len(chi2), np.float32)

        def scale(s: slice) -> None:
            scales[s] = idf(rows_with_term[s], n_rows) * np.exp(CHI2_POWER * np.log(1 + chi2[s]))

        workers.map(scale, blocks(len(scales), 1 << 17))
        firsts = first_columns(self.vocabularies)
        for terms, first in zip(self.vocabularies, firsts, strict=False):
            scales[first + len(terms.words) : first + terms.first_gram] *= bigram_scale
            scales[first + terms.first_gram : first + len(terms)] *= GRAM_SCALE
        weighting = Weighting(scales, firsts, unknown_scale=float(idf(1, n_rows)))
        self.matrix.change(_weigh, weighting)
        return weighting


def _weigh(workers: Workers, shard: Shard, weighting: Weighting) -> None:
    weighting.apply(*shard, workers)
