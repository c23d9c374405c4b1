"""The default model, going on from an earlier one; see docs/warm-start.md.

The solver's weights start at the earlier model's, so its prior is centred there. It sees only the
classes that the new rows have: the others are neither learnt nor unlearnt.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastme.arrays import stride_of
from fastme.data.training_set import TrainingSet
from fastme.features.terms import Terms
from fastme.features.weighting import Weighting
from fastme.models.base import TextModel
from fastme.models.default.blend import Prior, class_scores
from fastme.models.default.features import Features, find_terms
from fastme.models.default.holdout import Fold, Training, fit_parts
from fastme.models.default.model import DefaultModel
from fastme.models.default.parts import maxent, naive_bayes
from fastme.models.default.settings import Settings
from fastme.models.warm_start import Classes, checked_start, columns_of, rows_behind, with_terms_of
from fastme.solvers.holdout import solve_jointly
from fastme.solvers.weights import DenseWeights

MOST_FLOATS = 1 << 28  # terms × classes


def earlier_model(
    model: TextModel | None, data: TrainingSet, settings: Settings, unlabeled: Any
) -> DefaultModel | None:
    """Of a model with language models added, its linear part."""
    start = checked_start(model, DefaultModel, data)
    if start is None:
        return None
    if not isinstance(start.weights, DenseWeights):
        raise ValueError(
            "a warm start cannot go on from the sparse weights of a model with label sets or "
            "thousands of classes; train on all the rows, or use --model wmem"
        )
    if (
        settings.max_features
        or settings.expand is True
        or (settings.expand and unlabeled is not None)
    ):
        raise ValueError("a warm start takes no max_features, expand=True or unlabelled text")
    if max(settings.word_ngrams, *(terms.order for terms in start.vocabularies)) > 2:
        raise ValueError("a warm start needs word_ngrams of at most 2, in both models")
    return replace(start, scorers=[])


@dataclass
class _Continued(Features):
    """An earlier term keeps its scale, unless the new rows give it a larger one."""

    earlier: Weighting  # with a scale of 0 for each new term

    def copy(self) -> Features:
        return replace(self, count=self.matrix.copy)

    def weighting(self, rows_with_term: np.ndarray, *args: Any) -> Weighting:
        own, earlier = super().weighting(rows_with_term, *args), self.earlier
        own.scales[(rows_with_term == 0) & (earlier.scales > 0)] = 0
        unknown = max(own.unknown_scale, earlier.unknown_scale)
        return replace(own, scales=np.maximum(own.scales, earlier.scales), unknown_scale=unknown)


class _MaxEnt(maxent.Part):
    prior = Prior(1, 0.3, least=0.05)
    earlier: Callable[[Weighting], np.ndarray]

    def start(self, fold: Fold) -> np.ndarray:
        fold.table[:] = self.earlier(fold.weighting)
        return fold.table

    def finish(self, weight: float, fold: Fold) -> None:
        # Rows that the earlier model has seen look too easy, and would ask for more confidence.
        super().finish(min(1, weight), fold)


class _NaiveBayes(naive_bayes.Part):
    prior = Prior(0, 0.2, pseudo_rows=1, least=0)

    def finish(self, weight: float, fold: Fold) -> None:
        super().finish(weight / max(1, self.training.notes["blend"]["maxent"]), fold)


def _by_class(weights: np.ndarray, n_classes: int) -> np.ndarray:
    """Weights of any stride as centred columns, one a class."""
    return class_scores(weights, n_classes)[:, :n_classes]


def _strided(table: np.ndarray) -> np.ndarray:
    """Undoes `_by_class`."""
    n_classes = table.shape[1]
    if n_classes == 2:
        return np.diff(table)
    return np.pad(table, ((0, 0), (0, stride_of(n_classes) - n_classes)))


def _new_terms(data: TrainingSet, settings: Settings) -> list[Terms]:
    return [replace(terms) for terms in find_terms(data, settings)]  # without their tables


def fit_warm(data: TrainingSet, settings: Settings, start: DefaultModel) -> DefaultModel:
    """It uses up the data's tokens."""
    seed, n_present = settings.random_state, len(data.classes)
    folds, classes = data.folds(seed), Classes.of(start.classes, data.classes)
    vocabularies = with_terms_of(start.vocabularies, data.on_sample("terms", _new_terms, settings))
    columns, n_columns = columns_of(start.vocabularies, vocabularies), sum(map(len, vocabularies))
    if n_columns * len(classes.names) > MOST_FLOATS:
        raise ValueError(
            f"{n_columns:,} terms × {len(classes.names):,} classes is past a warm start's limit of "
            f"{MOST_FLOATS:,}; lower max_vocabulary, or train on all the rows"
        )
    scales = np.zeros(n_columns, np.float32)
    scales[columns] = start.weighting.scales
    count = Features.of(data, vocabularies).count
    features = _Continued(vocabularies, count, replace(start.weighting, scales=scales))

    def earlier(weighting: Weighting) -> np.ndarray:
        """The earlier weights for values of these scales, and last the constant feature's."""
        table, n_old = np.zeros((n_columns + 1, len(classes.names)), "f4"), len(start.classes)
        table[columns] = classes.spread(_by_class(start.weights.values, n_old))
        table[:-1] *= (scales / weighting.scales)[:, None]
        table[-1:] = classes.spread(_by_class(start.weights.bias[None], n_old)) / maxent.INTERCEPT
        return table

    features.matrix  # noqa: B018 (counted before the tokens go)
    data.free_tokens()
    training = Training(data, settings, folds, features, solve_jointly, data.n_tokens)
    main = _MaxEnt(training)
    main.earlier = lambda weighting: _strided(earlier(weighting)[:, classes.new])
    model = fit_parts(training, [main, _NaiveBayes(training)])
    table = earlier(model.weighting)
    table[-1] *= maxent.INTERCEPT
    level = table[:, classes.new].mean(axis=1, keepdims=True)
    learnt = np.vstack([model.weights.values, model.weights.bias])
    table[:, classes.new] = level + _by_class(learnt, n_present)
    table = _strided(table)

    before = np.exp(_by_class(start.fallback[None], len(start.classes))[0], dtype=np.float64)
    before /= before.sum()
    priors = np.log(classes.priors(before, rows_behind(start), training.priors, len(data)))
    fallback = (np.diff(priors) if len(priors) == 2 else priors).astype(np.float32)
    return replace(
        model,
        classes=classes.names,
        field_names=data.field_names or start.field_names,
        settings=settings.describe(classes.names.tolist()),
        notes=model.notes | {"earlier_rows": rows_behind(start)},
        weights=DenseWeights(table[:-1], table[-1], len(fallback)),
        fallback=fallback,
        graph=start.graph and start.graph.renumbered(columns, n_columns),
    )
