"""Untidy and extreme matrices, for the estimators that take one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix, issparse

import fastme
from bench.corpora import generate

ESTIMATORS = {
    **{
        solver: lambda solver=solver, **more: fastme.MaxEnt(0.1, solver=solver, **more)
        for solver in ("auto", "dual", "lbfgs", "iis", "gis")
    },
    "mixture": lambda **more: fastme.MultinomialMixture(3, **more),
    "expander": fastme.ContextExpander,
    "selector": lambda **more: fastme.TermSelector(k=10, **more),
    "mmr": lambda **more: fastme.TermSelector("ece", 10, mmr_lambda=0.5, **more),
}
pytestmark = pytest.mark.parametrize("make", ESTIMATORS.values(), ids=ESTIMATORS)


@pytest.fixture
def task():
    texts, labels = generate(90, 3, 5, 40)
    return fastme.Vectorizer().fit_transform(texts), labels


def outputs(estimator, X):
    found = (getattr(estimator, "predict_proba", None) or estimator.transform)(X)
    return found.toarray() if issparse(found) else found


def test_wide_unsorted_and_repeated_indices(make, task):
    X, y = task
    runs = zip(X.indptr, X.indptr[1:], strict=False)
    order = np.concatenate([np.tile(np.arange(a, b)[::-1], 2) for a, b in runs])
    odd = csr_matrix((X.data[order] / 2, X.indices[order], 2 * X.indptr), X.shape)
    odd.indices, odd.indptr = odd.indices.astype(np.int64), odd.indptr.astype(np.int64)
    assert_allclose(outputs(make().fit(odd, y), odd), outputs(make().fit(X, y), X), atol=1e-4)
    assert_array_equal(odd.indices, X.indices[order])  # the caller's matrix is left alone


@pytest.mark.parametrize("index", [-1, None, 2**32])
def test_an_index_out_of_range_is_an_error(make, task, index):
    X, y = task
    model = make().fit(X, y)
    X.indices = X.indices.astype(np.int64)
    X.indices[5] = index or X.shape[1]
    for call in (lambda: make().fit(X, y), lambda: outputs(model, X)):
        with pytest.raises(ValueError, match="column index"):
            call()


@pytest.mark.filterwarnings("ignore::UserWarning")  # a solver may say that it stopped short
def test_a_term_in_every_row_and_counts_near_a_billion(make, task):
    X, y = task[0].toarray().astype(np.int64), task[1]
    X[:, 0], X[::7, 1] = 10**9, 2 * 10**9
    first, second = (outputs(make(n_jobs=threads).fit(X, y), X) for threads in (1, 7))
    assert np.isfinite(first).all()
    assert_array_equal(first, second)


def test_no_rows(make, task):
    with pytest.raises(ValueError, match="0 sample|no rows"):
        make().fit(task[0][:0], [])
