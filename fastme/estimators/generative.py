"""What MixtureClassifier and NgramClassifier share."""

from typing import Any

import numpy as np

from fastme.estimators.base import TextClassifierBase


class GenerativeClassifier(TextClassifierBase):
    def _model(self) -> Any:
        return self._fitted()

    def predict_joint_log_proba(self, X: Any) -> np.ndarray:
        """log p(row, class) over the known words, shape (n_rows, n_classes)."""
        return self._model().predict_joint_log_proba(X, self.n_jobs)
