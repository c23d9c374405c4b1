"""The estimators under contract. A new one is added here, and gets every test that applies."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pytest

import fastme
from tests.toy import LABELS, TEXTS


@dataclass
class Subject:
    """Trains on one label a row. A multi-label subject gets each as a set of one."""

    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    sets: bool = False

    def make(self, **settings):
        return getattr(fastme, self.name)(**self.settings | settings)

    def wrap(self, labels):
        return [[label] for label in labels] if self.sets else labels

    def fit(self, texts=TEXTS, labels=LABELS, sample_weight=None, **settings):
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self.make(**settings).fit(texts, self.wrap(labels), **weights)


CLASSIFIERS = {
    "default": Subject("TextClassifier"),
    "default-sets": Subject("TextClassifier", sets=True),
    "expanded": Subject("TextClassifier", {"expand": True}),
    "wmem": Subject("WeightedMaxEntClassifier"),
    "wmem-sets": Subject("WeightedMaxEntClassifier", sets=True),
    "mixture": Subject("MixtureClassifier"),
    "auto-global": Subject(
        "MixtureClassifier", {"n_components": "auto", "model": "global", "n_init": 1, "max_iter": 4}
    ),
    "plain-bag": Subject(
        "MixtureClassifier", {"n_components": 2, "model": "bag", "smoothing": "additive"}
    ),
    "ngram": Subject("NgramClassifier"),
    "char": Subject("NgramClassifier", {"order": 5, "unit": "char", "smoothing": "witten-bell"}),
}
VECTORIZERS = {
    "vectorizer": Subject("Vectorizer", {"ngram_range": (1, 2), "weighting": "tfidf"}),
    "crmr": Subject("CRMRVectorizer"),
}
ALL = CLASSIFIERS | VECTORIZERS


def each(subjects, but=()):
    """Runs a test once for each subject, leaving out those whose ids are given."""
    chosen = [pytest.param(subjects[name], id=name) for name in subjects if name not in but]
    return pytest.mark.parametrize("subject", chosen)


def outputs(estimator, rows):
    """A classifier's probabilities or a vectorizer's features, dense."""
    if hasattr(estimator, "transform"):
        return estimator.transform(rows).toarray()
    return estimator.predict_proba(rows)


def best(classifier, rows):
    """Each row's likeliest label."""
    return [top[0][0] for top in classifier.top_k(rows, 1)]


def listed(predictions):
    return predictions.tolist() if isinstance(predictions, np.ndarray) else predictions
