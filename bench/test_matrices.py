"""Text to matrices, and the estimators that work on them."""

import numpy as np
import pytest

import fastme
from bench.tasks import Measure, Task

VECTORIZERS = {
    "unigrams": {},
    "tfidf-bigrams": {"ngram_range": (1, 2), "weighting": "tfidf", "min_df": 2},
    "characters": {"char_ngram_range": (3, 5)},
}


@pytest.mark.parametrize("settings", VECTORIZERS)
def test_vectorizer_fit_transform(measure: Measure, task: Task, settings: str) -> None:
    matrix = measure(fastme.Vectorizer(**VECTORIZERS[settings]).fit_transform, task.train.texts)
    assert matrix.nnz > 3 * matrix.shape[0] == 3 * len(task.train.texts)


def test_vectorizer_transform(measure: Measure, task: Task) -> None:
    vectorizer = fastme.Vectorizer(ngram_range=(1, 2))
    expected = vectorizer.fit_transform(task.train.texts)
    assert (measure(vectorizer.transform, task.train.texts) != expected).nnz == 0


def test_maxent_fit(measure: Measure, task: Task) -> None:
    train, test = task.tfidf
    task.assert_learned(measure(fastme.MaxEnt(C=30).fit, train, task.train.labels).predict(test))


def test_maxent_predict(measure: Measure, task: Task) -> None:
    train, test = task.tfidf
    task.assert_learned(measure(fastme.MaxEnt(C=30).fit(train, task.train.labels).predict, test))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("solver", ["gis", "iis", "lbfgs"])
def test_ten_iterations(measure: Measure, task: Task, solver: str) -> None:
    model = fastme.MaxEnt(30, solver=solver, max_iter=10)
    objectives = measure(model.fit, task.tfidf[0], task.train.labels).objectives_
    assert objectives[-1] < objectives[0]


def test_cluster(measure: Measure, task: Task) -> None:
    likelihoods = measure(fastme.MultinomialMixture(n_init=1).fit, task.counts).log_likelihoods_
    assert likelihoods[-1] > likelihoods[0]


@pytest.mark.parametrize("criterion", ["chi2", "ig"])
def test_term_scores(measure: Measure, task: Task, criterion: str) -> None:
    scores = measure(fastme.term_scores, task.counts, task.train.labels, criterion)
    assert scores.max() > 3 * np.median(scores) > 0


@pytest.mark.parametrize("mmr_lambda", [None, 0.5], ids=["ranked", "mmr"])
def test_term_selector(measure: Measure, task: Task, mmr_lambda: float | None) -> None:
    k = task.counts.shape[1] // 4
    selector = fastme.TermSelector("ece", k, mmr_lambda=mmr_lambda)
    assert measure(selector.fit_transform, task.counts, task.train.labels).shape[1] == k


def test_context_graph(measure: Measure, task: Task) -> None:
    assert measure(fastme.ContextExpander().fit, task.counts).neighbors(0)


def test_estimate_phi(measure: Measure, task: Task) -> None:
    assert 0 < measure(fastme.ContextExpander(phi="em").fit, task.counts).phi_ < 1


def test_expansion(measure: Measure, task: Task) -> None:
    expander = fastme.ContextExpander().fit(task.counts)
    assert measure(expander.transform, task.counts).nnz > task.counts.nnz


def test_crmr(measure: Measure, task: Task) -> None:
    matrix = measure(fastme.CRMRVectorizer(k=200, gamma=0.1).fit_transform, *task.train)
    assert matrix.shape == (len(task.train.texts), 200)


def test_crmr_in_shards(measure: Measure, large: Task, sharded: dict[str, int]) -> None:
    """A sample then proposes the graph's links, and every row counts towards them."""
    matrix = measure(fastme.CRMRVectorizer(k=200, **sharded).fit_transform, *large.train)
    assert matrix.shape == (len(large.train.texts), 200)
