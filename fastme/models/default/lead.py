"""Tries whether the opening of a long text should count for more; see docs/multi-label.md."""

from dataclasses import replace

import numpy as np

from fastme.data.folds import Folds
from fastme.data.label_sets import LabelSets
from fastme.data.training_set import TrainingSet
from fastme.execution.matrix import Matrix
from fastme.execution.progress import silent
from fastme.models.default.features import Features
from fastme.models.default.holdout import Training, fit_parts
from fastme.models.default.parts import maxent
from fastme.models.default.settings import LONG_TEXT, Settings
from fastme.solvers.label_blocks import solve_labels

TRIAL_LABELS = 8


def with_lead_if_better(data: TrainingSet, features: Features, folds: Folds, seed: int) -> Features:
    """`features`, or those that count a text's opening for more, which suits headlines and harms
    reviews. The commonest labels are fitted both ways, and held-out log loss decides."""
    sets = data.sets
    if not sets or not len(sets.rows) or data.n_tokens < LONG_TEXT * len(data):
        return features
    commonest = np.sort(np.argsort(-np.bincount(sets.labels), kind="stable")[:TRIAL_LABELS])
    pairs = np.isin(sets.labels, commonest)
    labels = np.searchsorted(commonest, sets.labels[pairs]).astype(np.int32)
    few = LabelSets(sets.classes[commonest], sets.rows[pairs], labels, sets.form)
    vocabularies = [replace(terms, lead=True) for terms in features.vocabularies]
    options = [features, Features.of(data, vocabularies)]
    inline = data.workers.fewer(1)  # which Ctrl-C stops too
    trial = replace(data, classes=few.classes, sets=few, workers=inline, progress=silent)

    def loss(matrix: Matrix) -> float:
        own = Features(vocabularies, replace(matrix, workers=inline).copy)
        training = Training(trial, Settings(random_state=seed), folds, own, solve_labels, 0)
        return fit_parts(training, [maxent.Part(training)]).notes["held_loss"]

    return options[int(np.argmin(data.workers.map(loss, [option.matrix for option in options])))]
