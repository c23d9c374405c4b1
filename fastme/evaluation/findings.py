"""The outcome of measuring a model."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from fastme.evaluation import review
from fastme.evaluation.overlap import training_share
from fastme.evaluation.routing import Curve
from fastme.evaluation.scores import Scores
from fastme.evaluation.summary import summarize
from fastme.models.base import TextModel
from fastme.text.tokenizer import Tokenizer

SHOWN_MISTAKES = 20


@dataclass(eq=False, repr=False)
class Findings:
    scores: Scores
    outside: Scores | None  # of the out-of-scope texts
    tokenizer: Tokenizer
    threads: int | None
    threshold: float | None = None  # under which the model decided
    folds: int | None = None
    model: TextModel | None = None  # if a fitted one was measured
    reasons: dict[int, list[dict[str, Any]]] = field(default_factory=dict)  # terms, by row

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Every figure, as JSON values."""
        summary = summarize(self.scores) | {"threshold": self.threshold}
        if self.trained_on:
            summary["training_rows"] = self.trained_on
        if self.outside:
            summary["out_of_scope_rows"] = len(self.outside.examples)
            summary["out_of_scope_accepted"] = float(self.outside.answered.mean())
        if self.folds:
            summary |= {"folds": self.folds, "conflicts": self.conflicts, "suspects": self.suspects}
        return summary

    @cached_property
    def curve(self) -> Curve:
        curve = Curve.measure(self.scores, self.outside, self.tokenizer, self.threads)
        curve.trained_on = self.trained_on
        return curve

    @cached_property
    def trained_on(self) -> float:
        """About what share of the rows the model was trained on; 0 if none is recognised."""
        return training_share(self.model, self.scores.examples, self.threads) if self.model else 0.0

    def routing(self, precision: float) -> dict[str, Any]:
        """The threshold for a wanted precision, with what was measured; or a ValueError."""
        return self.curve.choose(precision)

    @cached_property
    def conflicts(self) -> list[list[dict[str, Any]]]:
        """Groups of rows that have the same text and different labels."""
        examples = self.scores.examples
        groups = review.conflicting_rows(
            examples, examples.relatives(self.tokenizer, self.threads).copies
        )
        return [list(map(self.entry, rows)) for rows in groups]

    @cached_property
    def suspects(self) -> list[dict[str, Any]]:
        """Rows that are probably mislabelled, likeliest first."""
        return [
            self.entry(row)
            | {"remedy": remedy, "suggested": self.scores.classes[label], "probability": p}
            for row, remedy, label, p in review.suspect_rows(self.scores)
        ]

    def entry(self, row: int) -> dict[str, Any]:
        examples = self.scores.examples
        text = " | ".join(examples.texts(row))
        return examples.locate(row) | {"text": text, "label": examples.label(row)}

    def explain_mistakes(self, model: TextModel) -> None:
        """Finds the words behind the worst mistakes that lack them, which `model` must have made.
        Doing so after each fold means that no fold's model has to be kept."""
        from fastme.models.explain import explain

        for row in self.scores.worst_mistakes(SHOWN_MISTAKES).tolist():
            if row not in self.reasons:
                label = self.scores.classes[self.scores.rival[row]]
                self.reasons[row] = explain(model, self.scores.examples.row(row), label)["terms"]
