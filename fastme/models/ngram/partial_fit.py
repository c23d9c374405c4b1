"""How the n-gram model adds a batch of rows to what it has counted."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastme.data.training_set import TrainingSet
from fastme.execution.threads import Workers
from fastme.generative.growth import Move, united
from fastme.generative.language_model import Tally, estimate, find_terms
from fastme.models.bayes.partial_fit import Learner
from fastme.models.ngram.model import NgramModel
from fastme.models.ngram.train import LETTERS_A_WORD, in_units, tally


class NgramLearner(Learner):
    """The sums are a Tally for each field."""

    def batch_size(self, sums: list[Tally] | None) -> int:
        cells = sum(own.counts.n_entries for own in sums or ())
        letters = LETTERS_A_WORD if self.settings.unit == "char" else 1
        return self.at_least(cells // self.settings.order) // letters

    def add(
        self, sums: list[Tally] | None, move: Move, data: TrainingSet, log_priors: np.ndarray
    ) -> list[Tally]:
        data.corpora, found = in_units(data.corpora, self.settings.unit), []
        for i, corpus in enumerate(data.corpora):
            terms = find_terms(corpus, self.settings.order, data.workers)
            if sums:
                terms, move.columns = united(sums[i].terms, terms)
            new = replace(tally(data, i, terms), unknown=None)
            if sums:
                new.counts = move.counts(sums[i].counts, new.counts)
                new.ends = move.totals(sums[i].ends, new.ends)
            found.append(new)
        return found

    def model(self, sums: list[Tally], workers: Workers, **common: Any) -> NgramModel:
        fields = [estimate(own, self.settings.smoothing, workers) for own in sums]
        return NgramModel(fields=fields, **common)
