"""What the estimators that take text share."""

import os
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from fastme import checks
from fastme.estimators.measuring import MeasuringMixin
from fastme.execution.opening import is_dask, open_job, usual_scheduler
from fastme.execution.progress import training_bar
from fastme.models import explain as explanations
from fastme.models.base import Model, TextModel


class TextEstimator(BaseEstimator):
    """An estimator whose fitted state is one `Model`, kept as `model_`."""

    model_: Any
    n_jobs: int | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _fitted(self) -> Any:
        try:
            return self.model_
        except AttributeError:
            raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a model file for `fastme.load` and the command line, by an atomic rename."""
        self._fitted().save(path)

    @classmethod
    def _from_model(cls, model: Model) -> "TextEstimator":
        """The estimator that would fit this model."""
        settings = {"tokenizer": model.tokenizer.split, **model.settings}
        if isinstance(model, TextModel):
            settings["threshold"] = model.threshold
            if isinstance(settings.get("class_weight"), list):
                weights = zip(model.classes.tolist(), model.settings["class_weight"], strict=True)
                settings["class_weight"] = dict(weights)
        estimator = cls()
        for name, default in estimator.get_params().items():
            value = settings.get(name, default)
            setattr(estimator, name, tuple(value) if value and name.endswith("_range") else value)
        estimator.model_ = model
        return estimator


class TextClassifierBase(MeasuringMixin, ClassifierMixin, TextEstimator):
    """Prediction with any `TextModel`. `threshold` may be changed without fitting again."""

    threshold: float | None

    def _fitted(self) -> TextModel:
        model = TextEstimator._fitted(self)
        if model.threshold != self.threshold:
            model.threshold = checks.threshold(self.threshold)
            model.notes.pop("routing", None)  # it was measured under the old threshold
        return model

    def _train(self, recipe: ModuleType, X: Any, y: Any, **data: Any) -> None:
        """`recipe` has `train`, and `Settings` named like this estimator's parameters."""
        settings = self.get_params(deep=False)
        threads, verbose = settings.pop("n_jobs"), settings.pop("verbose")
        where = {name: settings.pop(name, None) for name in ("memory", "checkpoint", "scheduler")}
        if is_dask(X) and where["scheduler"] is None:
            where["scheduler"] = usual_scheduler()
        if settings.pop("warm_start", False) and hasattr(self, "model_"):
            data["start"] = self.model_
        with open_job(threads, **where) as job, training_bar(bool(verbose)) as progress:
            if is_dask(X):
                from fastme.distributed.frame_feed import FrameFeed

                more = {name: data.pop(name, None) for name in ("sample_weight", "soft_labels")}
                X, y = FrameFeed(job, X, y=y, **more), None
            self.model_ = recipe.train(
                X, y, recipe.Settings(**settings), job=job, progress=progress, **data
            )

    @property
    def classes_(self) -> np.ndarray:
        return self._fitted().classes

    def predict(self, X: Any) -> Any:
        """One label a row; under a threshold, None for a doubtful row or one with no known term."""
        if type(X) is not list and is_dask(X):
            return import_module("fastme.distributed.frames").predict(self._fitted(), X)
        return self._fitted().predict(X, self.n_jobs)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Shape (n_rows, n_classes), in the order of `classes_`."""
        if type(X) is not list and is_dask(X):
            return import_module("fastme.distributed.frames").predict_proba(self._fitted(), X)
        return self._fitted().predict_proba(X, self.n_jobs)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        return self._fitted().predict_log_proba(X, self.n_jobs)

    def top_k(self, X: Any, k: int = 3) -> list[list[tuple[Any, float]]]:
        """For each row, its k likeliest (label, probability) pairs, as plain Python values."""
        return self._fitted().top_k(X, k, self.n_jobs)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy. An abstention is wrong, and so is a set of labels with any mistake."""
        return self._fitted().accuracy(X, y, sample_weight, self.n_jobs)

    def explain(self, text: Any, label: Any = None) -> dict[str, Any]:
        """The words and phrases of one text, or one tuple of fields, for and against a label.

        The label is by default the likeliest. "bias" and the "contribution" of the "terms" add up
        to "score", the log odds of "probability". All values are plain, ready for JSON.
        """
        return explanations.explain(self._fitted(), text, label)

    def top_terms(self, n: int = 10) -> list[dict[str, Any]]:
        """For each class, its "label" and the n "terms" that speak most for it."""
        return explanations.top_terms(self._fitted(), n)
