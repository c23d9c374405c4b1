"""Fits the default, changes one setting at a time on held-out rows, and fits the winner.

The default comes first: it times a fit, and it is the answer if nothing beats it in time.
"""

import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from statistics import NormalDist
from typing import Any

import numpy as np

from fastme import checks
from fastme.data.reading import read_training_set
from fastme.data.training_set import TrainingSet
from fastme.evaluation.examples import Examples
from fastme.evaluation.labelled import LabelledFiles
from fastme.evaluation.overlap import training_share
from fastme.execution.job import Job
from fastme.execution.progress import Progress, silent
from fastme.execution.threads import Workers
from fastme.feed import Targets
from fastme.io.reading.files import Files
from fastme.models import default
from fastme.models.base import TextModel
from fastme.models.default import DefaultModel, Settings
from fastme.models.settings import SearchPoint
from fastme.solvers.weights import DenseWeights
from fastme.tuning.deadline import Clock, Deadline, OutOfTime
from fastme.tuning.metrics import METRICS, gain_of, value_of
from fastme.tuning.result import Tuning
from fastme.tuning.trials import (
    FOLDS,
    Held,
    Split,
    cross_validation,
    prepared,
    sample_of,
)

WANTED_TRIALS = 20  # fewer folds, and then fewer rows, make time for so many
FEWEST_SAMPLED = 2000  # rows
# The splits' tokens together: as many as the budget has room for in the costliest trial, within
# these bounds.
BYTES_BESIDE, BYTES_A_TOKEN, SPLIT_TOKENS = 550_000_000, 120, (2_000_000, 12_000_000)
FEWEST_HELD = 30
MOST_ROUNDS = 3
STEP = 1.0  # the standard errors by which a change must gain for the search to go on from it
FALSE_ALARMS = 0.1  # the chance that any candidate passes for better when none is
SLACK, LAST_SHARE = 1.5, 0.05  # kept for the final fit: so many times its cost, and of the budget

Changes = dict[str, Any]


def tune(
    texts: Any,
    targets: Targets,
    settings: Settings,
    job: Job,
    *,
    seconds: float,
    metric: str | None = None,
    validation: Any = None,
    fixed: Collection[str] = (),
    clock: Clock = time.monotonic,
    progress: Progress = silent,
) -> tuple[TextModel, Tuning]:
    """The model that `default.train_model` gives for `settings` with the result's `changes`.

    `validation` is Files or (texts, labels). The settings named in `fixed` are not searched.
    """
    deadline = Deadline(checks.positive("seconds", seconds), clock, progress)
    if metric is not None:
        checks.choice("metric", metric, METRICS)
    pair = isinstance(validation, tuple | list) and len(validation) == 2
    if not (validation is None or pair or isinstance(validation, Files)):
        raise TypeError("validation must be a pair (texts, labels), or fastme.Files")
    try:
        guard = deadline.guard("fitting the default")
        data = read_training_set(default.input_spec(settings), texts, targets, job, guard)
        usual = "micro_f1" if data.sets else "accuracy" if data.soft is None else "log_loss"
        result = Tuning(metric or usual)
        model = data.fit(_fit_best, settings, result, validation, fixed, deadline)
    except OutOfTime as error:
        raise ValueError(
            f"{seconds:g} seconds are too few for even one fit, which got as far as "
            f"'{error}'; allow more, or train without tuning"
        ) from None
    result.seconds = deadline.spent()
    return model, result


def _fit_best(
    data: TrainingSet,
    settings: Settings,
    result: Tuning,
    validation: Any,
    fixed: Collection[str],
    deadline: Deadline,
) -> TextModel:
    began = deadline.spent()
    model = default.fit(prepared(data, False, data.progress), settings)
    fit_seconds, automatic = deadline.spent() - began, _resolved(settings, model)
    search = Search(replace(settings, **automatic), result, deadline, fit_seconds, data.workers)
    data.stamp(model)
    held = None if validation is None else _validation(validation, model, data)
    search.run(data, held, fixed)
    changes = search.winner()
    del search, held
    if not changes:
        return model
    if data.sets and data.n_tokens >= default.LONG_TEXT * len(data) and "lead" in automatic:
        # Otherwise the final fit would choose it afresh.
        changes = {"lead": automatic["lead"]} | changes
    final = prepared(data, "class_weight" in changes, deadline.guard("fitting the best"))
    try:
        model = default.fit(final, replace(settings, **changes))
    except OutOfTime:
        result.verdict = f"there was no time left to fit {changes}, which did better"
        return model
    result.changes, result.verdict = changes, ""
    return model


def _resolved(settings: Settings, model: DefaultModel) -> Changes:
    """What the automatic settings came to on all the rows; on a part they might differ."""
    found = {"C": model.notes["C"], "lead": model.vocabularies[0].lead}
    found["ngram_weight"] = default.NGRAM_WEIGHTS[isinstance(model.weights, DenseWeights)]
    found["char_ngrams"] = max((terms.gram_range for terms in model.vocabularies), key=bool)
    return {name: value for name, value in found.items() if getattr(settings, name) == "auto"}


def _validation(given: Any, model: TextModel, data: TrainingSet) -> Held:
    if isinstance(given, Files):
        rows = LabelledFiles.read(given, model.multilabel)
        examples, weights = rows.examples(model), rows.weights
    else:
        examples, weights = Examples.read(given[0], given[1], model), None
    if training_share(model, examples, data.workers.threads):
        raise ValueError(
            "the validation rows hold the training rows, so the settings that memorise best would "
            "win; give other rows, or leave them out to cross-validate"
        )
    return Held.of_examples(examples, weights, data)


@dataclass
class Search:
    start: Settings
    result: Tuning
    deadline: Deadline
    fit_seconds: float  # of the default, on all the rows
    workers: Workers
    splits: list[Split] = field(default_factory=list)
    unused: Iterator[Split] = field(default_factory=lambda: iter(()))  # folds the search skips
    best: Settings = field(init=False)
    tallies: dict[str, np.ndarray] = field(default_factory=dict)  # by the changes, spelled out
    costs: dict[Any, float] = field(
        default_factory=dict
    )  # by `Settings.counts_key`: the longest trial

    def __post_init__(self) -> None:
        self.best = self.start

    def run(self, data: TrainingSet, validation: Held | None, fixed: Collection[str]) -> None:
        result = self.result
        one_label = not data.sets and data.soft is None
        corpus = len(data), data.n_tokens, one_label, result.metric
        try:
            self._split(data, validation)
            if result.held_rows < FEWEST_HELD:
                result.verdict = f"{result.held_rows} held-out rows are too few to compare settings"
                return
            self._tally(self.start)
            for _ in range(MOST_ROUNDS):
                before = self.best
                for name, setting in Settings.declared().items():
                    values = setting.values(SearchPoint(self.start, self.best, *corpus))
                    if values and name not in fixed:
                        self._vary(name, [getattr(self.start, name), *values])
                if self.best is before:
                    break
        except OutOfTime:
            result.cut_short = True
            return
        with suppress(OutOfTime):
            self._confirm()

    def winner(self) -> Changes:
        """The best changes if they gain beyond noise, allowing for how many were tried."""
        result, changes = self.result, self.best.changed_from(self.start)
        if len(self.tallies) < 2:
            if result.cut_short:
                result.verdict = "there was no time to try other settings"
            return {}
        result.verdict = "no other settings did better beyond noise"
        if not changes:
            return {}
        gain, error = gain_of(result.metric, self._tally(self.best), self._tally(self.start))
        needed = error * NormalDist().inv_cdf(1 - FALSE_ALARMS / (len(self.tallies) - 1))
        result.gain, result.needed = gain, needed
        return changes if gain > needed else {}

    def _split(self, data: TrainingSet, validation: Held | None) -> None:
        guard, seed = self._guard(), self.start.random_state
        guard("splitting", 0)
        data.job.end_stage()
        most_tokens = np.clip((data.job.memory - BYTES_BESIDE) / BYTES_A_TOKEN, *SPLIT_TOKENS)
        spare = self.deadline.left() - self._reserve(self.start)
        fits = spare / WANTED_TRIALS / max(self.fit_seconds, 1e-9)  # of all the rows, in a trial
        fits = min(max(fits, FEWEST_SAMPLED / len(data)), most_tokens / data.n_tokens)
        share = min(fits, data.sample_tokens / data.n_tokens * (0.9 if data.large else 1))
        sample = sample_of(data, share, seed)
        guard("splitting", 0)
        if validation is None:
            n_folds = FOLDS if fits >= 0.75 * FOLDS else 2 if fits >= 1.5 else 1
            self.unused = cross_validation(sample, seed)
            self.splits = list(islice(self.unused, n_folds))
        elif sample.n_tokens:
            self.splits = [Split(sample, validation)]
        for split in self.splits:
            split.data.workers = data.workers.fewer(
                max(1, data.workers.threads // len(self.splits))
            )
        self.result.folds = 0 if validation else len(self.splits)
        self.result.sampled_rows = len(sample) if len(sample) < len(data) else None
        self.result.held_rows = sum(len(split.held.weights) for split in self.splits)

    def _confirm(self) -> None:
        """Compares the best with the start on the other folds too, which lowers the noise."""
        self.splits, guard = [], self._guard()
        if not self.best.changed_from(self.start):
            return
        guard("splitting", 0)
        for split in self.unused:
            pair = self.start, self.best
            for settings, tally in zip(
                pair, [self._measure(split, s, guard) for s in pair], strict=True
            ):
                self._tally(settings)[:] += tally
            self.result.confirming_rows += len(split.held.weights)

    def _measure(self, split: Split, settings: Settings, guard: Progress) -> np.ndarray:
        split.prefer(self.best)
        balanced = "class_weight" in settings.changed_from(self.start)
        return split.tally(settings, balanced, self.result.metric, guard)

    def _vary(self, name: str, values: list[Any]) -> None:
        for value in values:
            rival = replace(self.best, **{name: value})
            gain, error = gain_of(self.result.metric, self._tally(rival), self._tally(self.best))
            if gain > STEP * error and self._reserve(rival) < self.deadline.left():
                self.best = rival

    def _tally(self, settings: Settings) -> np.ndarray:
        changes, metric = settings.changed_from(self.start), self.result.metric
        if (key := repr(changes)) not in self.tallies:
            began, guard = self.deadline.spent(), self._guard()

            def measure(split: Split) -> np.ndarray | OutOfTime:
                try:
                    return self._measure(split, settings, guard)
                except OutOfTime as error:  # so that no fold is left running
                    return error

            tallies = []
            for found in self.workers.map(measure, self.splits):
                if isinstance(found, OutOfTime):
                    raise found
                tallies.append(found)
            tally = self.tallies[key] = np.sum(tallies, axis=0)
            terms, cost = settings.counts_key(), self.deadline.spent() - began
            self.costs[terms] = max(cost, self.costs.get(terms, 1e-9))
            self.result.trials.append((changes, float(value_of(metric, tally.sum(axis=0)))))
        return self.tallies[key]

    def _reserve(self, settings: Settings) -> float:
        """The seconds to keep for fitting these settings on all the rows."""
        ratio = self.costs.get(settings.counts_key(), 1) / self.costs.get(
            self.start.counts_key(), 1
        )
        return SLACK * max(1, ratio) * self.fit_seconds + LAST_SHARE * self.deadline.seconds

    def _guard(self) -> Progress:
        return self.deadline.guard(f"trial {len(self.tallies) + 1}", self._reserve(self.best))
