"""The default model for sets of labels, and for more classes than dense weights can hold: one
logistic regression a label, with sparse weights. See docs/multi-label.md."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastme.features.class_counts import count_by_class
from fastme.features.counts import count_terms
from fastme.maxent.label_blocks import solve_labels
from fastme.maxent.problem import Problem
from fastme.models.blend import class_scores, fit_blend
from fastme.models.cutoffs import calibrate
from fastme.models.holdout import Folds
from fastme.models.joint_fit import INTERCEPT, problem_costs
from fastme.models.label_sets import LabelSets
from fastme.models.recipe import Features
from fastme.models.training_set import TrainingSet
from fastme.parallel import Workers
from fastme.progress import Progress, silent

GRAMS_UP_TO_TOKENS = 2_000_000
BIGRAM_SCALE = 0.6
LONG_TEXT = 48  # mean tokens a row, from which a text has an opening to speak of
TRIAL_LABELS = 8
LARGEST_C = 40.0
C_TIMES_ROOT_ROWS = 6000.0


def with_lead_if_better(
    data: TrainingSet, features: Features, folds: Folds, seed: int, workers: Workers
) -> Features:
    """`features`, or those that count a text's opening for more, which suits headlines and harms
    reviews. The commonest labels are fitted both ways, and held-out log loss decides."""
    sets = data.sets
    if not sets or sum(len(corpus.ids) for corpus in data.corpora) < LONG_TEXT * len(data):
        return features
    commonest = np.sort(np.argsort(-np.bincount(sets.labels), kind="stable")[:TRIAL_LABELS])
    pairs = np.isin(sets.labels, commonest)
    labels = np.searchsorted(commonest, sets.labels[pairs]).astype(np.int32)
    few = LabelSets(sets.classes[commonest], sets.rows[pairs], labels, sets.form)
    trial = replace(data, classes=few.classes, sets=few)
    vocabularies = [replace(terms, lead=True) for terms in features.vocabularies]
    options = [features, Features(vocabularies, *count_terms(vocabularies, data.corpora, workers))]

    def loss(option: Features) -> float:
        fitted = fit_per_label(trial, option.copy(), folds, "auto", seed, inline, silent)
        return fitted["notes"]["held_loss"]

    with Workers(1) as inline:  # closing it on Ctrl-C ends both fits
        return options[int(np.argmin(workers.map(loss, options)))]


def fit_per_label(
    data: TrainingSet,
    features: Features,
    folds: Folds,
    c: float | str,
    seed: int,
    workers: Workers,
    progress: Progress,
) -> dict[str, Any]:
    """The fitted fields of a LinearModel. It uses up `features`."""
    n_labels, sets = len(data.classes), data.sets
    labels = sets.labels if sets else data.labels
    row_ids = sets.rows if sets else np.arange(len(data), dtype=np.int32)
    c = min(LARGEST_C, C_TIMES_ROOT_ROWS / len(data) ** 0.5) if isinstance(c, str) else c
    costs, counted, evidence = problem_costs(c, data.weights), data.counted_weights, []

    for held, scored, last in folds.rounds(n_labels):
        own = features.for_round(held, last)
        kept, _ = count_by_class(
            own.rows, labels, n_labels, workers, row_ids=row_ids, weights=counted, held=held
        )
        # With any number of labels a row, the terms' totals need a count of their own.
        one_class = np.zeros(len(data), np.int32)
        kept_all, every = count_by_class(
            own.rows, one_class, 1, workers, weights=counted, held=held
        )
        weights = counted * ~held
        label_rows = np.bincount(labels, weights[row_ids], n_labels)
        chi2 = kept.best_chi2(kept_all.term_totals(workers), label_rows, workers, weights.sum())
        weighting = own.weigh(every.term_totals(workers), chi2, workers, BIGRAM_SCALE)
        problem = Problem(own.rows, labels, n_labels, costs, INTERCEPT)
        found, scores = solve_labels(problem, row_ids, held, scored, workers, seed, progress)
        evidence.append((scores, scored))

    progress("calibrating", 0.9)
    scores, rows = map(np.concatenate, zip(*evidence, strict=True))
    priors = np.bincount(labels, data.weights[row_ids], n_labels) / len(data)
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
