"""The default model: MaxEnt on χ²-weighted tf-idf, blended with multinomials and calibrated.

docs/default-model.md gives the formulas and the reason for each constant.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fastme import checks
from fastme.data.folds import Folds
from fastme.data.reading import Intake
from fastme.data.token_batches import TEXTS_UP_TO_TOKENS
from fastme.data.training_set import MOST_CELLS, TrainingSet
from fastme.features.terms import Terms
from fastme.models.base import TextModel
from fastme.models.default import per_label
from fastme.models.default import warm_start as warm
from fastme.models.default.features import GRAMS_UP_TO_TOKENS, Features, Recipe, find_terms
from fastme.models.default.joint_fit import fit_jointly
from fastme.models.default.model import LinearModel
from fastme.solvers.dual import LARGEST_COPY
from fastme.store.sizes import size_limit
from fastme.text.corpus import Corpus
from fastme.text.tokenizer import Split, Tokenizer

if TYPE_CHECKING:
    from fastme.models.crmr.contexts import Contexts
    from fastme.models.default.parts.context import Expansion

MOST_DENSE_FLOATS = 1 << 28  # (terms + rows) × classes; past it, classes are fitted one by one
CRITERIA = ("df", "ig", "mi", "chi2", "ece", "mmr")
FEW_CLASSES = 64  # never too many


@dataclass(frozen=True)
class Settings(Recipe):
    C: float | str = "auto"
    class_weight: Any = None
    max_features: int | None = None
    criterion: str = "mmr"
    max_vocabulary: int | str = "auto"
    max_size: int | str | None = None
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
            **self.checked_recipe(),
            max_features=None if most is None else checks.whole("max_features", most),
            max_vocabulary=checks.vocabulary(self.max_vocabulary),
            max_size=None if self.max_size is None else size_limit(self.max_size),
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
        apart = ("class_weight", "threshold", "tokenizer", *self.unchanged())
        return {"class_weight": weights} | {k: v for k, v in vars(self).items() if k not in apart}


def intake(settings: Settings) -> Intake:
    tokenizer, weights = Tokenizer(settings.tokenizer), settings.class_weight
    return Intake(settings, tokenizer, edges=True, multilabel=True, soft=True, class_weight=weights)


def train(
    texts: Any,
    labels: Any,
    settings: Settings,
    *,
    unlabeled: Any = None,
    start: TextModel | None = None,
    **run: Any,
) -> TextModel:
    """`run` is as for `Intake.open`."""
    settings = settings.checked()
    with intake(settings).open(texts, labels, **run) as data:
        data.weights = of_mean_one(data.weights)
        data.confirm_unlabeled(unlabeled)
        if start := warm.earlier_model(start, data, settings, unlabeled):
            return data.fit(fit, settings, None, None, start)
        contexts = None if unlabeled is None else _contexts(data, settings, unlabeled)
        return data.fit(fit, settings, contexts)


def of_mean_one(weights: np.ndarray) -> np.ndarray:
    weights = weights / weights.max()  # only their ratios matter; this keeps the mean finite
    weights /= weights.mean()
    return weights


def fit(
    data: TrainingSet,
    settings: Settings,
    contexts: "Contexts | None" = None,
    cached: Callable[..., Features] | None = None,
    start: LinearModel | None = None,
) -> TextModel:
    """It uses up the data's tokens. `cached` stands in for `find_features`."""
    in_full: Callable[[], TextModel] = partial(_fit_in_full, data, settings, contexts, cached)
    if start:
        in_full = partial(warm.fit_warm, data, settings, start)
    if settings.max_size is None:
        return in_full()
    from fastme.models.shrink import shrink

    sample = data.on_sample("rescaling", _rescaling_rows)
    model = in_full()
    model.notes |= {"columns": data.columns} if data.columns else {}  # they take room too
    data.progress("shrinking", 0.95)
    return shrink(model, settings.max_size, sample, data.workers.threads)


def _rescaling_rows(data: TrainingSet) -> list[Corpus]:
    from fastme.models.default.rescaling import sample_of

    return sample_of(data.corpora, len(data.classes))


def _fit_in_full(
    data: TrainingSet,
    settings: Settings,
    contexts: "Contexts | None",
    cached: Callable[..., Features] | None,
) -> TextModel:
    data.progress("counting", 0.15)
    n_classes, seed, n_tokens = len(data.classes), settings.random_state, data.n_tokens
    folds = data.folds(seed)
    expansion = _expansion(data, settings, contexts)
    if data.large:
        features = _sampled_features(data, folds, settings, expansion)
    else:
        features = (cached or find_features)(data, folds, settings, expansion)
    floats = (features.matrix.n_columns + len(data) * (not data.large)) * n_classes
    one_by_one = bool(data.sets) or (floats > MOST_DENSE_FLOATS and n_classes > FEW_CLASSES)
    if not one_by_one:
        data.expect(_dense_bytes(floats) + (expansion.n_bytes if expansion else 0))
    data.free_tokens()
    for terms in features.vocabularies:
        terms.free_table()

    data.progress("weighing", 0.35)
    model = partial(
        LinearModel,
        tokenizer=data.tokenizer,
        classes=data.classes,
        field_names=data.field_names,
        threshold=settings.threshold,
        settings=settings.describe(data.classes),
        vocabularies=features.vocabularies,
        graph=expansion.saved_graph(features.vocabularies) if expansion else None,
    )
    if one_by_one:
        if expansion:
            raise ValueError(
                "there are too many classes and terms for expansion; leave out the unlabelled text"
            )
        return model(**per_label.fit_per_label(data, features, folds, settings.C, seed, settings))
    plain = not (expansion or settings.max_features or data.soft is not None)
    several = len(features.vocabularies) > 1 and n_tokens <= TEXTS_UP_TO_TOKENS
    data.texts = data.texts if settings.generative and plain and several else None
    fields, held_scores = fit_jointly(data, features, folds, settings.C, seed, settings, expansion)
    if data.texts is None:
        return model(**fields)
    from fastme.models.default.parts.ngram import add_ngrams

    data.progress("trying n-grams", 0.9)
    return add_ngrams(model(**fields), data, folds, held_scores, data.workers)


def _dense_bytes(floats: int) -> int:
    """What the solver's copies of the weights take beyond the usual."""
    return 4 * ((2 if floats <= LARGEST_COPY else 1) * floats - 2 * min(floats, MOST_CELLS))


def _contexts(data: TrainingSet, settings: Settings, unlabeled: Any) -> "Contexts | None":
    if not (settings.expand is True or (settings.expand and unlabeled is not None)):
        return None
    if data.sets:
        raise ValueError("expansion and unlabelled text need one label a row, not label sets")
    if settings.word_ngrams != 2:
        raise ValueError("expansion and unlabelled text need word_ngrams=2")
    from fastme.models.default.parts.context import contexts_of

    return contexts_of(data, unlabeled)


def _expansion(
    data: TrainingSet, settings: Settings, contexts: "Contexts | None"
) -> "Expansion | None":
    if not (contexts := contexts or _contexts(data, settings, None)):
        return None
    from fastme.models.default.parts.context import Expansion

    return Expansion(data, contexts, settings.random_state)


def find_features(
    data: TrainingSet, folds: Folds, settings: Settings, expansion: "Expansion | None"
) -> Features:
    """For data that has `corpora`."""
    grams_up_to = per_label.GRAMS_UP_TO_TOKENS if data.sets else GRAMS_UP_TO_TOKENS
    terms = find_terms(data, settings, grams_up_to)
    features = Features.of(data, expansion.widen(terms) if expansion else terms)
    if settings.lead == "auto":
        features = per_label.with_lead_if_better(data, features, folds, settings.random_state)
    if not settings.max_features:
        return features
    from fastme.models.default.selection import select_features

    spare = expansion.commonest(features.vocabularies) if expansion else None
    held = folds.last_held(len(data.classes))
    return select_features(data, features, held, settings.max_features, settings.criterion, spare)


def _sampled_features(
    data: TrainingSet, folds: Folds, settings: Settings, expansion: "Expansion | None"
) -> Features:
    """For a large corpus."""
    held = folds.last_held(len(data.classes))
    terms = data.on_sample("terms", _sample_terms, settings, without=held)
    if expansion and not settings.max_features:
        terms = expansion.widen(terms)
    return Features.of(data, terms)


def _sample_terms(sample: TrainingSet, settings: Settings) -> list[Terms]:
    vocabularies = find_features(
        sample, sample.folds(settings.random_state), settings, None
    ).vocabularies
    return [replace(terms) for terms in vocabularies]  # without their tables
