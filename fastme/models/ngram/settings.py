"""The settings that `fastme.NgramClassifier` describes."""

from dataclasses import dataclass

from fastme import checks
from fastme.checks import OneOf, within
from fastme.models.settings import NUMBERS, NUMBERS_HELP, ClassifierSettings, setting

UNITS = OneOf(("word", "char"))
HIGHEST_ORDER = 5


@dataclass(frozen=True, kw_only=True)
class Settings(ClassifierSettings):
    order: int = setting(2, within(checks.whole, 1, HIGHEST_ORDER), f"from 1 to {HIGHEST_ORDER}")
    smoothing: str = setting(
        "kneser-ney", OneOf(("kneser-ney", "witten-bell")), "of the words' probabilities"
    )
    unit: str = setting("word", UNITS, "what the n-grams are made of")
    numbers: str = setting("mask", NUMBERS, NUMBERS_HELP)

    edges = True
