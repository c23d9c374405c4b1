"""The default model with trigram language models added, where held-out rows show that they help."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastme.arrays import log_softmax
from fastme.data.folds import Folds
from fastme.data.training_set import TrainingSet
from fastme.execution.threads import Workers
from fastme.models.base import TextModel, prefixed, under
from fastme.models.default.blend import best_mix, class_scores
from fastme.models.default.model import LinearModel
from fastme.models.ngram import model as ngram
from fastme.store.container import Arrays
from fastme.text.inputs import Fields, read_fields

ORDER = 3
FEWEST_ROWS = 100  # held out; fewer cannot show a gain
USUAL, DEVIATIONS = np.array([1.0, 0.0]), np.array([0.3, 0.5])  # of the two models' weights
LEAST_GAIN, LEAST_GAIN_A_ROW = 3.0, 0.003  # in nats of held-out log loss


def ngram_scores(model: ngram.NgramModel, texts: Fields, workers: Workers) -> np.ndarray:
    """Log-likelihoods over the root of the length, since a row's words are not independent."""
    evidence, lengths = model.read(texts, workers)
    return evidence.scores / np.sqrt(1 + lengths + evidence.unknown)[:, None]


@dataclass(kw_only=True, eq=False)
class LinearWithNgrams(TextModel):
    kind = "linear+ngram"

    linear: LinearModel
    ngrams: ngram.NgramModel
    mix: list[float]

    @property
    def n_fields(self) -> int:
        return self.linear.n_fields

    def posterior(self, texts: Any, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
        fields = read_fields(texts, self.tokenizer, self.n_fields, self.field_names)
        linear, known = self.linear.posterior(fields, threads)
        with Workers(threads) as workers:
            both = self.mix[0] * linear + self.mix[1] * ngram_scores(self.ngrams, fields, workers)
        return log_softmax(np.where(known[:, None], both, linear)), known

    def describe(self) -> tuple[dict[str, Any], Arrays]:
        (linear, linear_arrays), (ngrams, ngram_arrays) = (
            self.linear.describe(),
            self.ngrams.describe(),
        )
        saved = {
            "linear": linear,
            "ngrams": ngrams,
            "ngram_header": self.ngrams.header(),
            "mix": self.mix,
        }
        return saved, prefixed("linear", linear_arrays) | prefixed("ngrams", ngram_arrays)

    @classmethod
    def restore(cls, saved: dict[str, Any], arrays: Arrays, **common: Any) -> "LinearWithNgrams":
        linear = LinearModel.restore(saved["linear"], under("linear", arrays), **common)
        own = ngram.NgramModel.read_header(saved["ngram_header"], common["tokenizer"].split)
        ngrams = ngram.NgramModel.restore(saved["ngrams"], under("ngrams", arrays), **own)
        if (ngrams.n_fields, len(ngrams.classes)) != (linear.n_fields, len(linear.classes)):
            raise ValueError("its two parts do not fit each other")
        first, second = map(float, saved["mix"])
        return cls(linear=linear, ngrams=ngrams, mix=[first, second], **common)


def add_ngrams(
    linear: LinearModel, data: TrainingSet, folds: Folds, held_scores: np.ndarray, workers: Workers
) -> TextModel:
    """`held_scores` are the linear model's, on the rows that the rounds of `folds` score."""
    texts, n_classes = data.texts, len(data.classes)
    if texts is None or len(held_scores) < FEWEST_ROWS:
        return linear
    from fastme.models.ngram import train as ngram_training

    settings = ngram.Settings(order=ORDER, tokenizer=data.tokenizer.split)

    def fit(rows: np.ndarray) -> ngram.NgramModel:
        chosen = texts.take(rows), data.labels[rows], settings
        return ngram_training.train(
            *chosen, sample_weight=data.counted_weights[rows], threads=workers.threads
        )

    parts = []
    for held, scored, _ in folds.rounds(n_classes):
        if len(scored):
            parts.append(
                (ngram_scores(fit(np.flatnonzero(~held)), texts.take(scored), workers), scored)
            )
    added, rows = map(np.concatenate, zip(*parts, strict=True))
    scores = np.stack([held_scores, class_scores(added, n_classes)]).astype(np.float32)
    targets = n_classes, data.labels[rows], data.weights[rows]
    mix, gain = best_mix(scores, *targets, np.ones(2), USUAL, np.diag(DEVIATIONS**-2))
    if mix.min() <= 0 or gain < max(LEAST_GAIN, LEAST_GAIN_A_ROW * len(rows)):
        return linear
    shared = ("tokenizer", "classes", "field_names", "threshold", "settings", "notes")
    return LinearWithNgrams(
        linear=linear,
        ngrams=fit(np.arange(len(data))),
        mix=mix.tolist(),
        **{name: getattr(linear, name) for name in shared},
    )
