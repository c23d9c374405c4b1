"""The settings that `fastme.WeightedMaxEntClassifier` describes."""

from dataclasses import dataclass

from fastme import checks
from fastme.checks import OneOf, either, within
from fastme.models.settings import NUMBERS, NUMBERS_HELP, ClassifierSettings, setting

WEIGHTINGS = OneOf(("chi2", "binary", "count"))
ITERATIONS = {"iis": 60, "gis": 500, "lbfgs": 10}  # with no prior, where the count regularises
MOST_ITERATIONS = 1000  # under a prior


@dataclass(frozen=True, kw_only=True)
class Settings(ClassifierSettings):
    n_features: int = setting(2000, checks.whole, "words a category", metavar="K")
    weighting: str = setting("chi2", WEIGHTINGS, "a feature's value")
    solver: str = setting("iis", OneOf(ITERATIONS), "how the weights are found")
    max_iter: int | None = setting(
        None, either(None, otherwise=checks.whole), "iterations: a count, or with --sigma a limit"
    )
    sigma: float | None = setting(
        None,
        either(None, otherwise=within(checks.positive, 1e-15, 1e15)),
        "a Gaussian prior's standard deviation",
        metavar="S",
    )
    tol: float = setting(1e-3, checks.positive)
    stop_words: str | list[str] | None = setting(
        "english",
        checks.stop_words,
        "do not drop English stop words",
        switches={"--keep-stop-words": None},
    )
    numbers: str = setting("drop", NUMBERS, NUMBERS_HELP)

    @property
    def iterations(self) -> int:
        return self.max_iter or (MOST_ITERATIONS if self.sigma else ITERATIONS[self.solver])
