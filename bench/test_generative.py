"""Mixtures and n-gram models: training, prediction and clustering."""

from typing import Any

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

import fastme
from bench.corpora import Split

pytestmark = pytest.mark.benchmark(max_time=0.5, min_rounds=2)


def assert_learned(predicted: np.ndarray, truth: Split) -> None:
    """Guessing gets half at best; with 20 classes the mixture gets about four in five."""
    assert np.mean(predicted == truth.labels) > 0.7


@pytest.fixture(params=["mixture", "trigram"])
def model(request: pytest.FixtureRequest) -> Any:
    if request.param == "mixture":
        return fastme.MixtureClassifier(n_init=1)
    return fastme.NgramClassifier(3)


def test_fit(benchmark: BenchmarkFixture, model: Any, corpus: Split, unseen: Split) -> None:
    assert_learned(benchmark(model.fit, *corpus).predict(unseen.texts), unseen)


def test_predict(benchmark: BenchmarkFixture, model: Any, corpus: Split, unseen: Split) -> None:
    assert_learned(benchmark(model.fit(*corpus).predict, unseen.texts), unseen)


def test_cluster(benchmark: BenchmarkFixture, corpus: Split) -> None:
    counts = fastme.Vectorizer().fit_transform(corpus.texts)
    likelihoods = benchmark(fastme.MultinomialMixture(n_init=1).fit, counts).log_likelihoods_
    assert likelihoods[-1] > likelihoods[0]
