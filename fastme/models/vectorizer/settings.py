"""The settings that `fastme.Vectorizer` describes."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastme import checks
from fastme.checks import OneOf, either
from fastme.models.settings import ModelSettings, setting

DTYPES = ("float32", "float64", "int32", "int64")


def _rows_or_share(name: str, value: Any) -> float:
    """An integer is a number of rows, and a float a share of them."""
    if isinstance(value, float | np.floating):
        return checks.fraction(name, value)
    return checks.whole(name, value, 0)


def _dtype(name: str, value: Any) -> str:
    with suppress(TypeError):
        value = np.dtype(value).name
    return checks.choice(name, value, DTYPES)


@dataclass(frozen=True, kw_only=True)
class Settings(ModelSettings):
    ngram_range: tuple[int, int] = setting((1, 1), checks.ngram_range)
    char_ngram_range: tuple[int, int] | None = setting(
        None, either(None, otherwise=checks.ngram_range)
    )
    min_df: float = setting(1, _rows_or_share)
    max_df: float = setting(1.0, _rows_or_share)
    max_features: int | None = setting(None, either(None, otherwise=checks.whole))
    weighting: str = setting("count", OneOf(("count", "binary", "tfidf")))
    sublinear_tf: bool = setting(False, checks.truth)
    punctuation: bool = setting(True, checks.truth)
    stop_words: str | list[str] | None = setting(None, checks.stop_words)
    dtype: str = setting("float32", _dtype)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.weighting == "tfidf":
            checks.choice("dtype", self.dtype, DTYPES[:2])
        elif self.sublinear_tf:
            raise ValueError("sublinear_tf needs weighting='tfidf'")
