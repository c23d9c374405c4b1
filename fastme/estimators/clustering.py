"""Clustering of count vectors by EM."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from fastme.estimators.matrix_input import as_csr
from fastme.models.matrix import clustering
from fastme.models.mixture import Settings
from fastme.pickles import stable


@stable
class MultinomialMixture(DensityMixin, BaseEstimator):
    """A mixture of multinomials over the rows of a count matrix, such as `Vectorizer`'s.

    The parameters are `MixtureClassifier`'s. Of the `n_init` starts, the likeliest is kept.

    Attributes
    ----------
    weights_ : array (n_components,)
    components_ : array (n_components, n_features)
        Each cluster's distribution over the features.
    labels_ : array (n_rows,)
        The cluster of each training row.
    log_likelihoods_ : array (n_iter_,)
        The mean log-likelihood after each step.
    """

    def __init__(
        self,
        n_components: int = 10,
        *,
        smoothing: str = "discount",
        alpha: float = 0.1,
        n_init: int = 3,
        max_iter: int = 30,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.smoothing = smoothing
        self.alpha = alpha
        self.n_init = n_init
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "MultinomialMixture":
        matrix = as_csr(self, X, fitting=True)
        found = clustering.fit(matrix, sample_weight, Settings.among(vars(self)), self.n_jobs)
        self.weights_, self.components_ = found.weights, found.components
        self.log_likelihoods_, self.n_iter_ = found.likelihoods, len(found.likelihoods)
        shares = self._posterior(matrix)[0]
        self.labels_ = shares.argmax(axis=1)
        if clustering.alike(shares):
            advice = (
                "the components came out alike, so the clusters mean nothing. Smoothing is "
                "measured in occurrences: pass raw counts, not TF-IDF or normalised rows"
            )
            warnings.warn(advice, ConvergenceWarning, stacklevel=2)
        return self

    def _posterior(self, matrix: Any) -> tuple[np.ndarray, np.ndarray]:
        return clustering.posterior(matrix, self.weights_, self.components_, self.n_jobs)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: Any) -> np.ndarray:
        return self.predict_proba(X).argmax(axis=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._posterior(as_csr(self, X, fitting=False))[0]

    def score_samples(self, X: Any) -> np.ndarray:
        """Each row's log-likelihood, without the multinomial coefficient."""
        return self._posterior(as_csr(self, X, fitting=False))[1]

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())
