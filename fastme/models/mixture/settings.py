"""The settings that `fastme.MixtureClassifier` describes."""

from dataclasses import dataclass

from fastme import checks
from fastme.checks import OneOf, either, within
from fastme.models.settings import NUMBERS, NUMBERS_HELP, ClassifierSettings, setting

MODELS = OneOf(("local", "global", "bag", "source", "target"))
SMOOTHINGS = OneOf(("discount", "additive"))
MOST_COMPONENTS = 10_000


@dataclass(frozen=True, kw_only=True)
class Settings(ClassifierSettings):
    n_components: int | str = setting(
        10,
        either("auto", otherwise=within(checks.whole, 1, MOST_COMPONENTS)),
        "for each class, or auto",
        flag="--components",
    )
    model: str = setting("local", MODELS, "how the fields are combined", flag="--bilingual")
    smoothing: str = setting("discount", SMOOTHINGS, "of the words' probabilities")
    alpha: float = setting(
        0.1, within(checks.positive, 1e-12, 1e12), "what additive smoothing adds", metavar="A"
    )
    n_init: int = setting(3, checks.whole, "random starts", flag="--restarts")
    max_iter: int = setting(15, checks.whole, "from each start", flag="--em-steps")
    numbers: str = setting("mask", NUMBERS, NUMBERS_HELP)
    random_state: int = setting(0, checks.seed)

    @property
    def edges(self) -> bool:
        """Whether word 0 is kept for the texts' end token."""
        return self.smoothing == "discount"
