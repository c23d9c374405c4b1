"""Training and prediction with sets of labels."""

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

import fastme
from bench.corpora import Split, generate

pytestmark = pytest.mark.benchmark(max_time=0.5, min_rounds=3)


@pytest.fixture(scope="module")
def tagged() -> Split:
    """Two generated texts a row, and so up to two labels."""
    first, second = (generate(5000, classes=100, seed=seed) for seed in (0, 1))
    texts = [f"{a} {b}" for a, b in zip(first.texts, second.texts, strict=True)]
    return Split(texts, [sorted({*pair}) for pair in zip(first.labels, second.labels, strict=True)])


def test_fit(benchmark: BenchmarkFixture, tagged: Split) -> None:
    assert benchmark(fastme.TextClassifier().fit, *tagged).score(*tagged) > 0.8


def test_predict(benchmark: BenchmarkFixture, tagged: Split) -> None:
    predicted = benchmark(fastme.TextClassifier().fit(*tagged).predict, tagged.texts)
    assert np.mean([a == b for a, b in zip(predicted, tagged.labels, strict=True)]) > 0.8
