"""Training the default model: its features, then its parts, blended and calibrated.

docs/default-model.md gives the formulas and the reason for each constant.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fastme.data.folds import Folds
from fastme.data.labels import class_factors
from fastme.data.reading import InputSpec, read_training_set
from fastme.data.training_set import MOST_CELLS, TrainingSet
from fastme.data.vocabulary import sampled_terms
from fastme.execution.job import Job
from fastme.execution.progress import Progress, silent
from fastme.features.terms import Terms
from fastme.feed import Targets
from fastme.models.base import TextModel
from fastme.models.default.features import Features, find_terms
from fastme.models.default.holdout import Training, fit_parts
from fastme.models.default.lead import with_lead_if_better
from fastme.models.default.model import DefaultModel
from fastme.models.default.parts import PARTS, part_module
from fastme.models.default.settings import Settings
from fastme.models.warm_start import checked_start
from fastme.solvers.dual import LARGEST_COPY
from fastme.solvers.holdout import pick_solver
from fastme.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from fastme.models.crmr import Contexts
    from fastme.models.default.expansion import Expansion


def input_spec(settings: Settings, start: TextModel | None = None) -> InputSpec:
    tokenizer = Tokenizer(settings.tokenizer, merge_i=not start or start.tokenizer.merge_i)
    weights = settings.class_weight
    return InputSpec(
        settings,
        tokenizer,
        edges=True,
        multilabel=True,
        soft=True,
        holds_out=start is None,
        class_weight=weights,
    )


def train_model(
    texts: Any,
    targets: Targets,
    settings: Settings,
    job: Job,
    progress: Progress = silent,
    *,
    unlabeled: Any = None,
    start: TextModel | None = None,
) -> DefaultModel:
    spec = replace(input_spec(settings, start), partial=start is not None)
    data = read_training_set(spec, texts, targets, job, progress)
    data.weights = of_mean_one(data.weights)
    data.confirm_unlabeled(unlabeled)
    if start := checked_start(start, DefaultModel, data):
        if settings.max_features or _expands(settings, unlabeled):
            raise ValueError("a warm start takes no max_features, expand=True or unlabelled text")
        return data.fit(fit, settings, None, None, start)
    return data.fit(
        fit, settings, None if unlabeled is None else _contexts(data, settings, unlabeled)
    )


def of_mean_one(weights: np.ndarray) -> np.ndarray:
    weights = weights / weights.max()  # only their ratios matter; this keeps the mean finite
    weights /= weights.mean()
    return weights


def fit(
    data: TrainingSet,
    settings: Settings,
    contexts: "Contexts | None" = None,
    cached: Callable[..., Features] | None = None,
    start: DefaultModel | None = None,
) -> DefaultModel:
    """It uses up the data's tokens. `cached` stands in for `find_features`."""
    in_full: Callable[[], DefaultModel] = partial(_fit_in_full, data, settings, contexts, cached)
    if start:
        from fastme.models.default.warm_start import fit_warm

        in_full = partial(fit_warm, data, settings, start)
    if settings.max_size is None:
        return in_full()
    from fastme.models.default.rescaling import rows_for_rescaling
    from fastme.models.default.shrink import shrink_weights

    sample = data.on_sample("rescaling", rows_for_rescaling)
    model = in_full()
    data.stamp(model)  # which takes room too
    data.progress("shrinking", 0.95)
    return shrink_weights(model, settings.max_size, sample, data.workers.threads)


def _fit_in_full(
    data: TrainingSet,
    settings: Settings,
    contexts: "Contexts | None",
    cached: Callable[..., Features] | None,
) -> DefaultModel:
    data.progress("counting", 0.15)
    emphasis = _class_emphasis(data, settings)
    n_classes, folds, expansion = len(data.classes), data.folds(), None
    if contexts := contexts or _contexts(data, settings, None):
        from fastme.models.default.expansion import Expansion

        expansion = Expansion(data, contexts, settings.random_state)
    find = _sampled_features if data.large else cached or find_features
    features = find(data, folds, settings, expansion)
    floats = (features.matrix.n_columns + len(data) * (not data.large)) * n_classes
    n_entries = None if expansion else sum(features.matrix.entries)
    solver = pick_solver(floats, n_classes, bool(data.sets), n_entries)
    training = Training(data, settings, folds, features, solver, data.n_tokens, expansion)
    if training.dense:
        data.expect(_dense_bytes(floats) + (expansion.n_bytes if expansion else 0))
    elif expansion:
        raise ValueError(
            "there are too many classes and terms for expansion; leave out the unlabelled text"
        )
    data.free_tokens()
    for terms in features.vocabularies:
        terms.free_table()

    data.progress("weighing", 0.35)
    model = fit_parts(training, [part_module(name).Part(training) for name in PARTS])
    if emphasis is not None:
        shift = np.diff(emphasis) if len(model.fallback) == 1 else emphasis
        model.weights.bias[: len(shift)] += shift.astype(np.float32)
        model.fallback += shift.astype(np.float32)
    model.graph = expansion.saved_graph(model.vocabularies) if expansion else None
    return model


def _class_emphasis(data: TrainingSet, settings: Settings) -> np.ndarray | None:
    """Takes each class's mean out of the rows' weights, and returns its log, to add to the scores.

    By Bayes' rule that is what weighting a class means. Left in the loss it does next to nothing:
    texts are separable, so the few rows of a rare class are fitted perfectly at any weight.
    """
    if data.soft is not None and settings.class_weight is not None:  # which no weight holds yet
        totals = data.class_totals(data.weights)
        return np.log(class_factors(settings.class_weight, data.classes, totals))
    if data.sets or data.soft is not None or not np.ptp(data.weights):
        return None
    sizes = np.bincount(data.labels, None, len(data.classes))
    means = np.where(sizes > 0, data.class_totals(data.weights) / sizes.clip(1), 1)
    data.weights = data.weights / means[data.labels]
    return np.log(means)


def _dense_bytes(floats: int) -> int:
    """What the solver's copies of the weights take beyond the usual."""
    return 4 * ((2 if floats <= LARGEST_COPY else 1) * floats - 2 * min(floats, MOST_CELLS))


def _expands(settings: Settings, unlabeled: object) -> bool:
    return settings.expand is True or bool(settings.expand and unlabeled is not None)


def _contexts(data: TrainingSet, settings: Settings, unlabeled: Any) -> "Contexts | None":
    if not _expands(settings, unlabeled):
        return None
    if data.sets:
        raise ValueError("expansion and unlabelled text need one label a row, not label sets")
    if settings.word_ngrams != 2:
        raise ValueError("expansion and unlabelled text need word_ngrams=2")
    from fastme.models.default.expansion import contexts_of

    return contexts_of(data, unlabeled)


def find_features(
    data: TrainingSet, folds: Folds, settings: Settings, expansion: "Expansion | None"
) -> Features:
    """For data that has `corpora`."""
    terms = find_terms(data, settings, folds)
    features = Features.of(data, expansion.widen(terms) if expansion else terms)
    if settings.lead == "auto":
        features = with_lead_if_better(data, features, folds, settings.random_state)
    if not settings.max_features:
        return features
    from fastme.models.default.selection import select_features

    spare = expansion.commonest(features.vocabularies) if expansion else None
    held = folds.held[-1]
    return select_features(data, features, held, settings.max_features, settings.criterion, spare)


def _sampled_features(
    data: TrainingSet, folds: Folds, settings: Settings, expansion: "Expansion | None"
) -> Features:
    """For a large corpus."""
    find = partial(_sample_terms, settings)
    if settings.max_features:
        held = folds.held[-1]
        return Features.of(data, data.on_sample("terms", find, without=held))
    terms = sampled_terms(data, find, folds=folds)
    return Features.of(data, expansion.widen(terms) if expansion else terms)


def _sample_terms(
    settings: Settings, sample: TrainingSet, folds: Folds | None = None
) -> list[Terms]:
    features = find_features(sample, folds or sample.folds(), settings, None)
    return [replace(terms) for terms in features.vocabularies]  # without their tables
