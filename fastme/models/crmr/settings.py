"""The settings that `fastme.CRMRVectorizer` describes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fastme import checks
from fastme.checks import OneOf, either
from fastme.models.settings import TrainerSettings, setting


def _synonyms(name: str, value: Any) -> dict[str, str] | None:
    if not isinstance(value, Mapping | None):
        raise TypeError(f"{name} must be a dict from each word to the word that replaces it")
    return None if value is None else dict(value)


@dataclass(frozen=True, kw_only=True)
class Settings(TrainerSettings):
    k: int = setting(2000, checks.whole)
    mmr_lambda: float = setting(0.5, checks.fraction)
    phi: float | str = setting(0.4, checks.phi)
    gamma: float = setting(0.0, either(0.0, otherwise=checks.positive))
    n_neighbors: int = setting(50, checks.whole)
    n_terms: int = setting(100, checks.whole)
    select_on: str = setting("original", OneOf(("original", "expanded")))
    min_df: int | str = setting("auto", either("auto", otherwise=checks.whole))
    stop_words: str | list[str] | None = setting(None, checks.stop_words)
    synonyms: dict[str, str] | None = setting(None, _synonyms)
