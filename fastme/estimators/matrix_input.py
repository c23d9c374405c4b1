"""scikit-learn's checks of a matrix, ending in CSR."""

from typing import Any

from scipy.sparse import csr_matrix, issparse
from sklearn.utils.validation import check_is_fitted, validate_data


def as_csr(estimator: Any, X: Any, *, fitting: bool) -> Any:
    """Records or checks the number and names of the features. Kernels check the entries."""
    if not fitting:
        check_is_fitted(estimator)
    X = validate_data(estimator, X, reset=fitting, accept_sparse="csr", ensure_all_finite=False)
    return X if issparse(X) else csr_matrix(X.astype(float, copy=False))
