"""The default model, going on from an earlier one; see docs/warm-start.md.

The solver's weights start at the earlier model's, so its prior is centred there. It sees only the
classes that the new rows have: the others are neither learnt nor unlearnt.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fastme.data.training_set import TrainingSet
from fastme.execution.progress import silent
from fastme.features.terms import Terms
from fastme.features.weighting import Weighting
from fastme.models.base import TextModel
from fastme.models.default.blend import LEAST_WEIGHT, best_mix, class_scores
from fastme.models.default.features import Features, find_terms
from fastme.models.default.joint_fit import INTERCEPT, JointFit
from fastme.models.default.model import LinearModel
from fastme.models.warm_start import Classes, checked_start, columns_of, rows_behind, with_terms_of
from fastme.solvers.problem import stride_of

if TYPE_CHECKING:
    from fastme.models.default.train import Settings

USUAL, DEVIATIONS = np.array([1.0, 0.0]), np.array([0.3, 0.2])  # MaxEnt, the new multinomials
MOST_FLOATS = 1 << 28  # terms × classes


def earlier_model(
    model: TextModel | None, data: TrainingSet, settings: "Settings", unlabeled: Any
) -> LinearModel | None:
    """Of a model with language models added, its linear part."""
    start = checked_start(getattr(model, "linear", model), LinearModel, data)
    if start is None:
        return None
    assert model is not None
    if start.weight_offsets is not None:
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
    return replace(start, notes=model.notes)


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


class _WarmFit(JointFit):
    start: np.ndarray

    def _multinomial_scores(self, rows: np.ndarray) -> np.ndarray:
        scores = super()._multinomial_scores(rows)
        for weights in self.solver.copies:
            weights[:] = self.start
        del self.start
        return scores


def _by_class(weights: np.ndarray, n_classes: int) -> np.ndarray:
    """Weights of any stride as centred columns, one a class."""
    return class_scores(weights, n_classes)[:, :n_classes]


def _strided(table: np.ndarray) -> np.ndarray:
    """Undoes `_by_class`."""
    n_classes = table.shape[1]
    if n_classes == 2:
        return np.diff(table)
    return np.pad(table, ((0, 0), (0, stride_of(n_classes) - n_classes)))


def _new_terms(data: TrainingSet, settings: "Settings") -> list[Terms]:
    return [replace(terms) for terms in find_terms(data, settings)]  # without their tables


def fit_warm(data: TrainingSet, settings: "Settings", start: LinearModel) -> LinearModel:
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
        table[columns] = classes.spread(_by_class(start.weights, n_old))
        table[:-1] *= (scales / weighting.scales)[:, None]
        table[-1:] = classes.spread(_by_class(start.bias[None], n_old)) / INTERCEPT
        return table

    evidence = []
    for turn, (held, scored, last) in enumerate(folds.rounds(n_present)):
        own = features.for_round(held, last)
        fit = _WarmFit(data, own, held, seed, f"round{turn}", settings)
        data.free_tokens()
        fit.start = _strided(earlier(fit.weighting)[:, classes.new])
        evidence.append([*fit.solve(settings.C, scored, data.progress if last else silent), scored])

    data.progress("calibrating", 0.85)
    mix = _blend(data, *map(np.concatenate, zip(*evidence, strict=True)))
    weights, bias = fit.finish(*mix)
    table = earlier(fit.weighting)
    table[-1] *= INTERCEPT
    level = table[:, classes.new].mean(axis=1, keepdims=True)
    table[:, classes.new] = level + _by_class(np.vstack([weights, bias]), n_present)
    table = _strided(table)

    before = np.exp(_by_class(start.fallback[None], len(start.classes))[0], dtype=np.float64)
    before /= before.sum()
    shares = data.class_totals(data.weights) / len(data)
    priors = np.log(classes.priors(before, rows_behind(start), shares, len(data)))
    return LinearModel(
        tokenizer=data.tokenizer,
        classes=classes.names,
        field_names=data.field_names or start.field_names,
        threshold=settings.threshold,
        settings=settings.describe(classes.names),
        notes={"C": fit.c, "blend": [*mix.tolist(), 0.0], "earlier_rows": rows_behind(start)},
        vocabularies=vocabularies,
        weighting=fit.weighting,
        weights=table[:-1],
        bias=table[-1],
        fallback=(np.diff(priors) if len(priors) == 2 else priors).astype(np.float32),
        graph=start.graph and start.graph.renumbered(columns, n_columns),
    )


def _blend(
    data: TrainingSet, maxent: np.ndarray, multinomial: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """The two models' weights. With few held-out rows, they leave the earlier model as it is."""
    scored = data.take(rows)
    truth = scored.members
    scores = np.stack([truth.of_rows(maxent), truth.of_rows(multinomial)])
    spreads = np.sqrt(1 + np.einsum("mij,mij->m", scores, scores, dtype=np.float64))
    units = np.array([1, min(1, spreads[0] / spreads[1])])
    targets = len(data.classes), truth.labels, truth.weights(scored.weights)
    mix, _ = best_mix(scores, *targets, units, USUAL, np.diag(DEVIATIONS**-2))
    # Rows that the earlier model has seen look too easy, and would ask for more confidence.
    mix = np.maximum(mix, [LEAST_WEIGHT, 0])
    return mix / max(1, mix[0]) * units
