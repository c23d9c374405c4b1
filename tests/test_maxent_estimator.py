"""MaxEnt: its solvers, its choice among them, and hard input."""

import warnings

import numpy as np
import pytest
from scipy.sparse import csr_matrix, hstack, random as sparse_random
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastme import MaxEnt, Vectorizer
from fastme.models.matrix import maxent as softmax

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
SOLVERS = ["dual", "lbfgs", "iis", "gis"]


def sparse_task(n_classes, n_rows=120):
    rng = np.random.default_rng(n_classes)
    X = normalize(sparse_random(n_rows, 60, 0.08, "csr", random_state=n_classes))
    scores = X @ rng.normal(size=(60, n_classes)) + rng.gumbel(0, 0.4, (n_rows, n_classes))
    return X, scores.argmax(axis=1)


def oracle(X, y, C):
    """scikit-learn's probabilities and weights, with the intercept as a penalised column."""
    X = hstack([csr_matrix(X), np.ones((X.shape[0], 1))]).toarray()
    model = LogisticRegression(
        C=C, fit_intercept=False, solver="newton-cg", tol=1e-10, max_iter=500
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # its line search complains at this tolerance
        model.fit(X, y)
    return model.predict_proba(X), model.coef_


@parametrize_with_checks([MaxEnt()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_reaches_logistic_regressions_optimum(solver, n_classes):
    X, y = sparse_task(n_classes)
    model = MaxEnt(2.0, solver=solver, tol=1e-6, max_iter=5000).fit(X, y)
    probabilities, weights = oracle(X, y, 2.0)
    optimum = (weights**2).sum() / 2 - 2 * np.log(probabilities[np.arange(len(y)), y]).sum()
    assert model.objectives_[-1] == pytest.approx(optimum, 3e-6)
    np.testing.assert_allclose(np.c_[model.coef_, model.intercept_], weights, atol=0.01)
    np.testing.assert_allclose(model.predict_proba(X), probabilities, atol=2e-3)
    assert (model.solver_, model.n_iter_) == (solver, len(model.objectives_))
    assert solver == "dual" or (np.diff(model.objectives_) <= 1e-12 * optimum).all()


@pytest.mark.parametrize("solver", SOLVERS)
def test_no_intercept(solver):
    X, y = sparse_task(3)
    model = MaxEnt(solver=solver, fit_intercept=False, tol=1e-6).fit(X, y)
    wanted = LogisticRegression(fit_intercept=False, tol=1e-8).fit(X, y)
    np.testing.assert_allclose(model.coef_, wanted.coef_, atol=0.01)
    assert model.intercept_.tolist() == [0, 0, 0]


@pytest.mark.parametrize("solver", ["auto", "iis", "gis"])
def test_no_prior_matches_the_observed_expectations(solver):
    rng = np.random.default_rng(0)
    X, y = rng.integers(2, size=(200, 4)), rng.integers(3, size=200)
    model = MaxEnt(np.inf, solver=solver, tol=1e-6, max_iter=5000).fit(X, y)
    np.testing.assert_allclose(X.T @ model.predict_proba(X), X.T @ np.eye(3)[y], atol=1e-3)


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
@pytest.mark.parametrize("C", [1, 100])
def test_auto_solves_dense_unscaled_data(load, C):
    X, y = load(return_X_y=True)
    model = MaxEnt(C).fit(X, y)
    assert model.solver_ == "lbfgs"
    np.testing.assert_allclose(model.predict_proba(X), oracle(X, y, C)[0], atol=0.01)


def test_auto_keeps_dual_ascent_for_unit_rows_only():
    X, y = sparse_task(3)
    assert MaxEnt(30).fit(X, y).solver_ == "dual"
    assert MaxEnt().fit(X * 1000, y).solver_ == "lbfgs"
    assert MaxEnt(1e6).fit(X, y).solver_ == "lbfgs"
    assert MaxEnt(tol=1e-10).fit(X, y).solver_ == "lbfgs"


@pytest.mark.parametrize("n_classes", [2, 3])
def test_lbfgs_carries_on_where_dual_ascent_is_slow(n_classes, monkeypatch):
    monkeypatch.setattr(softmax, "DUAL_PASSES", 4)
    X, y = sparse_task(n_classes)
    model, cold = MaxEnt(20).fit(X, y), MaxEnt(20, solver="lbfgs").fit(X, y)
    assert model.solver_ == "lbfgs"
    assert model.objectives_[4] < cold.objectives_[0]
    assert model.objectives_[-1] == pytest.approx(cold.objectives_[-1], 1e-4)


@pytest.mark.parametrize("solver", ["auto", *SOLVERS])
def test_stopping_short_warns_once(solver):
    with pytest.warns(ConvergenceWarning, match="raise max_iter") as caught:
        model = MaxEnt(50, solver=solver, max_iter=2).fit(*sparse_task(3))
    assert len(caught) == 1 and model.n_iter_ == 2


@pytest.mark.parametrize("solver", SOLVERS)
def test_weights_are_repeated_or_absent_rows(solver):
    X, y = sparse_task(3)
    weights = np.arange(len(y)) % 4
    rows = np.repeat(np.arange(len(y)), weights)
    model = MaxEnt(solver=solver, tol=1e-6, max_iter=5000)
    weighted = model.fit(X, y, weights).coef_
    np.testing.assert_allclose(weighted, model.fit(X[rows], y[rows]).coef_, atol=0.01)


def test_class_weight_multiplies_sample_weight():
    X, y = sparse_task(2)
    wanted = MaxEnt().fit(X, y, np.where(y, 3, 1)).coef_
    np.testing.assert_array_equal(MaxEnt(class_weight={1: 3}).fit(X, y).coef_, wanted)


@pytest.mark.parametrize(
    ("settings", "weight", "message"),
    [
        ({}, -1, "at least 0"),
        ({}, np.nan, "finite"),
        ({}, 1e300, "scale the weights down"),
        ({"C": 0}, 1, "C must be"),
        ({"C": -np.inf}, 1, "C must be"),
        ({"C": np.inf, "solver": "dual"}, 1, "finite C"),
        ({"solver": "sgd"}, 1, "solver must be"),
        ({"class_weight": {0: 0}}, 1, "only one class"),
        ({"class_weight": {0: 0, 1: 0}}, 1, "weight of zero"),
    ],
)
def test_bad_settings(settings, weight, message):
    with pytest.raises(ValueError, match=message):
        MaxEnt(**settings).fit(np.eye(2), [0, 1], [1, weight])


@pytest.mark.parametrize("solver", ["gis", "iis"])
def test_scaling_refuses_negative_features(solver):
    with pytest.raises(ValueError, match="lbfgs"):
        MaxEnt(solver=solver).fit([[1.0], [-1.0]], [0, 1])


@pytest.mark.parametrize(
    ("solver", "C"), [("dual", 1), *((s, C) for s in ("auto", "iis", "gis") for C in (1, np.inf))]
)
def test_a_word_repeated_100000_times(solver, C):
    texts = ["red apple", "ripe pear", "fast car", "old truck", "apple " * 100_000]
    X, y = Vectorizer().fit_transform(texts), ["fruit"] * 2 + ["vehicle"] * 2 + ["fruit"]
    with warnings.catch_warnings():
        warnings.simplefilter("error" if solver == "auto" else "ignore", ConvergenceWarning)
        model = MaxEnt(C, solver=solver).fit(X, y)
    assert np.isfinite(model.coef_).all() and np.isfinite(model.predict_log_proba(X)).all()
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert solver != "auto" or model.predict(X).tolist() == y


@pytest.mark.parametrize("solver", SOLVERS)
def test_an_empty_matrix_learns_the_priors(solver):
    X = csr_matrix((400, 3))
    model = MaxEnt(solver=solver).fit(X, [0, 1, 1, 1] * 100)
    np.testing.assert_allclose(model.predict_proba(X[:1]), [[0.25, 0.75]], atol=0.01)
