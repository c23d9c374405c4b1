"""Fits on some rows and measures on others, from token ids alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fastme.arrays import Rows, blocks, log_softmax
from fastme.data.folds import Folds
from fastme.data.labels import class_factors
from fastme.data.relatives import Relatives, Signatures
from fastme.data.training_set import TrainingSet
from fastme.evaluation.examples import Examples
from fastme.execution.progress import Progress
from fastme.execution.threads import Workers
from fastme.features.class_counts import Members
from fastme.models import default
from fastme.models.default import DefaultModel, Features
from fastme.text.corpus import Corpus, scan
from fastme.tuning.metrics import GROUPS, row_sums

FOLDS = 4
CELLS = 1 << 20  # rows × labels, scored at a time
CACHED = 2  # sets of counts a split: those of the best settings so far, and of one rival


def prepared(data: TrainingSet, balanced: bool, progress: Progress) -> TrainingSet:
    """A copy for `default.fit` to use up, weighted exactly as by `default.train_model`."""
    weights = data.weights
    if balanced:
        weights = (
            weights
            * class_factors("balanced", data.classes, data.class_totals(weights))[data.labels]
        )
    return replace(data, weights=default.of_mean_one(weights), progress=progress)


@dataclass
class Held:
    """Rows to measure on."""

    corpora: list[Corpus]
    truth: Members  # with `rows`, which rise
    n_labels: int  # the model's classes, and then any that it lacks
    weights: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(
        cls,
        corpora: list[Corpus],
        truth: Members,
        n_labels: int,
        weights: Any,
        workers: Workers,
        groups: np.ndarray | None,
    ) -> "Held":
        rows = np.arange(len(corpora[0]), dtype=np.int32)
        truth = Members(truth.labels, rows if truth.rows is None else truth.rows, truth.shares)
        weights = np.ones(len(rows)) if weights is None else weights
        related = Relatives.of(Signatures.of(corpora, workers), groups).related
        return cls(
            corpora, truth, n_labels, weights, np.unique(related, return_inverse=True)[1] % GROUPS
        )

    @classmethod
    def of_examples(cls, examples: Examples, weights: Any, data: TrainingSet) -> "Held":
        corpora = [scan(texts, data.tokenizer, data.workers) for texts in examples.fields]
        truth = Members(examples.truth.labels, examples.truth.rows)
        weights = None if weights is None else default.of_mean_one(weights)
        return cls.of(corpora, truth, len(examples.classes), weights, data.workers, examples.groups)

    def shares(self, part: slice) -> np.ndarray:
        """float32 (rows of the part, n_labels)."""
        truth, shares = self.truth, np.zeros((part.stop - part.start, self.n_labels), np.float32)
        assert truth.rows is not None
        pairs = slice(*np.searchsorted(truth.rows, [part.start, part.stop]))
        values = 1 if truth.shares is None else truth.shares[pairs]
        shares[truth.rows[pairs] - part.start, truth.labels[pairs]] = values
        return shares


@dataclass
class Split:
    """One thread at a time may use it."""

    data: TrainingSet
    held: Held
    features: dict[Any, Features] = field(default_factory=dict)  # by `counts_key`, oldest first

    def tally(
        self, settings: default.Settings, balanced: bool, metric: str, progress: Progress
    ) -> np.ndarray:
        shared = settings.max_features is None and settings.expand is not True
        data = prepared(self.data, balanced, progress)
        model = default.fit(data, settings, cached=self._features if shared else None)
        held, tally = self.held, None
        values = model.values_of(held.corpora, data.workers)
        for part in blocks(len(held.weights), CELLS // held.n_labels):
            progress("measuring", 1)
            scores, known = _posterior(model, values.take(np.r_[part]), data.workers)
            logs = -np.logaddexp(0, -scores) if model.multilabel else scores
            # A row of one label counts as answered, whatever the threshold.
            answers = model.answers_in(logs, known, model.threshold if model.multilabel else None)
            chosen = np.zeros((len(scores), held.n_labels), bool)
            chosen[answers.rows, answers.labels] = True
            sums = row_sums(metric, held.shares(part), chosen, scores, model.multilabel)
            tally = np.zeros((GROUPS, sums.shape[1])) if tally is None else tally
            np.add.at(tally, held.groups[part], sums * held.weights[part, None])
        assert tally is not None
        return tally

    def _features(
        self, data: TrainingSet, folds: Folds, settings: default.Settings, expansion: Any
    ) -> Features:
        key = settings.counts_key()
        features = self.features.pop(key, None)
        if features is None:
            if len(self.features) == CACHED:
                del self.features[next(iter(self.features))]
            features = default.find_features(data, folds, settings, expansion)
        self.features[key] = features
        return features.copy()

    def prefer(self, settings: default.Settings) -> None:
        """Makes the counts of these settings the last to go."""
        if (key := settings.counts_key()) in self.features:
            self.features[key] = self.features.pop(key)


def _posterior(model: DefaultModel, rows: Rows, workers: Workers) -> tuple[np.ndarray, np.ndarray]:
    """`model.posterior` from the rows' features. For a multi-label model, in log odds."""
    scores, known = model.weights.scores(rows, workers), rows.sizes > 0
    scores[~known] = model.fallback
    if model.multilabel:
        return scores, known
    return log_softmax((scores[:, 0] if scores.shape[1] == 1 else scores).astype(float)), known


def rows_of(data: TrainingSet, rows: np.ndarray) -> TrainingSet:
    """These rising rows, with their tokens in memory and only the words that they hold."""
    some = replace(data.take(rows), texts=None)
    if data.batches is None:
        return replace(some, corpora=[corpus.take(rows, edges=True) for corpus in data.corpora])
    some.batches = data.batches.take(rows)
    return some.on_sample("trials", replace)


def sample_of(data: TrainingSet, share: float, seed: int) -> TrainingSet:
    """About that share of the rows, and each class's first."""
    if share >= 1:
        return replace(data, texts=None)
    kept, members = np.random.default_rng(seed).random(len(data), "f4") < share, data.members
    firsts = np.unique(members.labels, return_index=True)[1]
    kept[firsts if members.rows is None else members.rows[firsts]] = True
    return replace(rows_of(data, np.flatnonzero(kept)), texts=None)


def cross_validation(data: TrainingSet, seed: int) -> Iterator[Split]:
    """FOLDS folds, but for those with nothing to learn from or to measure."""
    # The seed differs from the fit's, whose own holdout would otherwise line up with the folds.
    folds, weights = data.folds().cut(FOLDS, seed + 1), default.of_mean_one(data.weights)
    for fold in range(FOLDS):
        held = folds == fold
        if not held.any():
            continue
        kept, out = (rows_of(data, np.flatnonzero(rows)) for rows in (~held, held))
        if kept.n_tokens and len(kept.members.labels):
            truth = out.members, len(data.classes)
            yield Split(kept, Held.of(out.corpora, *truth, weights[held], data.workers, out.groups))
