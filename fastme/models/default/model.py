"""The fitted default model: a linear classifier on weighted terms, and any further scorers."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from fastme import checks
from fastme.arrays import Rows, cut, log_softmax, stride_of
from fastme.execution.threads import Workers
from fastme.features.counts import Field, count_terms, first_columns
from fastme.features.terms import Terms
from fastme.features.weighting import Weighting
from fastme.models.base import TextModel, describe_fields, restore_fields
from fastme.models.decide import Candidates, decide
from fastme.models.default import _predict, parts
from fastme.solvers.weights import DenseWeights, Weights, restore_weights
from fastme.store.container import Arrays, expect, prefixed, under
from fastme.store.sizes import file_size
from fastme.text._scan import Texts
from fastme.text.corpus import Corpus
from fastme.text.inputs import Fields, read_fields
from fastme.text.tokenizer import Split

if TYPE_CHECKING:
    from fastme.models.explain.credits import Credits
    from fastme.models.explain.row import Row
    from fastme.selection.graph import Graph

SHARD_BYTES = 1 << 18
BEST, RANKED, SCORES = int(_predict.BEST), int(_predict.RANKED), int(_predict.SCORES)
LISTED_PARTS = ("maxent", "naive_bayes", "prior", "context")  # of a blend that was saved as a list


class Scorer(Protocol):
    """A part of the blend that does not fold into the weights. The file of the part of this `name`
    has `restore(saved, arrays, model)`, which undoes `describe`."""

    name: str

    def scores(self, texts: Fields, workers: Workers) -> np.ndarray: ...  # (n_rows, n_classes)
    def credits(self, row: "Row", contrast: np.ndarray) -> "Credits": ...
    def describe(self) -> tuple[dict[str, Any], Arrays]: ...
    def widened(self, places: np.ndarray, n_classes: int) -> "Scorer": ...


@dataclass(kw_only=True, eq=False)
class DefaultModel(TextModel):
    """scores = bias + values · weights + the scorers'; `fallback` if no term is known."""

    kind = "linear"

    vocabularies: list[Terms]  # one a field
    weighting: Weighting
    weights: Weights
    fallback: np.ndarray  # float32 (n_scores,): the log priors, or for two classes their difference
    scorers: list[Scorer] = field(default_factory=list)
    evidence: np.ndarray | None = None  # uint8 (n_columns,); see features/evidence.py
    graph: "Graph | None" = None  # for looking up neighbours; the weights already include it
    # Of a shrunk model: its terms, scales and weights as they are saved; see store/packing.py.
    packed: Arrays | None = None

    def __post_init__(self) -> None:
        if isinstance(blend := self.notes.get("blend"), list):
            self.notes["blend"] = dict(zip(LISTED_PARTS, blend, strict=False))

    @property
    def file_kind(self) -> str:
        return "+".join([self.kind, *(scorer.name for scorer in self.scorers)])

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
        for own in fields:
            work += own.offsets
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
        if self.threshold is not None or self.label_form is not None or self.scorers:
            return super().predict(texts, threads)
        return self.classes.take(self._answers(texts, BEST, 1, threads).top)

    def label_sets(self, texts: Any, threads: int | None) -> Candidates:
        """One shard's scores are held at a time, and only its candidates become probabilities."""
        predictor, least = self._predictor, self.least_probabilities(self.threshold)
        assert least is not None
        if answers := predictor.few(texts, SCORES, 0):
            return decide(Candidates.near(answers.values, answers.known, least, odds=True), least)
        fields, shards = self._shards(texts)

        def of_shard(rows: slice) -> Candidates:
            answers = predictor.empty(SCORES, rows.stop - rows.start, 0)
            own = [column.take(np.r_[rows]) for column in fields]
            predictor.shard(own, 0, rows.stop - rows.start, answers)
            found = Candidates.near(answers.values, answers.known, least, odds=True)
            return found._replace(rows=found.rows + rows.start)

        with Workers(threads) as workers:
            found = zip(*workers.map(of_shard, shards), strict=True)
        return decide(Candidates(*map(np.concatenate, found)), least)

    def predict_proba(self, texts: Any, threads: int | None = None) -> np.ndarray:
        if self.scorers:
            return super().predict_proba(texts, threads)
        return self._answers(texts, _predict.PROBABILITIES, 0, threads).values

    def posterior(self, texts: Any, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
        if self.scorers:
            texts = read_fields(texts, self.tokenizer, self.n_fields, self.field_names)
        answers = self._answers(texts, _predict.LOG_PROBABILITIES, 0, threads)
        if not self.scorers:
            return answers.values, answers.known
        with Workers(threads) as workers:
            added = sum(scorer.scores(texts, workers) for scorer in self.scorers)
        return log_softmax(answers.values + answers.known[:, None] * added), answers.known

    def rank(self, texts: Any, k: int, threads: int | None = None) -> tuple[np.ndarray, ...]:
        if self.scorers:
            return super().rank(texts, k, threads)
        k = k if type(k) is int and k > 0 else checks.whole("k", k)
        answers = self._answers(texts, RANKED, min(k, len(self.classes)), threads)
        return answers.top, answers.values, answers.known

    def values_of(self, corpora: list[Corpus], workers: Workers) -> Rows:
        """The features of rows that are already scanned."""
        values, unknown = count_terms(self.vocabularies, corpora, workers)
        self.weighting.apply(values, unknown, workers)
        return values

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
        if self.packed is None:
            arrays |= self.weights.arrays() | {"scales": self.weighting.scales}
            arrays |= prefixed("graph", self.graph.arrays()) if self.graph else {}
            arrays |= {} if self.evidence is None else {"evidence": self.evidence}
        else:
            arrays = {"bias": self.weights.bias[: len(self.fallback)]} | prefixed(
                "packed", self.packed
            )
            saved["dense"] = isinstance(self.weights, DenseWeights)
        arrays["fallback"] = self.fallback
        if self.scorers:
            saved, arrays = {"linear": saved}, prefixed("linear", arrays)
        for own, own_arrays in (scorer.describe() for scorer in self.scorers):
            saved, arrays = saved | own, arrays | own_arrays
        return saved, arrays

    @classmethod
    def read_header(cls, header: dict[str, Any], split: Split) -> dict[str, Any]:
        return super().read_header(header, split) | {"scorers": header["kind"].split("+")[1:]}

    @classmethod
    def restore(cls, saved: dict[str, Any], arrays: Arrays, **common: Any) -> "DefaultModel":
        if names := common.pop("scorers", None):
            model = cls.restore(saved["linear"], under("linear", arrays), **common)
            model.scorers = [
                parts.part_module(name).restore(saved, arrays, model) for name in names
            ]
            return model
        n_classes, multilabel = len(common["classes"]), common.get("cutoffs") is not None
        if n_classes < (1 if multilabel else 2):
            raise ValueError("it has too few classes")
        if packed := under("packed", arrays):
            from fastme.store.packing import unpack

            common["packed"], arrays = packed, arrays | unpack(saved, packed, n_classes)
            if "weight_offsets" not in arrays:
                padding = stride_of(n_classes) - len(arrays["bias"])
                arrays["bias"] = np.pad(arrays["bias"], (0, padding))
        if multilabel and "weight_offsets" not in arrays:
            raise KeyError("weight_offsets")
        vocabularies = restore_fields(saved["fields"], arrays)
        firsts = first_columns(vocabularies)
        n_columns = int(firsts[-1])
        if "graph.offsets" in arrays:
            from fastme.selection.graph import Graph

            common["graph"] = Graph.restore(under("graph", arrays), n_columns)
        if "evidence" in arrays:
            common["evidence"] = expect(arrays, "evidence", np.uint8, (n_columns,))
        scales = expect(arrays, "scales", np.float32, (n_columns,))
        weights = restore_weights(arrays, n_columns, n_classes)
        return cls(
            vocabularies=vocabularies,
            weighting=Weighting(scales, firsts, unknown_scale=float(saved["unknown_scale"])),
            weights=weights,
            fallback=expect(arrays, "fallback", np.float32, (weights.n_scores,)),
            **common,
        )
