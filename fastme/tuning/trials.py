"""Fits on some rows and measures on others, from token ids alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fastme.arrays import blocks, log_softmax
from fastme.data.folds import Folds, fingerprints
from fastme.data.labels import class_factors
from fastme.data.training_set import TrainingSet
from fastme.evaluation.examples import Examples
from fastme.execution.progress import Progress
from fastme.execution.threads import Workers
from fastme.features.class_counts import Members
from fastme.features.counts import count_terms, to_csr
from fastme.models.default import train as default
from fastme.models.default.blend import class_scores
from fastme.models.default.features import Features
from fastme.models.default.model import LinearModel
from fastme.solvers._dual import score_rows
from fastme.text.corpus import Corpus, scan
from fastme.tuning.metrics import GROUPS, row_sums

FOLDS = 4
CELLS = 1 << 20  # rows × labels, scored at a time
CACHED = 2  # sets of counts a split: those of the best settings so far, and of one rival


def terms_of(settings: default.Settings) -> tuple[Any, ...]:
    """Settings that agree on this have the same counts."""
    return settings.word_ngrams, settings.char_ngrams, settings.min_df, settings.lead


def prepared(data: TrainingSet, balanced: bool, progress: Progress) -> TrainingSet:
    """A copy for `default.fit` to use up, weighted to the last bit as `default.train` would."""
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
        cls, corpora: list[Corpus], truth: Members, n_labels: int, weights: Any, workers: Workers
    ) -> "Held":
        rows = np.arange(len(corpora[0]), dtype=np.int32)
        truth = Members(truth.labels, rows if truth.rows is None else truth.rows, truth.shares)
        weights = np.ones(len(rows)) if weights is None else weights
        return cls(corpora, truth, n_labels, weights, fingerprints(corpora, workers) % GROUPS)

    @classmethod
    def of_examples(cls, examples: Examples, weights: Any, data: TrainingSet) -> "Held":
        corpora = [scan(texts, data.tokenizer, data.workers) for texts in examples.fields]
        truth = Members(examples.truth.labels, examples.truth.rows)
        weights = None if weights is None else default.of_mean_one(weights)
        return cls.of(corpora, truth, len(examples.classes), weights, data.workers)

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
    features: dict[Any, Features] = field(default_factory=dict)  # by `terms_of`, oldest first

    def tally(
        self, settings: default.Settings, balanced: bool, metric: str, progress: Progress
    ) -> np.ndarray:
        shared = settings.max_features is None and settings.expand is not True
        data = prepared(self.data, balanced, progress)
        model = default.fit(data, settings, cached=self._features if shared else None)
        assert isinstance(model, LinearModel)  # the data has no texts for language models
        held, scores_of = self.held, scorer(model, self.held.corpora, data.workers)
        tally = None
        for part in blocks(len(held.weights), CELLS // held.n_labels):
            progress("measuring", 1)
            scores, known = scores_of(part)
            chosen = np.zeros((len(scores), held.n_labels), bool)
            if model.multilabel:
                with np.errstate(divide="ignore"):
                    least = np.log(model.least_probabilities(model.threshold))
                chosen[:, : len(least)] = (-np.logaddexp(0, -scores) >= least) & known[:, None]
            else:
                chosen[np.arange(len(scores)), scores.argmax(axis=1)] = True
            sums = row_sums(metric, held.shares(part), chosen, scores, model.multilabel)
            tally = np.zeros((GROUPS, sums.shape[1])) if tally is None else tally
            np.add.at(tally, held.groups[part], sums * held.weights[part, None])
        assert tally is not None
        return tally

    def _features(
        self, data: TrainingSet, folds: Folds, settings: default.Settings, expansion: Any
    ) -> Features:
        key = terms_of(settings)
        features = self.features.pop(key, None)
        if features is None:
            if len(self.features) == CACHED:
                del self.features[next(iter(self.features))]
            features = default.find_features(data, folds, settings, expansion)
        self.features[key] = features
        return features.copy()

    def prefer(self, settings: default.Settings) -> None:
        """Makes the counts of these settings the last to go."""
        if (key := terms_of(settings)) in self.features:
            self.features[key] = self.features.pop(key)


def scorer(
    model: LinearModel, corpora: list[Corpus], workers: Workers
) -> Callable[[slice], tuple[np.ndarray, np.ndarray]]:
    """`model.posterior` for a run of scanned rows; for a multi-label model, in log odds."""
    values, unknown = count_terms(model.vocabularies, corpora, workers)
    model.weighting.apply(values, unknown, workers)
    n_classes, sparse = len(model.classes), None
    if model.weight_offsets is not None:
        from scipy.sparse import csr_matrix

        arrays = model.weights, model.weight_labels, model.weight_offsets
        sparse = csr_matrix(arrays, (values.n_columns, n_classes))

    def scores_of(part: slice) -> tuple[np.ndarray, np.ndarray]:
        rows = np.arange(part.start, part.stop, dtype=np.int32)
        if sparse is None:
            scores = score_rows(model.weights, model.bias, values, rows)
        else:
            scores = (to_csr(values.take(rows), workers) @ sparse).toarray() + model.bias
        known = values.ends[part] > values.starts[part]
        scores[~known, : len(model.fallback)] = model.fallback
        if model.multilabel:
            return scores, known
        return log_softmax(class_scores(scores, n_classes)[:, :n_classes].astype(float)), known

    return scores_of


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
    folds, weights = replace(data).folds(seed + 1), default.of_mean_one(data.weights)
    for fold in range(FOLDS):
        held = folds.held(fold / FOLDS, (fold + 1) / FOLDS)
        if not held.any():
            continue
        kept, out = (rows_of(data, np.flatnonzero(rows)) for rows in (~held, held))
        if kept.n_tokens and len(kept.members.labels):
            truth = out.members, len(data.classes)
            yield Split(kept, Held.of(out.corpora, *truth, weights[held], data.workers))
