"""scikit-learn's checks of a matrix, ending in CSR."""

from typing import Any

from scipy.sparse import csr_matrix, issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data


def as_csr(estimator: BaseEstimator, X: Any, *, fitting: bool) -> csr_matrix:
    """Records or checks the number and names of the features. Kernels check the entries."""
    if not fitting:
        if _is_ready(estimator, X):
            return X
        check_is_fitted(estimator)
    X = validate_data(estimator, X, reset=fitting, accept_sparse="csr", ensure_all_finite=False)
    return X if issparse(X) else csr_matrix(X.astype(float, copy=False))


def _is_ready(estimator: BaseEstimator, X: Any) -> bool:
    """The usual case, in which scikit-learn's checks would take longer than a small prediction."""
    return (
        type(X) is csr_matrix
        and X.dtype.kind == "f"
        and X.shape[0] > 0
        and X.shape[1] == getattr(estimator, "n_features_in_", None)
        and not hasattr(estimator, "feature_names_in_")
    )
