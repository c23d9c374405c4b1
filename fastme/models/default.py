"""The default model: MaxEnt on χ²-weighted tf-idf, blended with multinomials and calibrated.

docs/default-model.md gives the formulas and the reason for each constant.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastme.models import checks
from fastme.models.blend import fit_blend
from fastme.models.holdout import Folds
from fastme.models.joint_fit import JointFit
from fastme.models.linear import LinearModel
from fastme.models.recipe import Features
from fastme.models.training_set import TrainingSet
from fastme.parallel import Workers
from fastme.progress import Progress, silent
from fastme.text.tokenizer import Split, Tokenizer

CROSS_VALIDATE_BELOW_ROWS = 2000
N_FOLDS = 4


@dataclass(frozen=True)
class Settings:
    C: float | str = "auto"
    class_weight: Any = None
    threshold: float | None = None
    tokenizer: Split = None
    random_state: Any = 0

    def checked(self) -> "Settings":
        automatic = isinstance(self.C, str) and self.C == "auto"
        return replace(
            self,
            C=self.C if automatic else checks.positive("C", self.C, "'auto' or "),
            threshold=checks.threshold(self.threshold),
            random_state=checks.seed_of(self.random_state),
        )

    def describe(self, classes: np.ndarray) -> dict[str, Any]:
        """JSON values. A dict of class weights becomes a list, in the order of the classes."""
        weights = self.class_weight
        if not (weights is None or isinstance(weights, str)):
            weights = [float(weights.get(name, 1)) for name in classes.tolist()]
        return {"C": self.C, "class_weight": weights, "random_state": self.random_state}


def train(
    texts: Any,
    labels: Any,
    settings: Settings,
    *,
    sample_weight: Any = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> LinearModel:
    settings = settings.checked()
    with Workers(threads) as workers:
        progress("scanning", 0)
        data = TrainingSet.read(
            texts,
            labels,
            Tokenizer(settings.tokenizer),
            workers,
            sample_weight=sample_weight,
            class_weight=settings.class_weight,
            edges=True,
        )
        data.weights /= data.weights.max()  # only their ratios matter; this keeps the mean finite
        data.weights /= data.weights.mean()
        progress("counting", 0.15)
        model = _fit(data, settings, workers, progress)
    progress("done", 1)
    return model


def holdout_share(n_rows: int, n_classes: int) -> float:
    """Enough rows to fit three weights, without a large array of scores."""
    return min(0.12, max(3000 / n_rows, 0.04), 4e6 / n_classes / n_rows)


def _fit(
    data: TrainingSet, settings: Settings, workers: Workers, progress: Progress
) -> LinearModel:
    n_classes, seed = len(data.classes), settings.random_state
    folds = Folds(data.corpora, data.labels, n_classes, workers, seed)
    features = Features.count(data.corpora, workers)
    data.corpora = []  # frees the tokens
    evidence = []

    def fit_without(low: float, high: float, features: Features, progress: Progress) -> JointFit:
        held = folds.held(low, high)
        scored = np.flatnonzero(held & folds.original).astype(np.int32)
        fit = JointFit(data, features, held, workers, seed)
        evidence.append([*fit.solve(settings.C, scored, progress), scored])
        return fit

    progress("weighing", 0.35)
    if len(data) < CROSS_VALIDATE_BELOW_ROWS:
        for fold in range(N_FOLDS):
            fit_without(fold / N_FOLDS, (fold + 1) / N_FOLDS, features.copy(), silent)
        fit = fit_without(0, 0, features, progress)
    else:
        fit = fit_without(0, holdout_share(len(data), n_classes), features, progress)

    progress("calibrating", 0.85)
    maxent, multinomial, rows = map(np.concatenate, zip(*evidence, strict=True))
    log_priors = np.log(np.bincount(data.labels, data.weights) / len(data))
    mix = fit_blend(maxent, multinomial, log_priors, data.labels[rows], data.weights[rows])
    weights, bias = fit.finish(mix[0], mix[1])
    fallback = (np.diff(log_priors) if n_classes == 2 else log_priors).astype(np.float32)
    bias[: len(fallback)] += mix[2] * fallback
    return LinearModel(
        tokenizer=data.tokenizer,
        classes=data.classes,
        field_names=data.field_names,
        threshold=settings.threshold,
        settings=settings.describe(data.classes),
        notes={"C": fit.c, "blend": mix.tolist()},
        vocabularies=features.vocabularies,
        weighting=fit.weighting,
        weights=weights,
        bias=bias,
        fallback=fallback,
    )
