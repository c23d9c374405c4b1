"""Training the weighted maximum entropy model."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fastme.arrays import Rows, largest, offsets_of
from fastme.data.reading import InputSpec, read_training_set
from fastme.data.training_set import TrainingSet
from fastme.data.vocabulary import sampled_terms
from fastme.execution.job import Job
from fastme.execution.progress import Progress, silent
from fastme.execution.threads import Workers
from fastme.features.class_counts import Members
from fastme.features.class_sums import sum_by_class
from fastme.features.counts import count_terms, first_columns
from fastme.feed import Targets
from fastme.models.base import TextModel
from fastme.models.warm_start import checked_start
from fastme.models.weighted_maxent import _scores
from fastme.models.weighted_maxent.model import WeightedMaxEntModel
from fastme.models.weighted_maxent.settings import Settings
from fastme.models.weighted_maxent.words import drop_unlisted, find_words
from fastme.solvers.primal import lines
from fastme.solvers.primal.columns import columns_for
from fastme.solvers.primal.objective import Objective
from fastme.solvers.primal.solve import OnStep, solve
from fastme.store.levels import as_levels
from fastme.text.tokenizer import Tokenizer

MOST_SCORES = 1 << 28  # rows × exclusive classes of a whole corpus, held as dense float64
RAREST = 1e-12  # the prior of a label that no row has

WordList = tuple[np.ndarray, np.ndarray]  # words, and a value for each


@dataclass
class Solved:
    """One solved problem."""

    lists: list[WordList]  # for each class, its words and their weights
    objectives: list[float]
    converged: bool


def _table(words: np.ndarray, lists: list[WordList]) -> np.ndarray:
    """One line for each of `words`, which hold those of all the lists, and one column a list."""
    table, order = np.zeros((len(words), len(lists))), np.argsort(words)
    for column, (own, values) in enumerate(lists):
        table[order[np.searchsorted(words, own, sorter=order)], column] = values
    return table


class Trainer:
    """The counts that all the problems share."""

    def __init__(self, data: TrainingSet, settings: Settings, workers: Workers) -> None:
        self.settings, self.weights, self.n_classes = settings, data.weights, len(data.classes)
        if not 1e-15 <= data.weights.max() <= 1e15:  # χ² multiplies five sums of weights
            raise ValueError("the largest sample weight must be from 1e-15 to 1e15; scale them all")
        self.vocabularies = sampled_terms(data, find_words)
        n_columns = int(first_columns(self.vocabularies)[-1])
        matrix = data.count(count_terms, self.vocabularies, n_columns)
        data.free_tokens()
        self.rows = data.sets.rows if data.sets else np.arange(len(data), dtype=np.int32)
        self.labels = data.sets.labels if data.sets else data.labels
        count = partial(sum_by_class, matrix=matrix, weights=data.weights, tokens=True)
        self.inside = count("classes", members=data.members, n_classes=self.n_classes)[0]
        one_class = Members(np.zeros(len(data), np.int32))
        self.totals = count("totals", members=one_class, n_classes=1)[0].term_totals(workers)
        self.checkpoint = matrix.checkpoint
        self.columns = columns_for(matrix, binary=settings.weighting != "count")

    def select(self, label: int) -> WordList:
        """The class's words, rising, and their features' values. Ties go to the earlier word."""
        own = slice(self.inside.starts[label], self.inside.ends[label])
        inside = np.zeros(len(self.totals))
        inside[self.inside.columns[own]] = self.inside.counts[own]
        chi2 = _scores.chi_square(inside, self.totals, inside.sum(), self.totals.sum())
        k = min(self.settings.n_features, len(chi2))
        words = np.flatnonzero(largest(chi2, k) & (chi2 > 0))
        return words, chi2[words] if self.settings.weighting == "chi2" else np.ones(len(words))

    def objective(
        self,
        name: str,
        lists: list[WordList],
        labels: np.ndarray,
        workers: Workers,
        by_length: bool = False,
    ) -> tuple[np.ndarray, Objective]:
        """The words and the problem of classes with these lists of values."""
        words = np.unique(np.concatenate([own for own, _ in lists]))
        words = self.columns.by_length(words) if by_length else words
        sigma, n_classes = self.settings.sigma, len(lists)
        variance = sigma and sigma**2 * (2 if n_classes == 2 else 1)  # with two, of a difference
        terms: dict[str, Any] = {
            "precision": 1 / variance if variance else 0,
            "scales": _table(words, lists),
            "mask": "observed",
        }
        return words, self.columns.objective(
            name, words, labels, n_classes, self.weights, workers, **terms
        )

    def yes_no(self, label: int, workers: Workers) -> tuple[np.ndarray, Objective]:
        """The label's words and its problem."""
        answers = np.zeros(len(self.weights), np.int32)
        answers[self.rows[self.labels == label]] = 1
        lists = [self.select(label)] * 2
        return self.objective(f"label{label}", lists, answers, workers, by_length=True)

    def _solve(self, objective: Objective, on_step: OnStep) -> Solved:
        """With no lists yet."""
        settings, prior = self.settings, self.settings.sigma is not None
        solution = solve(
            objective,
            settings.solver,
            tol=settings.tol if prior else None,
            max_iter=settings.iterations,
            on_step=on_step,
        )
        return Solved([], solution.objectives, solution.converged)

    def fit_label(self, label: int, workers: Workers, on_step: OnStep) -> Solved:
        words, objective = self.yes_no(label, workers)
        fit = self._solve(objective, on_step)
        return replace(fit, lists=[(words, np.diff(objective.weights * objective.scales)[:, 0])])

    def fit_exclusive(self, workers: Workers, on_step: OnStep) -> Solved:
        lists = workers.map(self.select, range(self.n_classes))
        words, objective = self.objective("exclusive", lists, self.labels, workers)
        fit = self._solve(objective, on_step)
        for label in range(self.n_classes):
            own = objective.mask[:, label]
            added = objective.weights[own, label] * objective.scales[own, label]
            fit.lists.append((words[own], added))
        return fit

    def fit_labels(self, workers: Workers, progress: Progress) -> list[Solved]:
        """Threads that no label needs go to its passes."""
        done = []

        def fit(label: int) -> Solved:
            with Workers(max(1, workers.threads // self.n_classes)) as own:
                solve = partial(self.fit_label, label, own, lambda _: workers.stop_if_closing())
                fitted = self.checkpoint.once(f"label{label}", solve)
            done.append(label)
            progress("fitting", len(done) / self.n_classes)
            return fitted

        return self.columns.side_by_side(workers).map(fit, range(self.n_classes))

    def lists(self, fits: list[Solved]) -> Rows:
        """One line for each class: its words and their weights."""
        words, weights = zip(*(own for fit in fits for own in fit.lists), strict=True)
        offsets = offsets_of([len(own) for own in words])
        return Rows(
            offsets[:-1],
            offsets[1:].copy(),
            np.concatenate(words).astype(np.int32),
            np.concatenate(weights).astype(np.float32),
            len(self.totals),
        )


def input_spec(settings: Settings, start: TextModel | None = None) -> InputSpec:
    merge_i = not start or start.tokenizer.merge_i
    tokenizer = Tokenizer(settings.tokenizer, False, settings.numbers, merge_i=merge_i)
    return InputSpec(settings, tokenizer.without(settings.stop_words), multilabel=True)


def train_model(
    texts: Any,
    targets: Targets,
    settings: Settings,
    job: Job,
    progress: Progress = silent,
    *,
    start: TextModel | None = None,
) -> WeightedMaxEntModel:
    spec = replace(input_spec(settings, start), partial=start is not None)
    data = read_training_set(spec, texts, targets, job, progress)
    if not (data.sets or data.large) and len(data) * len(data.classes) > MOST_SCORES:
        raise ValueError(
            f"{len(data):,} rows × {len(data.classes):,} classes is past this model's limit "
            f"of {MOST_SCORES:,}; use the default model"
        )
    if start := checked_start(start, WeightedMaxEntModel, data):
        from fastme.models.weighted_maxent.warm_start import fit_warm

        return data.fit(fit_warm, settings, start)
    return data.fit(fit, settings)


def fit(data: TrainingSet, settings: Settings) -> WeightedMaxEntModel:
    """It uses up the data's tokens."""
    workers, progress = data.workers, data.progress
    trainer = Trainer(data, settings, workers)
    if data.sets:
        fits = trainer.fit_labels(workers, progress)
    else:
        fits = [trainer.fit_exclusive(workers, partial(progress, "fitting"))]
    lists = trainer.lists(fits)
    evidence = trainer.totals / data.weights.mean()
    vocabularies, kept = drop_unlisted(trainer.vocabularies, lists, workers, evidence)
    return WeightedMaxEntModel(
        tokenizer=data.tokenizer,
        classes=data.classes,
        field_names=data.field_names,
        threshold=settings.threshold,
        label_form=data.sets.form if data.sets else None,
        cutoffs=np.full(len(data.classes), 0.5) if data.sets else None,
        settings=settings.describe(),
        notes={"unconverged": sum(not fit.converged for fit in fits)},
        vocabularies=vocabularies,
        features=lines.transpose(lists),
        fallback=_priors(data),
        evidence=as_levels(evidence[kept]),
        objectives=[np.array(fit.objectives) for fit in fits],
    )


def _priors(data: TrainingSet) -> np.ndarray:
    """As scores."""
    totals = data.class_totals(data.weights)
    total = data.weights.sum() if data.sets else totals.sum()
    shares, others = totals / total, (total - totals) / total
    return np.log(shares.clip(RAREST)) - (np.log(others.clip(RAREST)) if data.sets else 0)
