"""The default model, going on from an earlier one; fastme/models/update.py has the method.

The earlier blend, calibration, cut-offs and term scales are left alone, so no row is held out.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from fastme.data.labels import class_factors
from fastme.data.training_set import TrainingSet
from fastme.features.terms import Terms
from fastme.features.weighting import Weighting, idf
from fastme.models.default.features import Features, find_terms
from fastme.models.default.model import DefaultModel
from fastme.models.default.settings import LONG_TEXT, NGRAM_WEIGHTS, Settings
from fastme.models.update import Table, Update
from fastme.solvers.holdout import pick_solver
from fastme.solvers.label_blocks import solve_labels
from fastme.solvers.weights import DenseWeights, Weights, weights_of
from fastme.store.levels import as_counts, as_levels
from fastme.store.sizes import file_size

# An update of short texts with so few tokens adds all its n-grams. They may be all that tells a
# corrected row from the earlier ones.
FEW_TOKENS, FEW_MULTILABEL_TOKENS = 20_000, 100_000
# A model that was cut down to few terms or bytes gains words but no n-grams, most of which it has
# dropped before. Its terms move so much more freely instead.
FULL, WITHOUT_NGRAMS = 0.9, 1.7  # FULL is the share of max_size from which a model counts as cut
# A term's earlier rows count as spread over the classes, but over no more than this many; for label
# sets, over this many labels.
MOST_CLASSES, LABELS = 80, 10
MULTILABEL_STRENGTH = 2.0
# And over no more than this many for each row of the usual class. Classes of few rows share their
# few words, so freer terms would make each correction take over a neighbouring class.
SPREAD_A_ROW = 0.65


def _new_terms(data: TrainingSet, settings: Settings) -> list[Terms]:
    few = FEW_MULTILABEL_TOKENS if data.sets else FEW_TOKENS
    if data.n_tokens <= min(few, LONG_TEXT * len(data)):
        settings = replace(settings, min_df=1)
    return [replace(terms) for terms in find_terms(data, settings)]  # without their tables


def _guessed_rows(model: DefaultModel, n_rows: int) -> np.ndarray:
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
    table = model.weights.table()[:-1]
    if isinstance(table, np.ndarray):
        table = table - table.mean(axis=1, keepdims=True)
    by_weights = 100 * (table * table).sum(axis=1) / scales**2
    return np.minimum(1 + 3 * (np.concatenate(ngrams) + by_idf + by_weights), n_rows)


def _weighting(
    update: Update,
    start: DefaultModel,
    settings: Settings,
    shares: np.ndarray,
    evidence: np.ndarray,
) -> Weighting:
    """New terms get the scales of a fit on all the rows."""
    data, df = update.data, update.rows_with_term
    chi2 = update.chi2(evidence, shares)
    features = Features(update.vocabularies, lambda: update.matrix)
    ngram_weight = NGRAM_WEIGHTS[isinstance(start.weights, DenseWeights)]
    weighting = features.weighting(df, chi2, data.workers, settings, ngram_weight)
    totals = np.minimum(df + evidence, update.n_rows)
    weighting.scales *= idf(totals, update.n_rows) / idf(df, len(data))
    weighting.scales[update.columns] = start.weighting.scales
    return replace(weighting, unknown_scale=start.weighting.unknown_scale)


def _cut_down(model: DefaultModel) -> bool:
    size = file_size(model.header(), *model.describe()) if model.packed else 0
    full = size > FULL * (model.settings.get("max_size") or 0)
    return bool(full or model.settings.get("max_features") or model.notes.get("cut_down"))


def _widened(update: Update, weights: Weights, priors: np.ndarray, emphasis: np.ndarray) -> Table:
    """A new class starts as the usual earlier one. If its `priors` score says that it is rarer, it
    starts lower, as far as it would else compete with the others."""
    table, added = weights.table(), np.delete(priors, update.old)
    usual = np.zeros(table.shape[0])
    if len(added):
        rarer = min(0, np.median(added) - np.median(priors[update.old]))
        usual[-1] = rarer / (2 if update.data.sets else len(update.old))
    if isinstance(weights, DenseWeights):
        table -= table.mean(axis=1, keepdims=True)
    else:
        usual[-1] += np.median(weights.bias)
    table = update.widened(table, usual)
    last, every = np.full(len(emphasis), table.shape[0] - 1), np.arange(len(emphasis))
    return table + csr_array((emphasis.astype("f4"), (last, every))) if emphasis.any() else table


def _added_emphasis(update: Update, settings: Settings, shares: np.ndarray) -> np.ndarray:
    """What a change of class_weight adds to the classes' biases."""
    before, now = Settings.of_model(update.start).class_weight, settings.class_weight
    if before == now:
        return np.zeros(len(shares))
    if before == "balanced":
        raise ValueError("a warm start needs the earlier model's class_weight, 'balanced'")
    old, new = (class_factors(own, update.classes, shares).clip(1e-9) for own in (before, now))
    return np.log(new / old)


def fit_warm(data: TrainingSet, settings: Settings, start: DefaultModel) -> DefaultModel:
    """It uses up the data's tokens."""
    blend = start.notes.get("blend", {})
    # The prior's variance follows the factor by which calibration scaled the weights.
    strength = MULTILABEL_STRENGTH if data.sets else np.clip(blend.get("maxent", 1), 0.5, 1) ** 2
    finding = replace(settings, char_ngrams=start.vocabularies[0].gram_range)
    if cut := _cut_down(start):
        finding = replace(settings, word_ngrams=1, char_ngrams=None)
        strength *= WITHOUT_NGRAMS
    update = Update(data, start, data.on_sample("terms", _new_terms, finding))
    seen, n_classes = update.seen, len(update.classes)
    stored = start.evidence
    rows = _guessed_rows(start, update.earlier_rows) if stored is None else as_counts(stored)
    exact = stored is not None and not cut
    evidence = update.by_term(rows) if exact else update.estimated(rows, cut or bool(start.packed))
    two = len(start.fallback) < len(start.classes)
    shares = update.shares(np.append(0, start.fallback) if two else start.fallback)
    weighting = _weighting(update, start, settings, shares, evidence)
    fallback = update.as_scores(shares)
    emphasis = _added_emphasis(update, settings, shares)
    table = _widened(update, start.weights, fallback, emphasis)
    fallback = fallback + emphasis

    # Language models need the texts, which a corpus too large for a fit to try them does not keep.
    scorers, offsets = [], None
    if data.texts is not None and start.scorers and settings.generative:
        scorers = [scorer.widened(update.old, n_classes) for scorer in start.scorers]
        offsets = np.sum([scorer.scores(data.texts, data.workers) for scorer in scorers], axis=0)
        offsets -= offsets.max(axis=1, keepdims=True)
    # Only weights that were fitted class by class can be updated so, if one softmax is too large.
    apart = not isinstance(start.weights, DenseWeights) and "naive_bayes" not in blend
    floats = apart * (len(seen) + len(data) * (not data.large)) * n_classes
    firsts = np.searchsorted(seen, weighting.first_columns)
    rows_a_class = update.earlier_rows / len(start.classes)
    spread = min(n_classes, MOST_CLASSES, max(2, SPREAD_A_ROW * rows_a_class))
    table += update.change(
        table,
        evidence / (LABELS if data.sets else spread),
        replace(weighting, scales=weighting.scales[seen], first_columns=firsts).apply,
        strength=strength,
        by_label=pick_solver(floats, n_classes, bool(data.sets)) is solve_labels,
        seed=settings.random_state,
        offsets=offsets,
    )
    weights = weights_of(table)
    return replace(
        start,
        **update.header(settings, {"cut_down": True} if cut else {}),
        vocabularies=update.vocabularies,
        weighting=weighting,
        weights=weights,
        fallback=(np.diff(fallback) if n_classes > weights.n_scores else fallback).astype("f4"),
        scorers=scorers,
        evidence=as_levels(evidence + update.rows_with_term, update.earlier_rows),
        graph=start.graph and start.graph.renumbered(update.columns, update.n_columns),
        packed=None,
    )
