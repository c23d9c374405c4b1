"""Classification by n-gram language models."""

import os
from typing import Any

from fastme.estimators.base import keep_parameters
from fastme.estimators.generative import GenerativeClassifier
from fastme.feed import Targets
from fastme.models import ngram
from fastme.text.tokenizer import Split


class NgramClassifier(GenerativeClassifier):
    """One language model a class and field. A pair's score is the sum of its sides'.

    Parameters
    ----------
    order : int
        From 1 to 5.
    smoothing : "kneser-ney" or "witten-bell"
        Both are interpolated. Civera and Juan use the second.
    unit : "word" or "char"
        Scripts written without spaces are read by character in either case.
    numbers : "mask", "keep" or "drop"
        What becomes of words with a digit.
    max_vocabulary : "auto" or int
        The most terms: the most useful. "auto" keeps all, unless the corpus is large.
    threshold, tokenizer, n_jobs, memory, checkpoint, scheduler, verbose
        As in `TextClassifier`.
    """

    _package, _learner = ngram, ngram.NgramLearner

    def __init__(
        self,
        order: int = 2,
        *,
        smoothing: str = "kneser-ney",
        unit: str = "word",
        numbers: str = "mask",
        max_vocabulary: int | str = "auto",
        threshold: float | None = None,
        tokenizer: Split = None,
        n_jobs: int | None = None,
        memory: int | str | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        scheduler: Any = None,
        verbose: bool = False,
    ) -> None:
        keep_parameters(self, locals())

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "NgramClassifier":
        self._train(X, Targets(y, sample_weight))
        return self

    def perplexity(self, X: Any, y: Any = None) -> Any:
        """Of X as a whole, per known token and end mark: an array with one value a class, or with
        `y` one number, each row being scored by its own class."""
        return self._model().perplexity(X, y, self.n_jobs)

    def save_arpa(
        self, path: str | os.PathLike[str], label: Any, field: int | str | None = None
    ) -> None:
        """Writes one class's model. With several fields, give one's name or index."""
        self._model().save_arpa(path, label, field)

    def arpa_tokens(self, text: Any) -> list[str]:
        """The tokens of one text, as another program must be given them to use the ARPA files."""
        return self._model().arpa_tokens(text)
