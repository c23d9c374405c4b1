"""The main job through the public interface: count, solve, train, predict, save and load."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

import fastme
from bench.corpora import Split, generate

pytestmark = pytest.mark.benchmark(max_time=0.5, min_rounds=3)


def assert_learned(predicted: Any, truth: Split) -> None:
    """Speed counts only if the answers are right; guessing gets half at best."""
    assert np.mean(np.asarray(predicted) == truth.labels) > 0.8


@pytest.fixture(scope="module")
def texts() -> list[str]:
    return generate(10_000).texts


@pytest.fixture(scope="module")
def classifier(corpus: Split) -> Any:
    return fastme.TextClassifier().fit(*corpus)


@pytest.mark.parametrize("weighting", ["count", "tfidf"])
@pytest.mark.parametrize("ngrams", [1, 2], ids=["unigrams", "bigrams"])
def test_vectorizer_fit_transform(
    benchmark: BenchmarkFixture, texts: list[str], ngrams: int, weighting: str
) -> None:
    vectorizer = fastme.Vectorizer(ngram_range=(1, ngrams), weighting=weighting)
    assert benchmark(vectorizer.fit_transform, texts).shape[0] == len(texts)


def test_vectorizer_transform(benchmark: BenchmarkFixture, texts: list[str]) -> None:
    vectorizer = fastme.Vectorizer(ngram_range=(1, 2))
    expected = vectorizer.fit_transform(texts)
    assert (benchmark(vectorizer.transform, texts) != expected).nnz == 0


def test_maxent_fit(benchmark: BenchmarkFixture, corpus: Split, unseen: Split) -> None:
    vectorizer = fastme.Vectorizer(ngram_range=(1, 2), min_df=2, weighting="tfidf")
    X = vectorizer.fit_transform(corpus.texts)
    model = benchmark(fastme.MaxEnt(C=30).fit, X, corpus.labels)
    assert_learned(model.predict(vectorizer.transform(unseen.texts)), unseen)


def test_classifier_fit(benchmark: BenchmarkFixture, corpus: Split, unseen: Split) -> None:
    model = benchmark(fastme.TextClassifier().fit, *corpus)
    assert_learned(model.predict(unseen.texts), unseen)


def test_predict_batch(benchmark: BenchmarkFixture, classifier: Any, unseen: Split) -> None:
    assert_learned(benchmark(classifier.predict, unseen.texts), unseen)


def test_predict_one_row(benchmark: BenchmarkFixture, classifier: Any, unseen: Split) -> None:
    (label,) = benchmark(classifier.predict, unseen.texts[:1])
    assert label == classifier.predict(unseen.texts)[0]


def test_save(benchmark: BenchmarkFixture, classifier: Any, tmp_path: Path) -> None:
    path = tmp_path / "model.fastme"
    benchmark(classifier.save, path)
    assert path.stat().st_size > 0


def test_load(benchmark: BenchmarkFixture, classifier: Any, unseen: Split, tmp_path: Path) -> None:
    path = tmp_path / "model.fastme"
    classifier.save(path)
    assert_learned(benchmark(fastme.load, path).predict(unseen.texts), unseen)
