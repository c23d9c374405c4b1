"""A fitted linear classifier on weighted terms."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastme.features.counts import Field, first_columns
from fastme.features.terms import Terms
from fastme.features.weighting import Weighting
from fastme.maxent.problem import stride_of
from fastme.models import _predict, checks
from fastme.models.base import Arrays, TextModel, describe_fields, expect, restore_fields
from fastme.parallel import Workers, cut
from fastme.text.corpus import Corpus
from fastme.text.inputs import read_fields

SHARD_BYTES = 1 << 18
BEST, RANKED = int(_predict.BEST), int(_predict.RANKED)


@dataclass(kw_only=True, eq=False)
class LinearModel(TextModel):
    """scores = bias + values · weights, or `fallback` for a row with no known term."""

    kind = "linear"

    vocabularies: list[Terms]  # one a field
    weighting: Weighting
    weights: np.ndarray  # float32 (n_columns, stride); see csrc/linear.h
    bias: np.ndarray  # float32 (stride,)
    fallback: np.ndarray  # float32 (n_scores,): the log priors, or for two classes their difference

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_predictor"}

    @property
    def n_fields(self) -> int:
        return len(self.vocabularies)

    @cached_property
    def _predictor(self) -> _predict.Predictor:
        fields = [
            Field.join(
                terms, Corpus(terms.words, np.empty(0, np.int32), np.zeros(1, np.int64)), first
            )
            for terms, first in zip(self.vocabularies, self.weighting.first_columns, strict=False)
        ]
        return _predict.Predictor(self, fields)

    def _answers(self, texts: Any, kind: int, k: int, threads: int | None) -> _predict.Answers:
        predictor = self._predictor
        answers = predictor.few(texts, kind, k)
        if answers is None:
            fields = read_fields(texts, self.tokenizer, self.n_fields, self.field_names)
            answers = predictor.empty(kind, len(fields[0]), k)
            shards = cut(np.sum([field.offsets for field in fields], axis=0), SHARD_BYTES)
            with Workers(threads) as workers:
                workers.map(lambda s: predictor.shard(fields, s.start, s.stop, answers), shards)
        return answers

    def predict(self, texts: Any, threads: int | None = None) -> np.ndarray:
        if self.threshold is not None:
            return super().predict(texts, threads)
        return self.classes.take(self._answers(texts, BEST, 1, threads).top)

    def scores(self, texts: Any, threads: int | None = None) -> np.ndarray:
        return self._answers(texts, _predict.SCORES, 0, threads).values

    def predict_proba(self, texts: Any, threads: int | None = None) -> np.ndarray:
        return self._answers(texts, _predict.PROBABILITIES, 0, threads).values

    def predict_log_proba(self, texts: Any, threads: int | None = None) -> np.ndarray:
        return self._answers(texts, _predict.LOG_PROBABILITIES, 0, threads).values

    def rank(self, texts: Any, k: int, threads: int | None = None) -> tuple[np.ndarray, ...]:
        k = k if type(k) is int and k > 0 else checks.whole("k", k)
        answers = self._answers(texts, RANKED, min(k, len(self.classes)), threads)
        return answers.top, answers.values, answers.known

    def describe(self) -> tuple[dict[str, Any], Arrays]:
        fields, arrays = describe_fields(self.vocabularies)
        arrays |= {"weights": self.weights, "bias": self.bias, "fallback": self.fallback}
        arrays["scales"] = self.weighting.scales
        return {"fields": fields, "unknown_scale": self.weighting.unknown_scale}, arrays

    @classmethod
    def restore(cls, saved: dict[str, Any], arrays: Arrays, **common: Any) -> "LinearModel":
        vocabularies = restore_fields(saved["fields"], arrays)
        firsts, n_classes = first_columns(vocabularies), len(common["classes"])
        if n_classes < 2:
            raise ValueError("it has too few classes")
        stride, n_columns = stride_of(n_classes), int(firsts[-1])
        scales = expect(arrays, "scales", np.float32, (n_columns,))
        return cls(
            vocabularies=vocabularies,
            weighting=Weighting(scales, firsts, unknown_scale=float(saved["unknown_scale"])),
            weights=expect(arrays, "weights", np.float32, (n_columns, stride)),
            bias=expect(arrays, "bias", np.float32, (stride,)),
            fallback=expect(arrays, "fallback", np.float32, (min(n_classes, stride),)),
            **common,
        )
