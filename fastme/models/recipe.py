"""The default model's features: χ²-weighted tf-idf of words, bigrams and character 4-grams.

docs/default-model.md gives the formulas and the reason for each constant.
"""

from dataclasses import dataclass, replace

import numpy as np

from fastme.arrays import Rows
from fastme.features.counts import count_terms, first_columns
from fastme.features.terms import Terms
from fastme.features.weighting import Weighting, idf
from fastme.parallel import Workers, blocks
from fastme.text.corpus import Corpus

GRAMS = (4, 4)
GRAMS_UP_TO_TOKENS = 500_000
GRAM_SCALE = 0.5
CHI2_POWER = 0.2


@dataclass
class Features:
    vocabularies: list[Terms]
    rows: Rows  # counts, until `weigh`
    unknown: np.ndarray

    @classmethod
    def count(
        cls, corpora: list[Corpus], workers: Workers, most: int = GRAMS_UP_TO_TOKENS
    ) -> "Features":
        """The corpora must have been scanned with edges. Past `most` tokens, words are not cut."""
        grams = GRAMS if sum(len(corpus.ids) for corpus in corpora) <= most else None
        vocabularies = [
            Terms.find(corpus, workers, order=2, gram_range=grams, min_df=2, edges=True)
            for corpus in corpora
        ]
        return cls(vocabularies, *count_terms(vocabularies, corpora, workers))

    def copy(self) -> "Features":
        return replace(self, rows=replace(self.rows, values=self.rows.values.copy()))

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
        n_rows, scales = len(self.rows), np.empty(len(chi2), np.float32)

        def scale(s: slice) -> None:
            scales[s] = idf(rows_with_term[s], n_rows) * np.exp(CHI2_POWER * np.log(1 + chi2[s]))

        workers.map(scale, blocks(len(scales), 1 << 17))
        firsts = first_columns(self.vocabularies)
        for terms, first in zip(self.vocabularies, firsts, strict=False):
            scales[first + len(terms.words) : first + terms.first_gram] *= bigram_scale
            scales[first + terms.first_gram : first + len(terms)] *= GRAM_SCALE
        weighting = Weighting(scales, firsts, unknown_scale=float(idf(1, n_rows)))
        weighting.apply(self.rows, self.unknown, workers)
        return weighting
