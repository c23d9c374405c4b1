"""The default model for sets of labels, and for more classes than dense weights can hold: one
logistic regression a label, with sparse weights. See docs/multi-label.md."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastme.data.folds import Folds
from fastme.data.label_sets import LabelSets
from fastme.data.training_set import TrainingSet
from fastme.execution.matrix import Matrix
from fastme.execution.progress import silent
from fastme.features.class_counts import Members
from fastme.features.class_sums import sum_by_class
from fastme.models.default.blend import class_scores, fit_blend
from fastme.models.default.cutoffs import calibrate
from fastme.models.default.features import USUAL, Features, Recipe
from fastme.models.default.joint_fit import INTERCEPT, problem_costs
from fastme.solvers.label_blocks import solve_labels
from fastme.solvers.problem import Problem

GRAMS_UP_TO_TOKENS = 2_000_000
BIGRAM_SCALE = 0.6
LONG_TEXT = 48  # mean tokens a row, from which a text has an opening to speak of
TRIAL_LABELS = 8
LARGEST_C = 40.0
C_TIMES_ROOT_ROWS = 6000.0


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
        return fit_per_label(trial, own, folds, "auto", seed, USUAL)["notes"]["held_loss"]

    return options[int(np.argmin(data.workers.map(loss, [option.matrix for option in options])))]


def fit_per_label(
    data: TrainingSet, features: Features, folds: Folds, c: float | str, seed: int, recipe: Recipe
) -> dict[str, Any]:
    """The fitted fields of a LinearModel. It uses up `features`."""
    n_labels, sets, workers, progress = len(data.classes), data.sets, data.workers, data.progress
    labels = sets.labels if sets else data.labels
    row_ids = sets.rows if sets else np.arange(len(data), dtype=np.int32)
    c = min(LARGEST_C, C_TIMES_ROOT_ROWS / len(data) ** 0.5) if isinstance(c, str) else c
    costs, counted, evidence = problem_costs(c, data.weights), data.counted_weights, []

    for turn, (held, scored, last) in enumerate(folds.rounds(n_labels)):
        own, name = features.for_round(held, last), f"round{turn}"
        count = partial(sum_by_class, matrix=own.matrix, weights=counted, held=held)
        kept, _ = count(f"{name}-labels", members=data.members, n_classes=n_labels)
        # With any number of labels a row, the terms' totals need a count of their own.
        one_class = Members(np.zeros(len(data), np.int32))
        kept_all, every = count(f"{name}-terms", members=one_class, n_classes=1)
        weights = counted * ~held
        label_rows = data.class_totals(weights)
        chi2 = kept.best_chi2(kept_all.term_totals(workers), label_rows, workers, weights.sum())
        weighting = own.weigh(every.term_totals(workers), chi2, workers, recipe, BIGRAM_SCALE)
        del kept, _
        problem = Problem(own.matrix, labels, n_labels, costs, INTERCEPT)
        found, scores = solve_labels(
            problem, row_ids, held, scored, seed, progress, f"{name}-block"
        )
        evidence.append((scores, scored))

    progress("calibrating", 0.9)
    scores, rows = map(np.concatenate, zip(*evidence, strict=True))
    priors = data.class_totals(data.weights) / len(data)
    fields: dict[str, Any] = {"notes": {"C": c}}
    if sets:
        place = np.full(len(data), len(rows))
        place[rows] = np.arange(len(rows))
        truth = np.zeros((len(rows) + 1, n_labels), bool)  # the last row takes those not scored
        truth[place[row_ids], labels] = True
        label_rows = np.bincount(labels, minlength=n_labels)
        slope, shift, cutoffs, loss = calibrate(scores, truth[:-1], data.weights[rows], label_rows)
        priors = priors.clip(1e-9, 1 - 1e-9)
        fallback, bias = np.log(priors / (1 - priors)), slope * found.bias + shift
        fields["notes"]["held_loss"] = loss
        fields |= {"label_form": sets.form, "cutoffs": cutoffs}
    else:
        fallback, scores = np.log(priors), class_scores(scores, n_labels)
        slope, _, share = fit_blend(scores, 0 * scores, fallback, labels[rows], data.weights[rows])
        bias = slope * found.bias + share * fallback
    return fields | {
        "weighting": weighting,
        "weights": found.values * np.float32(slope),
        "weight_offsets": found.offsets,
        "weight_labels": found.labels,
        "bias": bias.astype(np.float32),
        "fallback": fallback.astype(np.float32),
    }
