"""The default model, going on from an earlier one; fastme/models/update.py has the method.

The earlier blend, calibration, cut-offs and term scales are left alone, so no row is held out.
"""

from dataclasses import replace

import numpy as np

from fastme.data.training_set import TrainingSet
from fastme.features.class_sums import sum_by_class
from fastme.features.evidence import as_counts, as_levels
from fastme.features.terms import Terms
from fastme.features.weighting import Weighting, idf
from fastme.models.default.features import Features, find_terms
from fastme.models.default.model import DefaultModel
from fastme.models.default.settings import LONG_TEXT, NGRAM_WEIGHTS, Settings
from fastme.models.update import Table, Update
from fastme.solvers.holdout import pick_solver
from fastme.solvers.label_blocks import solve_labels
from fastme.solvers.weights import DenseWeights, weights_of

# An update of short texts with so few tokens adds all its n-grams. They may be all that tells a
# corrected row from the earlier ones.
FEW_TOKENS = 20_000
# A term's earlier rows count as spread over the classes, but over no more than this many; for label
# sets, over this many labels.
MOST_CLASSES, LABELS = 80, 20


def _new_terms(data: TrainingSet, settings: Settings) -> list[Terms]:
    if data.n_tokens <= min(FEW_TOKENS, LONG_TEXT * len(data)):
        settings = replace(settings, min_df=1)
    return [replace(terms) for terms in find_terms(data, settings)]  # without their tables


def _guessed_rows(model: DefaultModel, table: Table, n_rows: int) -> np.ndarray:
    """About how many of its rows had each term, from three traces that they leave: the n-grams that
    a word is part of, a low scale, and weights that are large for the scale."""
    scales, settings = model.weighting.scales, Settings.of_model(model)
    ngram_weight = settings.ngram_weight
    if isinstance(ngram_weight, str):
        ngram_weight = NGRAM_WEIGHTS[isinstance(model.weights, DenseWeights)]
    ngrams, factors = [], []
    for terms in model.vocabularies:
        ngrams.append(np.bincount(terms.pairs.ravel(), minlength=len(terms)))
        sizes = len(terms.words), len(terms.pairs), len(terms.grams)
        factors.append(np.repeat([1, ngram_weight, settings.char_weight], sizes))
    by_idf = n_rows * np.exp(1 - scales / np.concatenate(factors))
    by_weights = 100 * (table * table).sum(axis=1)[:-1] / scales**2
    return np.minimum(1 + 3 * (np.concatenate(ngrams) + by_idf + by_weights), n_rows)


def _weighting(
    update: Update, start: DefaultModel, settings: Settings, class_rows: np.ndarray
) -> Weighting:
    """New terms get the scales of a fit on all the rows."""
    data, df, n_rows = update.data, update.rows_with_term, update.n_rows
    chi2 = np.zeros(len(df), np.float32)
    if len(data.classes):
        counts = sum_by_class("classes", update.matrix, data.members, len(data.classes))[0]
        chi2 = counts.best_chi2(df, class_rows[update.new], data.workers, n_rows)
    features = Features(update.vocabularies, lambda: update.matrix)
    ngram_weight = NGRAM_WEIGHTS[isinstance(start.weights, DenseWeights)]
    weighting = features.weighting(df, chi2, data.workers, settings, ngram_weight)
    weighting.scales *= idf(df, n_rows) / idf(df, len(data))
    weighting.scales[update.columns] = start.weighting.scales
    return replace(weighting, unknown_scale=start.weighting.unknown_scale)


def fit_warm(data: TrainingSet, settings: Settings, start: DefaultModel) -> DefaultModel:
    """It uses up the data's tokens."""
    finding = replace(settings, char_ngrams=start.vocabularies[0].gram_range)
    if start.packed:  # shrinking again would drop the new n-grams, and what they have learnt
        finding = replace(settings, word_ngrams=1, char_ngrams=None)
    update = Update(data, start, data.on_sample("terms", _new_terms, finding))
    seen, n_classes, blend = update.seen, len(update.classes), start.notes.get("blend", {})
    two = not data.sets and len(start.classes) == 2
    shares = update.shares(np.append(0, start.fallback) if two else start.fallback)
    weighting = _weighting(update, start, settings, shares * update.n_rows)

    table = start.weights.table()
    if isinstance(table, np.ndarray):  # so that a new class starts as the mean of the others
        table -= table.mean(axis=1, keepdims=True)
        usual, floats = np.zeros(len(table)), 0
    else:
        usual = np.append(np.zeros(table.shape[0] - 1), np.median(start.weights.bias))
        floats = (
            (len(seen) + len(data) * (not data.large)) * n_classes * ("naive_bayes" not in blend)
        )
    if start.evidence is None:
        guess = _guessed_rows(start, table, update.earlier_rows)
        evidence = update.estimated(guess, bool(start.packed or start.settings.get("max_features")))
    else:
        evidence = update.by_term(as_counts(start.evidence))
    table = update.widened(table, usual)

    # Language models need the texts, which a corpus too large for a fit to try them does not keep.
    scorers, offsets = [], None
    if data.texts is not None and start.scorers and settings.generative:
        scorers = [scorer.widened(update.old, n_classes) for scorer in start.scorers]
        offsets = np.sum([scorer.scores(data.texts, data.workers) for scorer in scorers], axis=0)
        offsets -= offsets.max(axis=1, keepdims=True)
    firsts = np.searchsorted(seen, weighting.first_columns)
    table += update.change(
        table,
        evidence / (LABELS if data.sets else min(n_classes, MOST_CLASSES)),
        replace(weighting, scales=weighting.scales[seen], first_columns=firsts).apply,
        strength=np.clip(blend.get("maxent", 1), 0.5, 1) ** 2,  # as calibration scaled the weights
        by_label=pick_solver(floats, n_classes, bool(data.sets)) is solve_labels,
        seed=settings.random_state,
        offsets=offsets,
    )
    weights, fallback = weights_of(table), update.as_scores(shares)
    return replace(
        start,
        **update.header(settings),
        vocabularies=update.vocabularies,
        weighting=weighting,
        weights=weights,
        fallback=(np.diff(fallback) if n_classes > weights.n_scores else fallback).astype("f4"),
        scorers=scorers,
        evidence=as_levels(evidence + update.rows_with_term, update.earlier_rows),
        graph=start.graph and start.graph.renumbered(update.columns, update.n_columns),
        packed=None,
    )
