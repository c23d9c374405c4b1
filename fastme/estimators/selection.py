"""Scoring and choosing the columns of a matrix of counts."""

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, issparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from fastme.estimators.matrix_input import as_csr
from fastme.execution.threads import Workers
from fastme.models.matrix import selection
from fastme.models.matrix.rows import checked_rows
from fastme.pickles import stable


def term_scores(
    X: Any, y: Any, criterion: str = "chi2", counts: str = "documents", n_jobs: int | None = None
) -> np.ndarray:
    """One float64 score a column of X; higher is better. It can serve `SelectKBest`.

    `criterion` is "df" (document frequency), "ig" (information gain), "mi" (the largest pointwise
    mutual information with a class), "chi2" (the largest χ² of a class against the rest) or "ece"
    (expected cross entropy). `counts` is "documents" for presence, or "tokens" for X's values.
    """
    if not (issparse(X) and X.format == "csr" and X.ndim == 2 and X.dtype.kind in "biuf"):
        X = check_array(X, accept_sparse="csr", ensure_all_finite=False)
        X = X if issparse(X) else csr_matrix(X.astype(float, copy=False))
    return selection.scores(X, y, criterion, counts, n_jobs)


@stable
class TermSelector(SelectorMixin, BaseEstimator):
    """Keeps the k best columns, in their original order. Empty columns are never kept.

    Parameters
    ----------
    criterion, counts
        As for `term_scores`.
    k : int or "all"
    mmr_lambda : None or float
        With criterion="ece", picks greedily by
        mmr_lambda · ECE(t) − (1 − mmr_lambda) · the largest ECE of t paired with an earlier pick.
    n_jobs
        As for `TextClassifier`.

    Attributes
    ----------
    order_ : the columns kept, best first
    scores_ : the criterion for every column
    """

    def __init__(
        self,
        criterion: str = "chi2",
        k: int | str = 2000,
        *,
        mmr_lambda: float | None = None,
        counts: str = "documents",
        n_jobs: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.k = k
        self.mmr_lambda = mmr_lambda
        self.counts = counts
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: Any) -> "TermSelector":
        X = as_csr(self, X, fitting=True)
        y = y if isinstance(y, list) else column_or_1d(y, warn=True)
        self.order_, _, self.scores_ = selection.select(X, y, **self.get_params(deep=False))
        return self

    def transform(self, X: Any) -> Any:
        if issparse(X) and X.format == "csr" and X.ndim == 2:
            with Workers(self.n_jobs) as workers:
                checked_rows(X, workers)  # SciPy trusts the indices, and would crash on a bad one
        return super().transform(X)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        mask = np.zeros(len(self.scores_), bool)
        mask[self.order_] = True
        return mask
