"""Fragos, Maistros and Skourlas's weighted maximum entropy classifier."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.utils import Tags

from fastme.estimators.base import TextClassifierBase, keep_parameters
from fastme.feed import Targets
from fastme.models import weighted_maxent
from fastme.text.tokenizer import Split


class WeightedMaxEntClassifier(TextClassifierBase):
    """Maximum entropy on a list of words a class: those with the largest χ² for it.

    Lists of labels, or an indicator matrix, make each label a yes/no problem. With one label a row,
    the classes compete in one problem.

    Parameters
    ----------
    n_features : int
        The length of each class's list of words.
    weighting : "chi2", "binary" or "count"
        A feature's value when its word occurs: the word's χ², 1, or its count in the text.
    solver : "iis", "gis" or "lbfgs"
    max_iter : None or int
        With no prior, the number of iterations, which regularises the model: by default 60, 500
        and 10 for those solvers. Under a prior, their limit: by default 1,000.
    sigma : None or float
        The standard deviation of a Gaussian prior on each weight.
    tol : float
        Under a prior, stops when the objective is proved within this fraction of its optimum.
    stop_words : "english", None or a list of words to drop
    numbers : "drop", "keep" or "mask"
        What becomes of words that hold a digit; "mask" turns each into "0".
    threshold : None or float
        Single-label: `predict` gives None where the best probability is lower, or no listed word
        occurs. Multi-label: the probability that a label must reach, by default 0.5; a text
        with no listed word gets none.
    max_vocabulary, tokenizer, n_jobs, memory, checkpoint, scheduler, warm_start, verbose
        As for `TextClassifier`.

    Attributes
    ----------
    features_ : for each class, a dict from its words to what each adds to its score
    objectives_ : for each problem, the objective after each iteration
    n_iter_ : (n_problems,)
    """

    _package = weighted_maxent

    def __init__(
        self,
        n_features: int = 2000,
        *,
        weighting: str = "chi2",
        solver: str = "iis",
        max_iter: int | None = None,
        sigma: float | None = None,
        tol: float = 1e-3,
        stop_words: Iterable[str] | None = "english",
        numbers: str = "drop",
        max_vocabulary: int | str = "auto",
        threshold: float | None = None,
        tokenizer: Split = None,
        n_jobs: int | None = None,
        memory: int | str | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        scheduler: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        keep_parameters(self, locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "WeightedMaxEntClassifier":
        """X is a list, iterator, array or column of texts; tuples or a frame hold fields.

        X may also be `fastme.Files`, which hold their own labels.
        """
        self._train(X, Targets(y, sample_weight))
        return self

    def _model(self) -> weighted_maxent.WeightedMaxEntModel:
        model = self._fitted()
        assert isinstance(model, weighted_maxent.WeightedMaxEntModel)
        return model

    def decision_function(self, X: Any) -> np.ndarray:
        """(n_rows, n_classes); for two exclusive classes, the log odds of the second."""
        model = self._model()
        scores, _ = model.scores(X, self.n_jobs)
        return scores if model.multilabel or scores.shape[1] > 2 else np.diff(scores)[:, 0]

    @property
    def features_(self) -> list[dict[str, float]]:
        return self._model().feature_lists()

    @property
    def objectives_(self) -> list[np.ndarray]:
        return self._model().objectives

    @property
    def n_iter_(self) -> np.ndarray:
        return np.array([len(history) for history in self.objectives_])
