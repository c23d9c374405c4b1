"""The default model's settings. `fastme.TextClassifier` describes them.

Tuning tries them in the order in which they are declared, so the likeliest gains come first.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fastme import checks
from fastme.checks import OneOf, either, within
from fastme.models.settings import ClassifierSettings, SearchPoint, setting

CRITERIA = OneOf(("df", "ig", "mi", "chi2", "ece", "mmr"))
NGRAM_WEIGHTS = {True: 1.0, False: 0.6}  # ngram_weight="auto", by whether the weights are dense
LONG_TEXT = 48  # mean tokens a row, from which a text's opening can differ from its body
# Character n-grams multiply the counts, so a corpus of more tokens than this does not try them.
SEARCHED_CHAR_NGRAMS = {(3, 5): 1_000_000, (2, 5): 1_000_000, (4, 4): 4_000_000}
SIZE_HEADROOM = 1500  # bytes of max_size that stay free for a threshold and notes set later

_term_weight = within(checks.positive, 0.01, 100)


def size_limit(name: str, value: Any) -> int:
    """Refuses before any training what no model could meet."""
    if (limit := checks.size(name, value)) <= SIZE_HEADROOM:
        raise ValueError(f"{name}={limit:,} bytes is too small for any model; try a unit: '2MB'")
    return limit


def _class_weight(name: str, value: Any) -> Any:
    if isinstance(value, Mapping | None) or (isinstance(value, str) and value == "balanced"):
        return value
    raise ValueError(f"{name} must be None, 'balanced' or a dict, not {value!r}")


def _balancing(at: SearchPoint) -> list[str]:
    return ["balanced"] * (at.metric == "macro_f1" and at.one_label and not at.start.class_weight)


def _char_ngrams(at: SearchPoint) -> list[tuple[int, int] | None]:
    return [*(own for own, most in SEARCHED_CHAR_NGRAMS.items() if at.n_tokens <= most), None]


@dataclass(frozen=True, kw_only=True)
class Settings(ClassifierSettings):
    class_weight: str | Mapping[Any, float] | None = setting(
        None,
        _class_weight,
        "give every class the same total weight",
        metavar="balanced",
        search=_balancing,
    )
    chi2_power: float = setting(
        0.2,
        checks.fraction,
        "the power of 1 + χ² in term weights",
        metavar="P",
        search=(0.35, 0.5, 0.1),
    )
    ngram_weight: float | str = setting(
        "auto",
        either("auto", otherwise=_term_weight),
        "the weight of word n-grams; a word's is 1",
        metavar="W",
        search=(0.3, 0.6, 1.0, 1.4),
    )
    min_df: int = setting(
        2, checks.whole, "how often an n-gram must occur", search=(1,), changes_counts=True
    )
    char_ngrams: tuple[int, int] | str | None = setting(
        "auto",
        either("auto", None, otherwise=checks.ngram_range),
        "lengths of character n-grams, or none",
        metavar="A-B",
        search=_char_ngrams,
        changes_counts=True,
    )
    char_weight: float = setting(
        0.5,
        _term_weight,
        "the weight of character n-grams",
        metavar="W",
        search=lambda at: (0.3, 0.8) if at.best.char_ngrams else (),
    )
    word_ngrams: int = setting(
        2,
        within(checks.whole, 1, checks.LONGEST_NGRAM),
        "the most words in a term",
        search=lambda at: () if at.start.expand is True else (1, 3),
        changes_counts=True,
    )
    C: float | str = setting(
        "auto",
        either("auto", otherwise=checks.positive),
        "inverse regularisation",
        flag="-C",
        metavar="C",
        search=lambda at: [float(f"{at.start.C * factor:.2g}") for factor in (5, 0.2)],
    )
    lead: bool | str = setting(
        "auto",
        either("auto", otherwise=checks.boolean),
        "count a text's opening for more",
        switches={"--lead": True, "--no-lead": False},
        search=lambda at: (True, False) if at.n_tokens >= LONG_TEXT * at.n_rows else (),
        changes_counts=True,
    )
    max_features: int | None = setting(
        None, either(None, otherwise=checks.whole), "keep the K best terms", metavar="K"
    )
    criterion: str = setting("mmr", CRITERIA, "how --max-features picks them")
    max_size: int | None = setting(
        None,
        either(None, otherwise=size_limit),
        "the largest the model file may be, such as 2MB",
        metavar="SIZE",
    )
    expand: bool | str = setting(
        "auto",
        either("auto", otherwise=checks.boolean),
        "learn which words occur together, even without --unlabeled",
        switches={"--expand": True},
    )
    generative: bool = setting(
        True,
        checks.truth,
        "with several text columns, never add language models",
        switches={"--no-generative": False},
    )
    random_state: int = setting(0, checks.seed)
