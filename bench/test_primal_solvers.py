"""The primal solvers and the paper's model, on generated text."""

import pytest

from bench import corpora
from fastme import MaxEnt, Vectorizer, WeightedMaxEntClassifier


@pytest.fixture(scope="module")
def split():
    return corpora.generate(5000)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("solver", ["gis", "iis", "lbfgs"])
def test_ten_iterations(benchmark, split, solver):
    matrix = Vectorizer(weighting="tfidf").fit_transform(split.texts)
    model = benchmark(MaxEnt(30, solver=solver, max_iter=10).fit, matrix, split.labels)
    assert model.objectives_[-1] < model.objectives_[0]


@pytest.mark.parametrize("solver", ["gis", "iis"])
def test_yes_no_problems(benchmark, split, solver):
    model = WeightedMaxEntClassifier(solver=solver, max_iter=30)
    benchmark(model.fit, split.texts, [[label] for label in split.labels])
    assert set(model.n_iter_) == {30}
