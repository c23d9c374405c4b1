"""What MixtureClassifier and NgramClassifier share."""

from types import ModuleType
from typing import Any

import numpy as np

from fastme.estimators.base import TextClassifierBase
from fastme.progress import training_bar


class GenerativeClassifier(TextClassifierBase):
    def _train(self, recipe: ModuleType, X: Any, y: Any, **data: Any) -> None:
        """`recipe` has `train`, and `Settings` named like this estimator's parameters."""
        settings = self.get_params(deep=False)
        threads, verbose = settings.pop("n_jobs"), settings.pop("verbose")
        with training_bar(bool(verbose)) as progress:
            self.model_ = recipe.train(
                X, y, recipe.Settings(**settings), threads=threads, progress=progress, **data
            )

    def _model(self) -> Any:
        return self._fitted()

    def predict_joint_log_proba(self, X: Any) -> np.ndarray:
        """log p(row, class) over the known words, shape (n_rows, n_classes)."""
        return self._model().predict_joint_log_proba(X, self.n_jobs)
