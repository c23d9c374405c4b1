"""The default model: MaxEnt on χ²-weighted tf-idf, blended with multinomials and calibrated.

docs/default-model.md gives the formulas and the reason for each constant.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fastme.models import checks, per_label
from fastme.models.base import TextModel
from fastme.models.holdout import Folds
from fastme.models.joint_fit import fit_jointly
from fastme.models.linear import LinearModel
from fastme.models.recipe import Features
from fastme.models.training_set import TrainingSet
from fastme.parallel import Workers
from fastme.progress import Progress, silent
from fastme.text.tokenizer import Split, Tokenizer

MOST_DENSE_FLOATS = 1 << 28  # (terms + rows) × classes; past it, classes are fitted one by one
NGRAMS_UP_TO_TOKENS = 2_000_000  # past it, language models cost too much time and space
CRITERIA = ("df", "ig", "mi", "chi2", "ece", "mmr")
FEW_CLASSES = 64  # never too many


@dataclass(frozen=True)
class Settings:
    C: float | str = "auto"
    class_weight: Any = None
    max_features: int | None = None
    criterion: str = "mmr"
    expand: bool | str = "auto"
    generative: bool = True
    threshold: float | None = None
    tokenizer: Split = None
    random_state: Any = 0

    def checked(self) -> "Settings":
        automatic = isinstance(self.C, str) and self.C == "auto"
        if not isinstance(self.expand, bool | np.bool_) and self.expand != "auto":
            raise ValueError(f"expand must be 'auto', True or False, not {self.expand!r}")
        most = self.max_features
        return replace(
            self,
            max_features=None if most is None else checks.whole("max_features", most),
            criterion=checks.choice("criterion", self.criterion, CRITERIA),
            expand=self.expand if isinstance(self.expand, str) else bool(self.expand),
            generative=bool(self.generative),
            C=self.C if automatic else checks.positive("C", self.C, "'auto' or "),
            threshold=checks.threshold(self.threshold),
            random_state=checks.seed_of(self.random_state),
        )

    def describe(self, classes: np.ndarray) -> dict[str, Any]:
        """JSON values. A dict of class weights becomes a list, in the order of the classes."""
        weights = self.class_weight
        if not (weights is None or isinstance(weights, str)):
            weights = [float(weights.get(name, 1)) for name in classes.tolist()]
        plain = ("C", "max_features", "criterion", "expand", "generative", "random_state")
        return {"class_weight": weights} | {name: getattr(self, name) for name in plain}


def train(
    texts: Any,
    labels: Any,
    settings: Settings,
    *,
    sample_weight: Any = None,
    unlabeled: Any = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> TextModel:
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
            multilabel=True,
        )
        data.weights /= data.weights.max()  # only their ratios matter; this keeps the mean finite
        data.weights /= data.weights.mean()
        progress("counting", 0.15)
        model = _fit(data, unlabeled, settings, workers, progress)
    progress("done", 1)
    return model


def _fit(
    data: TrainingSet, unlabeled: Any, settings: Settings, workers: Workers, progress: Progress
) -> TextModel:
    n_classes, seed = len(data.classes), settings.random_state
    folds = Folds(data.corpora, data.labels, n_classes, workers, seed)
    data.copies = folds.copies
    if data.sets:
        features = Features.count(data.corpora, workers, per_label.GRAMS_UP_TO_TOKENS)
        features = per_label.with_lead_if_better(data, features, folds, seed, workers)
    else:
        features = Features.count(data.corpora, workers)
    expansion = None
    if settings.expand is True or (settings.expand and unlabeled is not None):
        if data.sets:
            raise ValueError("expansion and unlabelled text need one label a row, not label sets")
        from fastme.models.expansion import Expansion

        progress("finding contexts", 0.25)
        expansion = Expansion(data, unlabeled, workers, seed)
        features = expansion.widen(features, data.corpora)
    if settings.max_features:
        from fastme.models.fewer_terms import select_features

        *_, (left_out, _, _) = folds.rounds(n_classes)
        spare = expansion.commonest(features.vocabularies) if expansion else None
        features = select_features(
            data, features, left_out, settings.max_features, settings.criterion, workers, spare
        )
    n_tokens = sum(len(corpus.ids) for corpus in data.corpora)
    data.corpora = []  # frees the tokens
    for terms in features.vocabularies:
        terms.free_table()
    progress("weighing", 0.35)
    floats = (features.rows.n_columns + len(data)) * n_classes
    sparse = data.sets or (floats > MOST_DENSE_FLOATS and n_classes > FEW_CLASSES)
    if sparse and expansion:
        raise ValueError(
            "there are too many classes and terms for expansion; leave out the unlabelled text"
        )
    plain = not (sparse or expansion or settings.max_features)
    try_ngrams = settings.generative and plain and len(features.vocabularies) > 1
    held: list[np.ndarray] | None = [] if try_ngrams and n_tokens <= NGRAMS_UP_TO_TOKENS else None
    data.texts = None if held is None else data.texts
    jointly = partial(fit_jointly, expansion=expansion, held_scores=held)
    fit = per_label.fit_per_label if sparse else jointly
    model = LinearModel(
        tokenizer=data.tokenizer,
        classes=data.classes,
        field_names=data.field_names,
        threshold=settings.threshold,
        settings=settings.describe(data.classes),
        vocabularies=features.vocabularies,
        graph=expansion.saved_graph(features.vocabularies) if expansion else None,
        **fit(data, features, folds, settings.C, seed, workers, progress),
    )
    if not held:
        return model
    from fastme.models.with_ngrams import add_ngrams

    progress("trying n-grams", 0.9)
    return add_ngrams(model, data, folds, held[0], workers)
