"""Zhang, Wang and Wang's CR-MR: short text to a few expanded features."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from fastme.estimators.base import TextEstimator, keep_parameters
from fastme.models import crmr
from fastme.text.tokenizer import Split


class CRMRVectorizer(TransformerMixin, TextEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Adds to each text the words that usually accompany its own, then keeps k chosen words.

    The result is a float32 CSR matrix of fractional counts, with columns in the order picked.

    Parameters
    ----------
    k : int
        The most columns. Only words of the labelled texts can be picked.
    mmr_lambda : float
        1 picks by expected cross entropy alone; lower values avoid words that overlap.
    phi : float, "em" or "paper"
        The weight of the text itself against its context. "em" estimates it, as `phi_`, but
        no lower than 0.4; "paper" is that estimate without the bound.
    gamma : float
        Weakens a neighbour by exp(−gamma · mean distance in words).
    n_neighbors, n_terms : int
        The most neighbours of a word, and the most context words added to a text.
    select_on : "original" or "expanded"
        The texts that selection counts in. The paper's step 3 implies "expanded".
    min_df : "auto" or int
        Drops words found in fewer rows, labelled or not. "auto" is 2 from 500 rows, else 1.
    stop_words : None, "english" or list of str
    synonyms : None or dict
        Maps a word to the word that replaces it.
    max_vocabulary, tokenizer, n_jobs, memory, checkpoint, scheduler
        As for `TextClassifier`.
    """

    _package = crmr

    def __init__(
        self,
        k: int = 2000,
        *,
        mmr_lambda: float = 0.5,
        phi: float | str = 0.4,
        gamma: float = 0.0,
        n_neighbors: int = 50,
        n_terms: int = 100,
        select_on: str = "original",
        min_df: int | str = "auto",
        stop_words: Iterable[str] | None = None,
        synonyms: Mapping[str, str] | None = None,
        max_vocabulary: int | str = "auto",
        tokenizer: Split = None,
        n_jobs: int | None = None,
        memory: int | str | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        scheduler: Any = None,
    ) -> None:
        keep_parameters(self, locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _fit(self, X: Any, y: Any, unlabeled: Any, transform: bool) -> Any:
        settings = self._settings()
        with self._open_job() as job:
            self.model_, matrix = crmr.train_model(X, y, unlabeled, settings, job, transform)
        return matrix

    def fit(self, X: Any, y: Any = None, unlabeled: Any = None) -> "CRMRVectorizer":
        """`unlabeled` is more texts like X, which only the context graph learns from.

        Either may be `fastme.Files`. As X, those hold their own labels.
        """
        self._fit(X, y, unlabeled, False)
        return self

    def fit_transform(self, X: Any, y: Any = None, unlabeled: Any = None) -> Any:
        return self._fit(X, y, unlabeled, True)

    def transform(self, X: Any) -> Any:
        return self._fitted().transform(X, self.n_jobs)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return self._fitted().names()

    @property
    def phi_(self) -> float:
        return self._fitted().phi

    def neighbors(self, word: str, n: int | None = None) -> list[tuple[str, float]]:
        """(neighbour, p(neighbour | word)), strongest first; empty for an unknown word."""
        return crmr.neighbors(self._fitted(), word, n)

    def expansion(self, text: Any) -> list[tuple[str, float]]:
        """(word, amount added to this text), largest first, before any column is dropped."""
        return self._fitted().expansion(text)
