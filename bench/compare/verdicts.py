"""From pairs of figures (before, after) to a verdict.

A case is measured in passes, each in a new pair of processes, since one process can be a few per
cent slower than its twin for as long as it lives. The first pass only names suspects. They were
picked for looking slow, so their times are judged on the later passes alone.
"""

import math
from dataclasses import dataclass
from statistics import median

Pairs = list[tuple[float, float]]
OK, SUSPECT, REGRESSION = "ok", "unsure", "REGRESSION"

TIME_THRESHOLD = 1.075  # half way to the 15% that must not get through
WORTH_A_LOOK = 1.04
FALSE_ALARM = 1e-4  # the sign test's level, for one case and one clock
CONFIRMATIONS = 3
MOST_PASSES = 6


def ratios(pairs: Pairs) -> list[float]:
    return sorted(after / before for before, after in pairs)


def median_bounds(values: list[float], level: float) -> tuple[float, float]:
    """Bounds on the true median, each wrong with at most that probability, by the sign test."""
    ordered, count = sorted(values), len(values)
    outside, tail = 0, 0
    while (tail := tail + math.comb(count, outside)) / 2**count <= level:
        outside += 1
    return (ordered[outside - 1], ordered[-outside]) if outside else (0.0, math.inf)


@dataclass(frozen=True)
class Clock:
    """A noisy figure, judged by the median of the paired ratios."""

    name: str
    scale: float = 1e3  # to the unit in the name

    @staticmethod
    def clearly_fine(pairs: Pairs) -> bool:
        """Whether the first pass may stop: a slowdown of 12% is all but ruled out."""
        found = ratios(pairs)
        return median(found) <= WORTH_A_LOOK and median_bounds(found, 0.02)[1] < 1.12

    def ratio(self, passes: list[Pairs]) -> float:
        return median(ratios(pooled(passes)))

    def verdict(self, passes: list[Pairs]) -> str:
        ratio, later = self.ratio(passes), passes[1:]
        if ratio <= (WORTH_A_LOOK if len(later) < 2 else TIME_THRESHOLD):
            return OK
        if len(later) < CONFIRMATIONS:
            return SUSPECT
        agreeing = sum(median(ratios(pairs)) > WORTH_A_LOOK for pairs in later)
        significant = median_bounds(ratios(pooled(passes)), FALSE_ALARM)[0] > 1
        return REGRESSION if significant and agreeing >= 0.75 * len(later) else SUSPECT


@dataclass(frozen=True)
class Count:
    """A steady figure, which has to be over its threshold in every one of several passes."""

    name: str
    scale: float
    threshold: float
    slack: float
    passes: int

    def ratio(self, passes: list[Pairs]) -> float:
        before, after = medians(pooled(passes))
        return after / before if before > 0 else math.nan

    def verdict(self, passes: list[Pairs]) -> str:
        for before, after in map(medians, passes):
            if after <= max(before * self.threshold, before + self.slack):
                return OK
        return REGRESSION if len(passes) >= self.passes else SUSPECT


Metric = Clock | Count
WALL, CPU = Clock("wall ms"), Clock("CPU ms")
MEMORY = Count("peak MB", 1, threshold=1.10, slack=4.5, passes=4)  # slack: two huge pages
INSTRUCTIONS = Count("M instructions", 1e-6, threshold=1.05, slack=0, passes=2)


def pooled(passes: list[Pairs]) -> Pairs:
    return [pair for pairs in passes[1:] or passes for pair in pairs]


def medians(pairs: Pairs) -> tuple[float, float]:
    before, after = zip(*pairs, strict=True)
    return median(before), median(after)
