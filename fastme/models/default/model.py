"""A fitted linear classifier on weighted terms."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fastme import checks
from fastme.arrays import cut, cuts_up
from fastme.execution.threads import Workers
from fastme.features.counts import Field, first_columns
from fastme.features.terms import Terms
from fastme.features.weighting import Weighting
from fastme.models.base import (
    Chosen,
    TextModel,
    describe_fields,
    expect,
    prefixed,
    restore_fields,
    under,
)
from fastme.models.default import _predict
from fastme.solvers.problem import stride_of
from fastme.store.container import Arrays
from fastme.store.sizes import file_size
from fastme.text._scan import Texts
from fastme.text.corpus import Corpus
from fastme.text.inputs import read_fields

if TYPE_CHECKING:
    from fastme.selection.graph import Graph

SHARD_BYTES = 1 << 18
BEST, RANKED, SCORES = int(_predict.BEST), int(_predict.RANKED), int(_predict.SCORES)


@dataclass(kw_only=True, eq=False)
class LinearModel(TextModel):
    """scores = bias + values · weights, or `fallback` for a row with no known term."""

    kind = "linear"

    vocabularies: list[Terms]  # one a field
    weighting: Weighting
    weights: np.ndarray  # float32 (n_columns, stride); see csrc/linear.h
    bias: np.ndarray  # float32 (stride,)
    fallback: np.ndarray  # float32 (n_scores,): the log priors, or for two classes their difference
    # Sparse weights, for many labels: `weights` is then flat, the stride is the number of classes,
    # and term t has weights[offsets[t]:offsets[t + 1]] for those labels, which rise.
    weight_offsets: np.ndarray | None = None  # int64 (n_columns + 1,)
    weight_labels: np.ndarray | None = None  # int32
    graph: "Graph | None" = None  # for looking up neighbours; the weights already include it
    # Of a shrunk model: its terms, scales and weights as they are saved; see packing.py.
    packed: Arrays | None = None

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

    def _shards(self, texts: Any) -> tuple[list[Texts], list[slice]]:
        fields = read_fields(texts, self.tokenizer, self.n_fields, self.field_names)
        work = np.arange(len(fields[0]) + 1) * (len(self.classes) // 2)
        for field in fields:
            work += field.offsets
        return fields, cut(work, SHARD_BYTES)

    def _answers(self, texts: Any, kind: int, k: int, threads: int | None) -> _predict.Answers:
        predictor = self._predictor
        answers = predictor.few(texts, kind, k)
        if answers is None:
            fields, shards = self._shards(texts)
            answers = predictor.empty(kind, len(fields[0]), k)
            with Workers(threads) as workers:
                workers.map(lambda s: predictor.shard(fields, s.start, s.stop, answers), shards)
        return answers

    def predict(self, texts: Any, threads: int | None = None) -> Any:
        if self.threshold is not None or self.label_form is not None:
            return super().predict(texts, threads)
        return self.classes.take(self._answers(texts, BEST, 1, threads).top)

    def choose(self, texts: Any, threshold: float | None, threads: int | None = None) -> Chosen:
        """A row with no known term gets no label. Only a shard's scores are held at a time."""
        with np.errstate(divide="ignore"):
            least = self.least_probabilities(threshold)
            least = np.log(least / (1 - least))

        def pick(answers: _predict.Answers, first: int) -> np.ndarray:
            chosen = (answers.values >= least) & answers.known[:, None]
            return np.flatnonzero(chosen) + first * len(least)

        predictor = self._predictor
        answers = predictor.few(texts, SCORES, 0)
        if answers is not None:
            return *np.divmod(pick(answers, 0), len(least)), len(texts)
        fields, shards = self._shards(texts)

        def choose_shard(rows: slice) -> np.ndarray:
            answers = predictor.empty(SCORES, rows.stop - rows.start, 0)
            own = [field.take(np.arange(rows.start, rows.stop)) for field in fields]
            predictor.shard(own, 0, rows.stop - rows.start, answers)
            return pick(answers, rows.start)

        with Workers(threads) as workers:
            pairs = np.concatenate(workers.map(choose_shard, shards))
        return *np.divmod(pairs, len(least)), len(fields[0])

    def predict_proba(self, texts: Any, threads: int | None = None) -> np.ndarray:
        return self._answers(texts, _predict.PROBABILITIES, 0, threads).values

    def posterior(self, texts: Any, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
        answers = self._answers(texts, _predict.LOG_PROBABILITIES, 0, threads)
        return answers.values, answers.known

    def rank(self, texts: Any, k: int, threads: int | None = None) -> tuple[np.ndarray, ...]:
        k = k if type(k) is int and k > 0 else checks.whole("k", k)
        answers = self._answers(texts, RANKED, min(k, len(self.classes)), threads)
        return answers.top, answers.values, answers.known

    def save(self, path: str | os.PathLike[str]) -> None:
        limit = self.settings.get("max_size")
        if limit and (size := file_size(self.header(), *self.describe())) > limit:
            raise ValueError(
                f"with its notes the model needs {size:,} bytes, more than max_size={limit:,}; "
                "shorten the notes, or shrink it again"
            )
        super().save(path)

    def describe(self) -> tuple[dict[str, Any], Arrays]:
        fields, arrays = describe_fields(self.vocabularies)
        saved: dict[str, Any] = {"fields": fields, "unknown_scale": self.weighting.unknown_scale}
        if self.packed is not None:
            arrays = {"bias": self.bias[: len(self.fallback)], "fallback": self.fallback}
            saved["dense"] = self.weight_offsets is None
            return saved, arrays | prefixed("packed", self.packed)
        arrays |= {"weights": self.weights, "bias": self.bias, "fallback": self.fallback}
        arrays["scales"] = self.weighting.scales
        if self.weight_offsets is not None and self.weight_labels is not None:
            arrays |= {"weight_offsets": self.weight_offsets, "weight_labels": self.weight_labels}
        if self.graph is not None:
            arrays |= prefixed("graph", self.graph.arrays())
        return saved, arrays

    @classmethod
    def restore(cls, saved: dict[str, Any], arrays: Arrays, **common: Any) -> "LinearModel":
        n_classes = len(common["classes"])
        if n_classes < (1 if "cutoffs" in common else 2):
            raise ValueError("it has too few classes")
        stride = stride_of(n_classes)
        if packed := under("packed", arrays):
            from fastme.models.default.packing import unpack

            common["packed"], arrays = packed, arrays | unpack(saved, packed, n_classes)
            if "weight_offsets" not in arrays:
                arrays["bias"] = np.pad(arrays["bias"], (0, stride - len(arrays["bias"])))
        vocabularies = restore_fields(saved["fields"], arrays)
        firsts = first_columns(vocabularies)
        n_columns = int(firsts[-1])
        shape: tuple[int, ...] = (n_columns, stride)
        if "weight_offsets" in arrays or "cutoffs" in common:
            offsets = expect(arrays, "weight_offsets", np.int64, (n_columns + 1,))
            labels = expect(arrays, "weight_labels", np.int32, (int(offsets[-1]),))
            if not cuts_up(offsets, len(labels)) or (labels.view("u4") >= n_classes).any():
                raise ValueError("its sparse weights are out of order or out of range")
            common |= {"weight_offsets": offsets, "weight_labels": labels}
            stride, shape = n_classes, labels.shape
        if "graph.offsets" in arrays:
            from fastme.selection.graph import Graph

            common["graph"] = Graph.restore(under("graph", arrays), n_columns)
        scales = expect(arrays, "scales", np.float32, (n_columns,))
        return cls(
            vocabularies=vocabularies,
            weighting=Weighting(scales, firsts, unknown_scale=float(saved["unknown_scale"])),
            weights=expect(arrays, "weights", np.float32, shape),
            bias=expect(arrays, "bias", np.float32, (stride,)),
            fallback=expect(arrays, "fallback", np.float32, (min(n_classes, stride),)),
            **common,
        )
