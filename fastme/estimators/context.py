"""Context reconstruction on a matrix of counts."""

from numbers import Integral
from typing import Any

from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fastme.estimators.matrix_input import as_csr
from fastme.models.matrix import selection
from fastme.pickles import stable


@stable
class ContextExpander(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Mixes each row of counts with the terms that usually accompany its own.

    A row x becomes phi · x + (1 − phi) · sum(x) · q, where q is the distribution of its context.
    `fit` needs no labels. The result is a float32 CSR matrix with the same columns.

    Parameters
    ----------
    n_neighbors, n_terms : int
        The most neighbours of a term, and the most context terms added to a row.
    phi : float, "em" or "paper"
        The weight of the row itself. "em" estimates it, as `phi_`, but
        no lower than 0.4; "paper" is that estimate without the bound.
    n_jobs
        As for `TextClassifier`.
    """

    def __init__(
        self,
        n_neighbors: int = 50,
        *,
        n_terms: int = 100,
        phi: float | str = 0.4,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.n_terms = n_terms
        self.phi = phi
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def fit(self, X: Any, y: Any = None) -> "ContextExpander":
        X = as_csr(self, X, fitting=True)
        self.graph_, self.phi_ = selection.fit_graph(X, **self.get_params(deep=False))
        return self

    def transform(self, X: Any) -> Any:
        X = as_csr(self, X, fitting=False)
        return selection.expand(self.graph_, X, self.n_terms, self.phi_, self.n_jobs)

    def neighbors(self, column: int) -> list[tuple[int, float]]:
        """(neighbour's column, p(neighbour | column)), strongest first."""
        check_is_fitted(self)
        if not isinstance(column, Integral) or not 0 <= int(column) < len(self.graph_):
            raise ValueError(f"column must be from 0 to {len(self.graph_) - 1}, not {column!r}")
        return self.graph_.neighbors(int(column))

    def expansion(self, row: Any) -> list[tuple[int, float]]:
        """(column, amount added), largest first, for a matrix of one row."""
        row = as_csr(self, row, fitting=False)
        return selection.expansion(self.graph_, row, self.n_terms, self.phi_)
