"""Training batch by batch.

Rows wait as tokens until they fill a batch, which is then added to the sums. That batch
grows with the sums, so all of them together take linear time. It is cut from the sequence of rows
alone, and a model is made from a copy, so neither the batches nor predictions shape the result.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from fastme.arrays import offsets_of
from fastme.data.label_sets import as_rows
from fastme.data.labels import encode_labels, require_two_classes
from fastme.data.reading import InputSpec, read_training_set
from fastme.data.relatives import Signatures
from fastme.data.seen import SeenRows
from fastme.data.token_batches import TokenBatch
from fastme.data.training_set import TrainingSet
from fastme.execution.job import Job
from fastme.execution.threads import Workers
from fastme.feed import Feed, Targets
from fastme.generative.growth import Move
from fastme.models.bayes.model import (
    GenerativeModel,
    as_counts,
    fitted_fields,
    mean_weight,
    row_weight,
)
from fastme.pickles import stable
from fastme.text.corpus import Corpus, joined
from fastme.text.inputs import read_fields
from fastme.text.tokenizer import Tokenizer

LEAST_BATCH_SIZE = 1 << 21  # tokens and rows


@stable
@dataclass
class Learner:
    """What differs between the models. Its sums are any value, and None before the first rows."""

    settings: Any  # the model's own, with `edges` and `numbers`

    def __post_init__(self) -> None:
        if self.settings.max_vocabulary != "auto":
            raise ValueError("partial_fit keeps every term, so max_vocabulary must be 'auto'")

    @staticmethod
    def at_least(size: int) -> int:
        return max(LEAST_BATCH_SIZE, size)

    def batch_size(self, sums: Any) -> int:
        """How many tokens and rows to wait for."""
        raise NotImplementedError

    def add(self, sums: Any, move: Move, data: TrainingSet, log_priors: np.ndarray) -> Any:
        """New sums. The old ones stay as they are. `move` still lacks its columns."""
        raise NotImplementedError

    def model(self, sums: Any, workers: Workers, **common: Any) -> GenerativeModel:
        raise NotImplementedError


@stable
class Waiting(NamedTuple):
    corpora: list[Corpus]
    labels: np.ndarray  # indices of `PartialFitState.names`
    weights: np.ndarray

    @property
    def size(self) -> int:
        return len(self.labels) + sum(len(corpus.ids) for corpus in self.corpora)

    def take(self, rows: np.ndarray) -> "Waiting":
        corpora = [corpus.take(rows) for corpus in self.corpora]
        return Waiting(corpora, self.labels[rows], self.weights[rows])


def _join(parts: list[Waiting], edges: bool, workers: Workers) -> Waiting:
    corpora, labels, weights = zip(*parts, strict=True)
    fields = [joined(own, workers, edges=edges) for own in zip(*corpora, strict=True)]
    return Waiting(fields, np.concatenate(labels), np.concatenate(weights))


@stable
@dataclass
class PartialFitState:
    """All that has been learnt. `add` returns a new one, and changes no value of the old."""

    learner: Learner
    names: list[Any] = field(default_factory=list)  # the labels, as they arrived
    classes: np.ndarray = field(default_factory=lambda: np.empty(0))  # sorted
    field_names: list[str] | None = None
    columns: dict[str, Any] | None = None
    waiting: list[Waiting] = field(default_factory=list)  # each under half of the one before
    # Of the rows in the sums:
    sums: Any = None
    ranks: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))  # each name's class
    totals: np.ndarray = field(default_factory=lambda: np.empty(0))  # each class's weight
    n_rows: int = 0
    mean_weight: float = 1
    seen: SeenRows | None = None
    merge_i: bool = True  # as in `Tokenizer`

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"merge_i": False} | state)

    @property
    def tokenizer(self) -> Tokenizer:
        settings = self.learner.settings
        return Tokenizer(settings.tokenizer, numbers=settings.numbers, merge_i=self.merge_i)

    def add(
        self, learner: Learner, texts: Any, labels: Any, classes: Any, weights: Any, job: Job
    ) -> "PartialFitState":
        """`learner` has the settings as they are now, which must be those of the first batch."""
        for name, value in vars(self.learner.settings).items():
            if name not in ("threshold", "random_state") and vars(learner.settings)[name] != value:
                raise ValueError(f"{name} was {value!r} for the earlier batches, and cannot change")
        data = self._read(texts, labels, weights, job)
        given = data.classes.tolist()
        listed = given if classes is None else _listed(classes, given)
        names = list(dict.fromkeys([*self.names, *listed]))
        new = replace(self, names=names, columns=data.columns or self.columns)
        new.field_names = self.field_names if self.waiting else data.field_names
        if len(names) > len(self.names):
            new.classes = encode_labels(names, len(names))[0]
        index = {name: i for i, name in enumerate(names)}
        codes, first = np.array([index[name] for name in given], np.int32)[data.labels], 0
        for corpora in _corpora(data):
            if self.waiting and len(corpora) != (count := len(self.waiting[0].corpora)):
                raise ValueError(f"the earlier rows had {count} fields; these have {len(corpora)}")
            own = slice(first, first := first + len(corpora[0]))
            new._append(Waiting(corpora, codes[own], data.weights[own]), job)
        return new

    def _read(self, texts: Any, labels: Any, weights: Any, job: Job) -> TrainingSet:
        tokenizer, learner = self.tokenizer, self.learner
        if self.waiting and not isinstance(texts, Feed):
            texts = read_fields(texts, tokenizer, len(self.waiting[0].corpora), self.field_names)
        spec = InputSpec(learner.settings, tokenizer, edges=learner.settings.edges, partial=True)
        data = read_training_set(spec, texts, Targets(labels, weights), job)
        if self.field_names and data.field_names not in (None, self.field_names):
            raise ValueError(
                f"the earlier rows had the fields {self.field_names}, not {data.field_names}"
            )
        return data

    def _append(self, rows: Waiting, workers: Workers) -> None:
        """It leaves at least one row waiting."""
        offsets = offsets_of(1 + sum(np.diff(corpus.offsets) for corpus in rows.corpora))
        first, n_rows = 0, len(rows.labels)
        while first < n_rows:
            room = self.learner.batch_size(self.sums) - sum(part.size for part in self.waiting)
            if room <= 0:
                self._settle(workers)
                continue
            last = min(n_rows, int(np.searchsorted(offsets, offsets[first] + room)))
            parts = [
                *self.waiting,
                rows if last - first == n_rows else rows.take(np.r_[first:last]),
            ]
            while len(parts) > 1 and parts[-2].size <= 2 * parts[-1].size:
                parts[-2:] = [_join(parts[-2:], False, workers)]
            self.waiting, first = parts, last

    def _settle(self, workers: Workers) -> dict[str, Any]:
        """Adds the waiting rows to the sums. Returns the fields that every model has."""
        rows = _join(self.waiting, self.learner.settings.edges, workers)
        ranks = encode_labels(self.names, len(self.names))[1]
        n_rows = self.n_rows + len(rows.labels)
        mean = mean_weight(rows.weights)
        mean += (self.mean_weight - mean) * (self.n_rows / n_rows)
        data = TrainingSet(
            classes=self.classes,
            labels=ranks[rows.labels],
            weights=as_counts(rows.weights, row_weight(mean)),
            tokenizer=self.tokenizer,
            field_names=self.field_names,
            workers=workers,
            corpora=rows.corpora,
        )
        factor = row_weight(self.mean_weight) / row_weight(mean) if self.n_rows else 1
        move = Move(ranks[np.argsort(self.ranks)], np.empty(0, np.int32), max(factor, 1e-20))
        totals = move.totals(self.totals, data.class_totals(data.weights))
        self.seen = SeenRows.of(Signatures.of(rows.corpora, workers, False).skeletons, self.seen)
        common: dict[str, Any] = fitted_fields(data, None, totals) | {"seen": self.seen}
        self.sums = self.learner.add(self.sums, move, data, common["log_priors"])
        self.waiting, self.ranks, self.totals = [], ranks, totals
        self.n_rows, self.mean_weight = n_rows, mean
        return common

    def model(self, threads: int | None) -> GenerativeModel:
        require_two_classes(self.classes)
        if self.sums is None and all(part.size == len(part.labels) for part in self.waiting):
            raise ValueError("the texts hold no words to learn from")
        done = replace(self)
        with Workers(threads) as workers:
            common = done._settle(workers) | {"settings": self.learner.settings.describe()}
            model = self.learner.model(done.sums, workers, **common)
        model.notes |= {"rows": done.n_rows} | ({"columns": self.columns} if self.columns else {})
        return model


def _listed(classes: Any, given: list[Any]) -> list[Any]:
    if isinstance(classes, str | bytes) or not hasattr(classes, "__len__"):
        raise TypeError(f"classes must be a list of labels, not {classes!r:.60}")
    rows = as_rows(list(classes) if isinstance(classes, set) else classes)
    listed = encode_labels(rows, len(rows))[0].tolist() if len(rows) else []
    if strays := set(given) - set(listed):
        raise ValueError(f"the label {min(strays)!r} is not among the classes given")
    return listed


def _corpora(data: TrainingSet) -> Iterator[list[Corpus]]:
    """The rows in order, a batch at a time."""
    if data.batches is None:
        yield data.corpora
        return
    for handle, rows in data.batches.located():
        yield data.job.call(_copied, handle, rows)


def _copied(workers: Workers, batch: TokenBatch, rows: np.ndarray | None) -> list[Corpus]:
    """The batch may be a mapped file of the job's."""
    return [c.take(np.arange(len(c)) if rows is None else rows) for c in batch.corpora()]
