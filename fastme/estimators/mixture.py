"""Civera and Juan's bilingual mixtures of multinomials."""

import os
from typing import Any

import numpy as np

from fastme.estimators.base import keep_parameters
from fastme.estimators.generative import GenerativeClassifier
from fastme.feed import Targets
from fastme.models import mixture
from fastme.text.tokenizer import Split


class MixtureClassifier(GenerativeClassifier):
    """One mixture of multinomials a class, on texts, translation pairs or any number of fields.

    Parameters
    ----------
    n_components : int or "auto"
        For each class. "auto" tries 1 to 100 and takes the lowest validation error.
    model : "local", "global", "bag", "source" or "target"
        One mixture over all fields; one for each; the fields as one text; the first; the last.
    smoothing : "discount" or "additive"
        Absolute discounting with annealing and end tokens, or the paper's plain EM.
    alpha : float
        What "additive" adds to every count. With one component it is `MultinomialNB`'s.
    n_init, max_iter : int
        Random starts, whose log scores are averaged, and EM steps from each.
    numbers : "mask", "keep" or "drop"
        What becomes of words with a digit. "mask" gives them one placeholder, as in the paper.
    max_vocabulary : "auto" or int
        The most terms: the most useful. "auto" keeps all, unless the corpus is large.
    threshold, tokenizer, n_jobs, memory, checkpoint, scheduler, random_state, verbose
        As in `TextClassifier`.
    """

    _package, _learner = mixture, mixture.MixtureLearner

    def __init__(
        self,
        n_components: int | str = 10,
        *,
        model: str = "local",
        smoothing: str = "discount",
        alpha: float = 0.1,
        n_init: int = 3,
        max_iter: int = 15,
        numbers: str = "mask",
        max_vocabulary: int | str = "auto",
        threshold: float | None = None,
        tokenizer: Split = None,
        n_jobs: int | None = None,
        memory: int | str | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        scheduler: Any = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        keep_parameters(self, locals())

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        validation: tuple[Any, Any] | None = None,
        *,
        groups: Any = None,
    ) -> "MixtureClassifier":
        """`validation`, a tuple (texts, labels), is scored after each step and decides "auto".
        Without it, "auto" holds rows out, each of the `groups` on one side."""
        self._train(X, Targets(y, sample_weight, None, groups), validation=validation)
        return self

    @property
    def n_components_(self) -> int:
        return self._model().notes["n_components"]

    @property
    def log_likelihoods_(self) -> np.ndarray:
        """The training rows' mean log p(row, class) after each step."""
        return np.array(self._model().notes["log_likelihoods"])

    @property
    def validation_log_likelihoods_(self) -> np.ndarray:
        """The same for `validation`; empty without it."""
        return np.array(self._model().notes.get("validation_log_likelihoods", []))

    @property
    def validation_errors_(self) -> dict[int, float]:
        """The error of each number of components that "auto" tried."""
        return dict(self._model().notes.get("validation_errors", []))

    def top_words(self, k: int = 10, restart: int = 0) -> list[dict[str, Any]]:
        """Each component's `label`, `component`, `weight` and most typical `words` by field."""
        return self._model().top_words(k, restart)
