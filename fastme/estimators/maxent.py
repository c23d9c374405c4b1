"""Softmax regression on a matrix."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import column_or_1d

from fastme.arrays import log_softmax
from fastme.estimators.matrix_input import as_csr
from fastme.models.matrix import maxent
from fastme.pickles import stable


@stable
class MaxEnt(ClassifierMixin, BaseEstimator):
    """Minimises |W|² / 2 + C · Σ weight · −ln p(label | row).

    `C`, `coef_` and the two-class form are those of scikit-learn's `LogisticRegression`, except
    that the intercept is penalised like any other weight.

    Parameters
    ----------
    C : float
        Inverse regularisation: the variance of a Gaussian prior. Infinity for none.
    solver : "auto", "dual", "lbfgs", "iis" or "gis"
        "auto" is dual coordinate ascent for sparse rows of moderate length, and L-BFGS for other
        input or where that is slow to converge. The scaling solvers need features of at least 0.
    fit_intercept : bool
    tol : float
        Stops when the objective is proved to be within this fraction of its optimum; with no
        prior, when each feature's expectation is this close to its observed value, as a fraction
        of its column's total.
    max_iter : int
        The most iterations.
    class_weight : None, "balanced" or dict
    warm_start : bool
        Whether `fit` starts from the last fit's weights. X may have more columns, after the old
        ones, and y other classes. The optimum is that of a fresh fit on the same rows.
    n_jobs, random_state
        As for `TextClassifier`.

    Attributes
    ----------
    coef_ : (n_classes, n_features), or (1, n_features) for two classes
    intercept_ : (n_classes,) or (1,)
    objectives_ : the objective after each of the `n_iter_` iterations
    solver_ : the solver that ran last
    """

    classes_: np.ndarray
    coef_: np.ndarray
    intercept_: np.ndarray

    def __init__(
        self,
        C: float = 1.0,
        *,
        solver: str = "auto",
        fit_intercept: bool = True,
        tol: float = 1e-4,
        max_iter: int = 1000,
        class_weight: str | Mapping[Any, float] | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.C = C
        self.solver = solver
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = self.solver in ("gis", "iis")
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "MaxEnt":
        settings, start = self.get_params(deep=False), None
        if settings.pop("warm_start") and hasattr(self, "coef_"):
            start = self.classes_, self.coef_, self.intercept_
            if (shape := getattr(X, "shape", None) or np.shape(X))[1:] < self.coef_.shape[1:]:
                raise ValueError(
                    f"a warm start needs the {self.coef_.shape[1]:,} earlier columns, with any new "
                    f"ones after them, but X has the shape {shape}"
                )
        X = as_csr(self, X, fitting=True)
        y = y if isinstance(y, list) else column_or_1d(y, warn=True)
        fit = maxent.fit(X, y, sample_weight, start=start, **settings)
        self.classes_, self.coef_, self.intercept_ = fit.classes, fit.coefficients, fit.intercepts
        self.objectives_, self.n_iter_ = np.array(fit.objectives), len(fit.objectives)
        self.solver_ = fit.solver
        if not fit.converged:
            remedy = "use solver='auto'"
            if self.solver in ("auto", "lbfgs"):
                remedy = "scale the features, lower C"
            warnings.warn(
                f"MaxEnt did not reach tol={self.tol} in {self.n_iter_} iterations; "
                f"{remedy}, or raise max_iter or tol",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        X = as_csr(self, X, fitting=False)
        return maxent.decision_scores(X, self.coef_, self.intercept_, self.n_jobs)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        return log_softmax(self.decision_function(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        return self.classes_.take(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))
