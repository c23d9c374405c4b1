"""Term scores, marginal relevance and the context graph, on generated text."""

import pytest

from bench.corpora import generate
from fastme import ContextExpander, TermSelector, TextClassifier, Vectorizer, term_scores


@pytest.fixture(scope="module")
def short():
    return generate(10_000, classes=20, mean_words=20)


@pytest.fixture(scope="module")
def counts(short):
    return Vectorizer(min_df=2).fit_transform(short.texts)


@pytest.mark.parametrize("criterion", ["chi2", "ig"])
def test_term_scores(benchmark, short, counts, criterion):
    assert benchmark(term_scores, counts, short.labels, criterion).max() > 0


def test_marginal_relevance(benchmark, short, counts):
    selector = TermSelector("ece", 2000, mmr_lambda=0.5)
    assert len(benchmark(selector.fit, counts, short.labels).order_) == 2000


def test_context_graph(benchmark, counts):
    assert benchmark(ContextExpander().fit, counts).neighbors(0)


def test_expansion(benchmark, counts):
    assert benchmark(ContextExpander().fit(counts).transform, counts).nnz > counts.nnz


def test_fit_with_unlabelled_text(benchmark, short):
    few = short.take(range(400))
    assert benchmark(TextClassifier().fit, *few, unlabeled=short.texts[400:]).neighbors("ba")
