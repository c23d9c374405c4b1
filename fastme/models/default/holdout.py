"""The one loop in which the default model's parts score held-out rows, and are then blended."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from fastme.arrays import aligned_zeros, stride_of
from fastme.data.folds import Folds, design_effect
from fastme.data.training_set import TrainingSet
from fastme.features.class_counts import Members
from fastme.features.class_sums import sum_by_class
from fastme.models.default import conflicts
from fastme.models.default.blend import Prior, class_scores, fit_blend
from fastme.models.default.cutoffs import calibrate
from fastme.models.default.features import Features
from fastme.models.default.model import DefaultModel, Scorer
from fastme.models.default.settings import NGRAM_WEIGHTS, Settings
from fastme.solvers.dual import scores_of
from fastme.solvers.holdout import Solver, solve_jointly
from fastme.solvers.weights import Weights
from fastme.store.levels import as_levels

if TYPE_CHECKING:
    from fastme.models.default.expansion import Expansion

UNRELATED = 0.85  # with this many units a row, held rows share next to no n-grams


@dataclass
class Training:
    """What all folds and parts share."""

    data: TrainingSet
    settings: Settings
    folds: Folds
    features: Features
    solver: Solver
    n_tokens: int  # the data's own are freed before the fit
    expansion: "Expansion | None" = None
    notes: dict[str, Any] = field(default_factory=dict)  # for the model

    @property
    def dense(self) -> bool:
        return self.solver is solve_jointly

    @cached_property
    def merged(self) -> tuple[Members, np.ndarray]:
        return conflicts.merged_copies(self.data, self.folds.relatives.copies)

    @cached_property
    def priors(self) -> np.ndarray:
        """Each class's share of the rows."""
        return self.data.class_totals(self.data.weights) / len(self.data)


class Fold:
    """Weighed features that owe nothing to the labels of the `held` rows (bool). The parts score
    the rows `scored` (int32). On the `last` fold they then finish, by taking in the held rows."""

    weights: Weights  # the linear weights so far, once the first part has finished

    def __init__(
        self, training: Training, name: str, held: np.ndarray, scored: np.ndarray, last: bool
    ) -> None:
        data, features = training.data, training.features.for_round(held, last)
        self.name, self.held, self.scored, self.last = name, held, scored, last
        self.matrix, self.vocabularies = features.matrix, features.vocabularies
        self.n_classes = len(data.classes)
        self.scores: dict[str, Callable[[], np.ndarray]] = {}  # each part's, computed once
        counted, workers = training.folds.counted(data.weights), data.workers
        kept_weights = counted * ~held
        class_rows = data.class_totals(kept_weights)
        # The terms' rows in each class and in all, without the held rows and with them.
        self.kept, self.every = sums = sum_by_class(
            f"{name}-classes", self.matrix, data.members, self.n_classes, counted, held=held
        )
        if data.sets:  # a row has any number of labels, so the totals need a count of their own
            one_class = Members(np.zeros(len(data), np.int32))
            sums = sum_by_class(f"{name}-terms", self.matrix, one_class, 1, counted, held=held)
        self.kept_totals, self.totals = (counts.term_totals(workers) for counts in sums)
        n_rows = (kept_weights if data.sets else class_rows).sum()
        chi2 = self.kept.best_chi2(self.kept_totals, class_rows, workers, n_rows)
        ngram_weight = NGRAM_WEIGHTS[training.dense]
        self.weighting = features.weigh(self.totals, chi2, workers, training.settings, ngram_weight)
        related = not data.sets and training.folds.n_units < UNRELATED * len(data)
        self._lengths = self._kept_lengths() if related else np.float32(1)
        if data.sets:
            del self.kept, self.every

    def _kept_lengths(self) -> np.ndarray:
        """How long each scored row is without the n-grams that only held rows have. A new row's
        would be unknown and so take no share of its length; relatives share many such n-grams."""
        scales = np.append(self.weighting.scales, np.float32(0))[:, None]
        kept = np.append(self.kept_totals > 0, False)
        for terms, first in zip(self.vocabularies, self.weighting.first_columns, strict=False):
            kept[first : first + len(terms.words)] = True
        # A value is about in proportion to its term's scale, so these are about sums of squares.
        tables = scales * kept[:, None], scales
        part, whole = (self.matrix.by_row(scores_of, self.scored, (own, 0)) for own in tables)
        return np.sqrt((part + 1e-6) / (whole + 1e-6))

    def as_new_rows(self, scores: np.ndarray) -> np.ndarray:
        """The `class_scores` that the scored rows would get as new rows, from linear scores."""
        return class_scores(scores, self.n_classes) / self._lengths

    @cached_property
    def table(self) -> np.ndarray:
        """Dense weights of zero, with a last row for the intercept. Until the solver takes them
        over, a part may score with them and zero them again, which saves a second such array."""
        return aligned_zeros((self.matrix.n_columns + 1, stride_of(self.n_classes)))


class BlendPart:
    """One source of scores. Its file in `parts/` has its name, and calls its subclass `Part`."""

    name: ClassVar[str]
    prior: ClassVar[Prior]

    def __init__(self, training: Training) -> None:
        self.training, self.data, self.settings = training, training.data, training.settings

    def applies(self) -> bool:
        return True

    def held_out_scores(self, fold: Fold) -> np.ndarray:
        """The `class_scores` of the fold's scored rows, learnt without its held rows."""
        raise NotImplementedError

    def finish(self, weight: float, fold: Fold) -> Scorer | None:
        """Learns from all rows, and adds so many times its weights into `fold.weights`; or, if it
        is not linear in the features, returns a scorer for the model to keep."""
        raise NotImplementedError


def fit_parts(training: Training, parts: Sequence[BlendPart]) -> DefaultModel:
    """The first part is the main one, which makes `fold.weights`. It uses up the features."""
    data, parts = training.data, [part for part in parts if part.applies()]
    evidence: dict[str, list[np.ndarray]] = {part.name: [] for part in parts}
    scored = []
    for turn, rows in enumerate(training.folds.rounds()):
        fold = Fold(training, f"round{turn}", *rows)
        fold.scores = {part.name: cache(partial(part.held_out_scores, fold)) for part in parts}
        # With no row to score, only the main part has work: its fit is the model's.
        for part in parts if len(fold.scored) else parts[:1]:
            evidence[part.name].append(fold.scores[part.name]())
        fold.scores = {}  # they refer to the fold, which would keep its memory past its turn
        scored.append(fold.scored)

    data.progress("calibrating", 0.85)
    none = evidence[parts[0].name][0][:0]
    scores = {name: np.concatenate([none, *own]) for name, own in evidence.items()}
    held = np.concatenate(scored)
    priors, cutoffs, shift = training.priors, None, 0.0
    if data.sets:
        main = parts[0].name
        slope, shift, cutoffs, loss = calibrate(scores[main], *_label_truth(data, held))
        blend, priors = {main: slope}, priors.clip(1e-9, 1 - 1e-9)
        fallback, training.notes["held_loss"] = np.log(priors / (1 - priors)), loss
    else:
        rows_held = data.take(held)
        truth = rows_held.members
        weights = rows_held.weights / _design_effect(training, scores[parts[0].name], held)
        # Whole runs are held out, so their classes' shares are off, which the blend must not learn.
        found = rows_held.class_totals(weights)
        due = data.class_totals(training.folds.counted(data.weights))
        weights *= ((due / due.sum() * found.sum() + 1) / (found + 1))[rows_held.labels]
        scores = {name: truth.of_rows(own) for name, own in scores.items()}
        targets = len(priors), truth.labels, truth.weights(weights)
        blend = fit_blend(scores, {part.name: part.prior for part in parts}, *targets)
        fallback = np.diff(np.log(priors)) if len(priors) == 2 else np.log(priors)
        training.notes["blend"] = blend
    scorers = [part.finish(blend[part.name], fold) for part in parts if part.name in blend]
    fold.weights.bias += np.float32(shift)
    if not data.sets:
        copies = training.folds.relatives.copies
        conflicts.give_shares(fold.weights, fold.matrix, fold.totals, training.merged[0], copies)
    return DefaultModel(
        tokenizer=data.tokenizer,
        classes=data.classes,
        field_names=data.field_names,
        threshold=training.settings.threshold,
        label_form=data.sets.form if data.sets else None,
        cutoffs=cutoffs,
        settings=training.settings.describe(data.classes.tolist()),
        notes=training.notes,
        vocabularies=fold.vocabularies,
        weighting=fold.weighting,
        weights=fold.weights,
        fallback=fallback.astype(np.float32),
        evidence=as_levels(fold.totals),
        scorers=list(filter(None, scorers)),
    )


def _design_effect(training: Training, scores: np.ndarray, rows: np.ndarray) -> float:
    """Held rows that are right or wrong together say less about the blend than their number."""
    if not len(rows):
        return 1.0
    order = np.argsort(rows)
    labels = training.data.labels[rows[order]]
    right = scores[order, : len(training.priors)].argmax(axis=1) == labels
    return design_effect(right, labels, training.folds.units[rows[order]])


def _label_truth(data: TrainingSet, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which labels these rows have (bool), the rows' weights, and each label's number of rows."""
    assert data.sets
    place = np.full(len(data), len(rows))
    place[rows] = np.arange(len(rows))
    truth = np.zeros((len(rows) + 1, len(data.classes)), bool)  # the last row takes all others
    truth[place[data.sets.rows], data.sets.labels] = True
    return truth[:-1], data.weights[rows], np.bincount(data.sets.labels, minlength=truth.shape[1])
