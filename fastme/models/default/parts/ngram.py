"""Trigram language models, for texts of several fields, where held-out rows show that they help."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastme.data.token_batches import TEXTS_UP_TO_TOKENS
from fastme.execution.job import Job
from fastme.execution.threads import Workers
from fastme.feed import Targets
from fastme.models import ngram
from fastme.models.default.blend import Prior, class_scores
from fastme.models.default.holdout import BlendPart, Fold
from fastme.models.default.model import DefaultModel
from fastme.models.explain.credits import Credits
from fastme.models.explain.row import Row
from fastme.store.container import Arrays, prefixed, under
from fastme.text.inputs import Fields

ORDER = 3
FEWEST_ROWS = 100  # scored; fewer cannot show a gain


@dataclass
class NgramScorer:
    name = "ngram"

    models: "ngram.NgramModel"
    weight: float

    def _damped(self, texts: Fields, workers: Workers) -> tuple[np.ndarray, np.ndarray]:
        """Log-likelihoods, and the root of each row's length: its words are not independent."""
        evidence, lengths = self.models.read(texts, workers)
        return evidence.scores, np.sqrt(1 + lengths + evidence.unknown)

    def scores(self, texts: Fields, workers: Workers) -> np.ndarray:
        logs, damping = self._damped(texts, workers)
        return self.weight * logs / damping[:, None]

    def credits(self, row: Row, contrast: np.ndarray) -> Credits:
        damping = self._damped(row.texts, Workers(1))[1][0]
        return ngram.likelihood(self.models, row, contrast).times(self.weight / damping)

    def widened(self, places: np.ndarray, n_classes: int) -> "NgramScorer":
        """With its classes at these places among more. The others get the unigram of all."""
        spread, old = np.eye(n_classes)[places].T.__matmul__, self.models
        fields = [
            replace(own, classes=places[own.classes], root_backoffs=spread(own.root_backoffs))
            for own in old.fields
        ]
        wide = replace(
            old, fields=fields, classes=np.arange(n_classes), log_priors=spread(old.log_priors)
        )
        return replace(self, models=wide)

    def describe(self) -> tuple[dict[str, Any], Arrays]:
        own, arrays = self.models.describe()
        saved = {"ngrams": own, "ngram_header": self.models.header(), "mix": [1.0, self.weight]}
        return saved, prefixed("ngrams", arrays)


def restore(saved: dict[str, Any], arrays: Arrays, model: DefaultModel) -> NgramScorer:
    common = ngram.NgramModel.read_header(saved["ngram_header"], model.tokenizer.split)
    models = ngram.NgramModel.restore(saved["ngrams"], under("ngrams", arrays), **common)
    if (models.n_fields, len(models.classes)) != (model.n_fields, len(model.classes)):
        raise ValueError("its two parts do not fit each other")
    factor, weight = map(float, saved["mix"])
    if factor != 1:  # format 1 lets the linear part have a weight too
        model.weights = model.weights.times(factor)
    return NgramScorer(models, weight)


class Part(BlendPart):
    name, prior = "ngram", Prior(0, 0.5, least_gain=(3.0, 0.003))

    def applies(self) -> bool:
        data, settings, training = self.data, self.settings, self.training
        if not settings.generative or data.texts is None or len(data.texts) < 2:
            return False
        plain = not (training.expansion or settings.max_features or data.soft is not None)
        scored = sum(len(rows) for _, rows, _ in training.folds.rounds())
        small = training.n_tokens <= TEXTS_UP_TO_TOKENS
        return training.dense and plain and small and scored >= FEWEST_ROWS

    def _fit(self, rows: np.ndarray, weight: float) -> NgramScorer:
        data = self.data
        assert data.texts is not None
        targets = Targets(data.labels[rows], self.training.folds.counted(data.weights)[rows])
        settings = ngram.Settings(order=ORDER, tokenizer=data.tokenizer.split)
        with Job(data.workers.threads) as job:
            models = ngram.train_model(data.texts.take(rows), targets, settings, job)
        return NgramScorer(replace(models, seen=None), weight)

    def held_out_scores(self, fold: Fold) -> np.ndarray:
        assert self.data.texts is not None
        scorer, texts = self._fit(np.flatnonzero(~fold.held), 1), self.data.texts.take(fold.scored)
        return class_scores(scorer.scores(texts, self.data.workers), fold.n_classes)

    def finish(self, weight: float, fold: Fold) -> NgramScorer:
        self.data.progress("fitting n-grams", 0.9)
        return self._fit(np.arange(len(self.data)), weight)
