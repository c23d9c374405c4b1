"""What the estimators that take text share."""

import os
import warnings
from contextlib import AbstractContextManager
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import Tags

from fastme import checks
from fastme.estimators.measuring import MeasuringMixin
from fastme.execution.job import Job
from fastme.execution.opening import is_dask, open_job, usual_scheduler
from fastme.execution.progress import training_bar
from fastme.feed import Targets
from fastme.models.base import Model, TextModel
from fastme.models.explain import explain, top_terms
from fastme.pickles import stable


def keep_parameters(estimator: BaseEstimator, arguments: dict[str, Any]) -> None:
    """For `__init__`, given its `locals()`. scikit-learn wants each argument kept as it is."""
    vars(estimator).update((name, value) for name, value in arguments.items() if name != "self")


@stable
class TextEstimator(BaseEstimator):
    """An estimator whose fitted state is one `Model`, kept as `model_`."""

    _package: ModuleType  # the model's folder
    model_: Any
    n_jobs: int | None

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A setting that is newer than the pickle has its default."""
        super().__setstate__(self._package.Settings.defaults() | state)

    def _settings(self) -> Any:
        return self._package.Settings.among(vars(self))

    def _open_job(self, **given: Any) -> AbstractContextManager[Job]:
        where = {name: vars(self).get(name) for name in ("memory", "checkpoint", "scheduler")}
        return open_job(self.n_jobs, **where | given)

    def __sklearn_tags__(self) -> Tags:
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
        estimator = cls(**vars(cls._package.Settings.of_model(model)))
        estimator.model_ = model
        return estimator


class TextClassifierBase(MeasuringMixin, ClassifierMixin, TextEstimator):
    """Prediction with any `TextModel`. `threshold` may be changed without fitting again."""

    threshold: float | None
    scheduler: Any
    verbose: bool

    def _fitted(self) -> TextModel:
        model = TextEstimator._fitted(self)
        if model.threshold != self.threshold:
            model.threshold = checks.threshold(self.threshold)
            model.notes.pop("routing", None)  # it was measured under the old threshold
        return model

    def _train(self, X: Any, targets: Targets, **own: Any) -> None:
        """`own` are the keywords of the model's `train_model`."""
        settings, where = self._settings(), {}
        if is_dask(X) and self.scheduler is None:
            where["scheduler"] = usual_scheduler()
        if vars(self).get("warm_start") and hasattr(self, "model_"):
            own["start"] = self.model_
        with self._open_job(**where) as job, training_bar(bool(self.verbose)) as progress:
            if is_dask(X):
                from fastme.distributed.frame_feed import FrameFeed

                more = {"sample_weight": targets.weights, "soft_labels": targets.soft_labels}
                X = FrameFeed(job, X, y=targets.labels, groups=targets.groups, **more)
                targets = Targets()
            self.model_ = self._package.train_model(X, targets, settings, job, progress, **own)
        if advice := self.model_.advice():
            warnings.warn(advice, ConvergenceWarning, stacklevel=3)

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
        return explain(self._fitted(), text, label)

    def top_terms(self, n: int = 10) -> list[dict[str, Any]]:
        """For each class, its "label" and the n "terms" that speak most for it."""
        return top_terms(self._fitted(), n)
