"""What MixtureClassifier and NgramClassifier share."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from fastme.estimators.base import TextClassifierBase
from fastme.feed import Targets
from fastme.models.base import TextModel
from fastme.models.bayes.partial_fit import Learner, PartialFitState


class GenerativeClassifier(TextClassifierBase):
    _learner: ClassVar[type[Learner]]

    def _train(self, X: Any, targets: Targets, **own: Any) -> None:
        super()._train(X, targets, **own)
        self.__dict__.pop("increments_", None)

    def partial_fit(
        self, X: Any, y: Any = None, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Learns from one more batch, which may bring new words and labels, or hold one class.

        X and y are what `fit` takes. `classes` adds labels that have no row yet, and y must be
        among them. A batch that is refused changes nothing. What has been counted is kept by
        pickle, but not by `save`, and `fit` keeps none.
        """
        state = vars(self).get("increments_")
        if state is None and "model_" in vars(self):
            raise ValueError(
                "this model lacks the counts that partial_fit adds to, since neither fit nor a "
                "model file keeps them; give a new estimator all its rows through partial_fit, "
                "and keep it with pickle"
            )
        learner = self._learner(self._settings())
        with self._open_job(checkpoint=None, scheduler=None) as job:
            state = state or PartialFitState(learner)
            self.increments_ = state.add(learner, X, y, classes, sample_weight, job)
        self.__dict__.pop("model_", None)
        return self

    @cached_property
    def model_(self) -> TextModel:
        """`fit` sets it. After `partial_fit`, it is made when it is first needed."""
        if "increments_" not in vars(self):
            raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit")
        try:
            return self.increments_.model(self.n_jobs)
        except ValueError as error:  # too few rows so far; `hasattr` must not fail for that
            raise NotFittedError(str(error)) from error

    def _fitted(self) -> TextModel:
        self.model_  # noqa: B018 (its error says more than the base class's)
        return super()._fitted()

    @property
    def classes_(self) -> np.ndarray:
        return self.increments_.classes if "increments_" in vars(self) else self._fitted().classes

    def _model(self) -> Any:
        return self._fitted()

    def predict_joint_log_proba(self, X: Any) -> np.ndarray:
        """log p(row, class) over the known words, shape (n_rows, n_classes)."""
        return self._model().predict_joint_log_proba(X, self.n_jobs)
