"""Choosing the threshold that answers the most rows at a wanted precision.

The precision seen above a threshold flatters it, since the threshold was picked for looking good.
So a threshold qualifies only if the Clopper-Pearson lower bound on its precision does.
"""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from fastme.data.folds import design_effect, units_of
from fastme.data.relatives import sizes_of
from fastme.evaluation.counts import percent, ratio
from fastme.evaluation.scores import Scores
from fastme.models.base import TextModel
from fastme.text.tokenizer import Tokenizer

RISK = 0.025  # of one bound: half of 5%, because the best of many thresholds is taken
N_THRESHOLDS = 400
N_EFFECTS = 12  # thresholds at which the design effect is measured; it is interpolated between


def check_precision(value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"precision must be above 0 and below 1, such as 0.95, not {value!r}")
    return float(value)


@dataclass
class Curve:
    """What each of some rising thresholds would do. Every array has one value a threshold."""

    thresholds: np.ndarray
    precision: np.ndarray  # right answers / answers, those to out-of-scope rows included
    lower_bound: np.ndarray
    coverage: np.ndarray  # in-scope rows that get an answer
    recall: np.ndarray  # true labels that are given
    let_in: np.ndarray  # out-of-scope rows that get an answer
    n_rows: int
    n_outside: int
    most_evidence: float  # the answers with no threshold, near-copies counted once
    trained_on: float = 0  # the share of the rows that the model has learnt

    @classmethod
    def measure(
        cls, inside: Scores, outside: Scores | None, tokenizer: Tokenizer, threads: int | None
    ) -> "Curve":
        from scipy.special import betaincinv

        parts = [inside, outside] if outside else [inside]
        found = [part.candidates() for part in parts]
        thresholds = _thresholds(found[0][1][found[0][2]])
        thresholds = thresholds[thresholds > max(part.floor for part in parts)]

        def passing(scores: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
            reached = np.searchsorted(thresholds, scores, "right")
            return np.bincount(reached, weights, len(thresholds) + 1)[:0:-1].cumsum()[::-1]

        answers, hits, texts, text_hits = np.zeros((4, len(thresholds)))
        for part, (rows, scores, right) in zip(parts, found, strict=True):
            relatives = part.examples.relatives(tokenizer, threads)
            share = ((relatives.copies == relatives.shortest) / sizes_of(relatives.copies))[rows]
            if part is inside:
                where = rows, part.examples.strata, units_of(relatives, part.examples.strata)
                effect = _design_effects(thresholds, scores, right, share, *where)
            answers += passing(scores)
            hits += passing(scores[right])
            texts += passing(scores, share)
            text_hits += passing(scores, share * right)
        # Copies of a text are no new evidence, but a much-repeated mistake still costs each time.
        precision = ratio(hits, answers)
        sure, texts = np.minimum(precision * texts, text_hits) / effect, texts / effect
        answered = [ratio(passing(p.confidence[p.known]), p.scored.sum()) for p in parts]
        return cls(
            thresholds,
            precision,
            betaincinv(sure, texts - sure + 1, RISK),
            answered[0],
            ratio(hits, inside.scored[inside.examples.truth.rows].sum()),
            answered[1] if outside else np.zeros(len(thresholds)),
            int(inside.scored.sum()),
            int(outside.scored.sum()) if outside else 0,
            float(text_hits.max(initial=0)),
        )

    def find(self, precision: float) -> dict[str, Any] | None:
        """The lowest threshold that is shown to reach `precision`, with what was measured."""
        good = np.flatnonzero(self.lower_bound >= check_precision(precision))
        if self.trained_on or not len(good):
            return None
        at = good[0]
        routing = {
            "wanted_precision": float(precision),
            "threshold": float(self.thresholds[at]),
            "precision": float(self.precision[at]),
            "lower_bound": float(self.lower_bound[at]),
            "coverage": float(self.coverage[at]),
            "recall": float(self.recall[at]),
            "rows": self.n_rows,
        }
        if self.n_outside:
            routing["out_of_scope_rows"] = self.n_outside
            routing["out_of_scope_accepted"] = float(self.let_in[at])
        return routing

    def choose(self, precision: float) -> dict[str, Any]:
        if routing := self.find(precision):
            return routing
        raise ValueError(self.why_not(precision))

    def why_not(self, precision: float) -> str:
        if self.trained_on:
            return (
                f"no threshold can be chosen: the model was trained on about {self.trained_on:.0%} "
                "of these rows; use other rows, or cross-validate, as "
                "`fastme train --precision` does"
            )
        message = f"no threshold is shown to reach a precision of {precision:g} on {self.n_rows:,} "
        message += "held-out rows; "
        reachable = math.floor(self.lower_bound.max(initial=0) * 1000) / 1000
        if not reachable or not (best := self.find(reachable)):
            return message + "the model gets next to none of them right"
        message += f"the most is {reachable:g}, answering {best['coverage']:.0%} of them"
        needed = math.ceil(math.log(RISK) / math.log(precision))
        if needed > self.most_evidence:
            message += f" (showing {precision:g} takes at least {needed:,} right answers)"
        return message


def _design_effects(
    thresholds: np.ndarray,
    scores: np.ndarray,
    right: np.ndarray,
    shares: np.ndarray,
    rows: np.ndarray,
    strata: np.ndarray,
    units: np.ndarray,
) -> np.ndarray:
    """For each threshold, how many of its answers are worth one independent one."""
    marks, effects = thresholds[:: len(thresholds) // N_EFFECTS + 1], []
    for mark in marks:
        passed = (scores >= mark) & (shares > 0)
        own = shares[passed]
        misses = (right[passed] - ratio((right[passed] * own).sum(), own.sum())) * own
        answered = np.flatnonzero(np.bincount(rows[passed]))
        residuals = np.bincount(rows[passed], misses)[answered]
        effects.append(design_effect(residuals, strata[answered], units[answered]))
    return np.interp(thresholds, marks, effects) if effects else thresholds


def _thresholds(scores: np.ndarray) -> np.ndarray:
    """Quantiles of the right answers' scores, rounded down to numbers that are easy to type."""
    if not len(scores):
        return scores
    marks = np.quantile(scores, np.linspace(0, 1, N_THRESHOLDS), method="lower")
    nearer_end = np.minimum(marks, 1 - marks).clip(1e-13)
    scales = 10.0 ** (2 - np.floor(np.log10(nearer_end)))
    return np.unique(np.minimum(np.floor(marks * scales) / scales, marks))


def install(model: TextModel, routing: dict[str, Any]) -> None:
    """Makes the model abstain under this threshold, and keeps the measurements with it."""
    model.threshold, model.notes["routing"] = routing["threshold"], routing


def describe(routing: dict[str, Any]) -> str:
    text = (
        f"threshold {routing['threshold']} answers {percent(routing['coverage'])} of "
        f"{routing['rows']:,} held-out rows, with a precision of {percent(routing['precision'])} "
        f"(lower bound {percent(routing['lower_bound'])})"
    )
    if n_outside := routing.get("out_of_scope_rows"):
        text += (
            f"; it lets in {percent(routing['out_of_scope_accepted'])} of the out-of-scope rows, "
            f"which were {n_outside / (n_outside + routing['rows']):.1%} of all"
        )
    return text
