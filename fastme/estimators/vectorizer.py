"""Text to a SciPy CSR matrix."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import TransformerMixin

from fastme.estimators.base import TextEstimator, keep_parameters
from fastme.execution.threads import Workers
from fastme.models import vectorizer
from fastme.text.tokenizer import Split


class Vectorizer(TransformerMixin, TextEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Counts words, word n-grams and character n-grams, with an exact vocabulary.

    Columns are words sorted by their bytes, then n-grams by length, then character n-grams.

    Parameters
    ----------
    ngram_range : (int, int)
        Lengths of word n-grams. Scripts without spaces always get their character bigrams.
    char_ngram_range : None or (int, int)
        Adds the character n-grams of each "<word>".
    min_df, max_df : int or float
        Keeps terms found in this many rows, or this share of them.
    max_features : None or int
        Keeps the terms found in the most rows.
    weighting : "count", "binary" or "tfidf"
        tf-idf is tf · (1 + ln((1 + n) / (1 + df))), with each row scaled to unit length.
    sublinear_tf : bool
        Uses 1 + ln tf in tf-idf.
    punctuation : bool
        Whether each punctuation mark or symbol is a token.
    stop_words : None, "english" or list of str
        Words dropped before n-grams are formed.
    tokenizer, n_jobs
        As for `TextClassifier`.
    dtype : float32, float64, int32 or int64
    """

    _package = vectorizer

    def __init__(
        self,
        ngram_range: tuple[int, int] = (1, 1),
        *,
        char_ngram_range: tuple[int, int] | None = None,
        min_df: float = 1,
        max_df: float = 1.0,
        max_features: int | None = None,
        weighting: str = "count",
        sublinear_tf: bool = False,
        punctuation: bool = True,
        stop_words: Iterable[str] | None = None,
        tokenizer: Split = None,
        dtype: Any = "float32",
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def fit(self, X: Any, y: Any = None) -> "Vectorizer":
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        with Workers(self.n_jobs) as workers:
            self.model_, matrix = vectorizer.train_model(X, self._settings(), workers)
        return matrix

    def transform(self, X: Any) -> Any:
        return self._fitted().transform(X, self.n_jobs)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return self._fitted().names()
