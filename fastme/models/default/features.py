"""The default model's features: χ²-weighted tf-idf of words, bigrams and character 4-grams.

docs/default-model.md gives the formulas and the reason for each constant.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fastme import checks
from fastme.arrays import blocks
from fastme.data.training_set import TrainingSet
from fastme.execution.matrix import Matrix
from fastme.execution.packed import Shard
from fastme.execution.threads import Workers
from fastme.features.counts import count_terms, first_columns
from fastme.features.term_sets import capped
from fastme.features.terms import LONGEST_NGRAM, Terms, check_range
from fastme.features.weighting import Weighting, idf

GRAMS = (4, 4)
GRAMS_UP_TO_TOKENS = 500_000


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The settings that shape the features. `TextClassifier` describes them."""

    word_ngrams: int = 2
    char_ngrams: Any = "auto"
    min_df: int = 2
    lead: bool | str = "auto"
    ngram_weight: float | str = "auto"
    char_weight: float = 0.5
    chi2_power: float = 0.2

    def checked_recipe(self) -> dict[str, Any]:
        """These settings as plain values."""
        grams, lead, weight = self.char_ngrams, self.lead, self.ngram_weight
        if checks.whole("word_ngrams", self.word_ngrams) > LONGEST_NGRAM:
            raise ValueError(f"word_ngrams must be at most {LONGEST_NGRAM}, not {self.word_ngrams}")
        if not (grams is None or _auto(grams)):
            grams = check_range("char_ngrams, if not 'auto' or None,", grams)
        if not (isinstance(lead, bool | np.bool_) or _auto(lead)):
            raise ValueError(f"lead must be 'auto', True or False, not {lead!r}")
        return {
            "word_ngrams": int(self.word_ngrams),
            "char_ngrams": grams,
            "min_df": checks.whole("min_df", self.min_df),
            "lead": lead if _auto(lead) else bool(lead),
            "ngram_weight": weight if _auto(weight) else _weight("ngram_weight", weight),
            "char_weight": _weight("char_weight", self.char_weight),
            "chi2_power": checks.fraction("chi2_power", self.chi2_power),
        }

    def unchanged(self) -> list[str]:
        """The names of those that have their defaults, which a model file leaves out."""
        return [name for name, value in vars(USUAL).items() if getattr(self, name) == value]


USUAL = Recipe()


def _auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def _weight(name: str, value: Any) -> float:
    if not 0.01 <= checks.positive(name, value) <= 100:
        raise ValueError(f"{name} must be from 0.01 to 100, not {value!r}")
    return float(value)


def find_terms(
    data: TrainingSet, recipe: Recipe, grams_up_to: int = GRAMS_UP_TO_TOKENS
) -> list[Terms]:
    """The corpora must have been scanned with edges. Past so many tokens, words are not cut
    unless the recipe says so."""
    grams, workers = recipe.char_ngrams, data.workers
    if _auto(grams):
        grams = GRAMS if data.n_tokens <= grams_up_to else None
    find = partial(Terms.find, order=recipe.word_ngrams, gram_range=grams, min_df=recipe.min_df)
    vocabularies = [
        replace(find(corpus, workers, edges=True), lead=recipe.lead is True)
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
        recipe: Recipe,
        usual_ngram_weight: float = 1,
    ) -> Weighting:
        n_rows, scales = len(self.matrix), np.empty(len(chi2), np.float32)
        power, given = recipe.chi2_power, recipe.ngram_weight
        ngram_weight = usual_ngram_weight if isinstance(given, str) else given

        def scale(s: slice) -> None:
            scales[s] = idf(rows_with_term[s], n_rows) * np.exp(power * np.log(1 + chi2[s]))

        workers.map(scale, blocks(len(scales), 1 << 17))
        firsts = first_columns(self.vocabularies)
        for terms, first in zip(self.vocabularies, firsts, strict=False):
            scales[first + len(terms.words) : first + terms.first_gram] *= ngram_weight
            scales[first + terms.first_gram : first + len(terms)] *= recipe.char_weight
        return Weighting(scales, firsts, unknown_scale=float(idf(1, n_rows)))


def _weigh(workers: Workers, shard: Shard, weighting: Weighting) -> None:
    weighting.apply(*shard, workers)
