"""The weighted maximum entropy model of Fragos, Maistros and Skourlas (2005); see docs/maxent.md.

Each class has its own list of words: those with the largest χ² on token counts. A word's feature
has its χ² as its value. Each label of multi-label data is a yes/no problem, as in the paper's
experiment; exclusive classes compete in one problem.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fastme.arrays import Rows
from fastme.features.class_counts import count_by_class
from fastme.features.counts import count_terms, first_columns, keep_columns
from fastme.features.terms import Terms
from fastme.maxent import lines, primal
from fastme.maxent.objective import Objective
from fastme.models import _wmem, checks
from fastme.models.base import Arrays, Chosen, TextModel, describe_fields, expect, restore_fields
from fastme.models.softmax import log_softmax
from fastme.models.training_set import TrainingSet
from fastme.parallel import Workers, offsets_of
from fastme.progress import Progress, silent
from fastme.shards.job import Job, job_for
from fastme.text.corpus import scan
from fastme.text.inputs import read_fields
from fastme.text.tokenizer import Split, Tokenizer

WEIGHTINGS = ("chi2", "binary", "count")
ITERATIONS = {"gis": 500, "iis": 60, "lbfgs": 10}  # with no prior, where the count regularises
MOST_ITERATIONS = 1000  # under a prior
MOST_SCORES = 1 << 28  # rows × exclusive classes, which the solvers hold as dense float64
RAREST = 1e-12  # the prior of a label that no row has


@dataclass(frozen=True)
class Settings:
    """`fastme.WeightedMaxEntClassifier` describes them."""

    n_features: int = 2000
    weighting: str = "chi2"
    solver: str = "iis"
    max_iter: int | None = None
    sigma: float | None = None
    tol: float = 1e-3
    stop_words: Any = "english"
    numbers: str = "drop"
    max_vocabulary: int | str = "auto"
    threshold: float | None = None
    tokenizer: Split = None

    def checked(self) -> "Settings":
        words, sigma = self.stop_words, self.sigma
        if sigma is not None and not 1e-15 <= checks.positive("sigma", sigma, "None or ") <= 1e15:
            raise ValueError(f"sigma must be None or from 1e-15 to 1e15, not {sigma!r}")
        if not isinstance(words, str | None):
            listed = list(words) if isinstance(words, Iterable) else [words]
            if not all(isinstance(word, str) for word in listed):
                raise ValueError(
                    f"stop_words must be 'english', None or a list of str, not {words!r}"
                )
            words = sorted(listed)
        return replace(
            self,
            n_features=checks.whole("n_features", self.n_features),
            weighting=checks.choice("weighting", self.weighting, WEIGHTINGS),
            solver=checks.choice("solver", self.solver, ITERATIONS),
            max_iter=None if self.max_iter is None else checks.whole("max_iter", self.max_iter),
            sigma=None if sigma is None else float(sigma),
            tol=checks.positive("tol", self.tol),
            stop_words=words,
            max_vocabulary=checks.vocabulary(self.max_vocabulary),
            threshold=checks.threshold(self.threshold),
        )

    def describe(self) -> dict[str, Any]:
        saved = asdict(replace(self, tokenizer=None))
        return {name: saved[name] for name in saved if name not in ("threshold", "tokenizer")}

    @property
    def iterations(self) -> int:
        return self.max_iter or (MOST_ITERATIONS if self.sigma else ITERATIONS[self.solver])

    def splitter(self) -> Tokenizer:
        return Tokenizer(self.tokenizer, False, self.numbers).without(self.stop_words)


@dataclass(kw_only=True, eq=False)
class WeightedMaxEntModel(TextModel):
    """A score is a label's log odds, or an exclusive class's log probability up to a constant."""

    kind = "wmem"

    vocabularies: list[Terms]  # one a field
    features: Rows  # one line a term: the classes that list it, and what it adds to their scores
    fallback: np.ndarray  # float64 (n_classes,): the priors as scores, for rows with no feature
    objectives: list[np.ndarray]  # for each problem, after each iteration

    @property
    def n_fields(self) -> int:
        return len(self.vocabularies)

    def scores(self, texts: Any, threads: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """float64 (n_rows, n_classes), and whether each row had any listed word."""
        fields = read_fields(texts, self.tokenizer, self.n_fields, self.field_names)
        scores = np.zeros((len(fields[0]), len(self.fallback)))
        known, use_counts = np.zeros(len(scores), bool), self.settings["weighting"] == "count"
        with Workers(threads) as workers:
            corpora = [scan(field, self.tokenizer, workers, sort=False) for field in fields]
            counts, _ = count_terms(self.vocabularies, corpora, workers)
            absent = self.fallback if self.multilabel else np.zeros_like(self.fallback)
            arguments = counts, self.features, absent, use_counts, scores, known
            workers.map(partial(_wmem.score_rows, *arguments), lines.tasks(counts, scores.shape[1]))
        scores[~known] = self.fallback
        return scores, known

    def posterior(self, texts: Any, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
        scores, known = self.scores(texts, threads)
        return -np.logaddexp(0, -scores) if self.multilabel else log_softmax(scores), known

    def choose(self, texts: Any, threshold: float | None, threads: int | None = None) -> Chosen:
        """A row with no listed word gets no label, however common the label is."""
        logs, known = self.posterior(texts, threads)
        chosen = np.exp(logs, out=logs) >= self.least_probabilities(threshold)
        rows, labels = np.nonzero(chosen & known[:, None])
        return rows, labels, len(known)

    def feature_lists(self) -> list[dict[str, float]]:
        """For each class, its words and what each adds to its score, largest first."""
        names = [
            f"{field}:{name}" if self.n_fields > 1 else name
            for field, terms in zip(
                self.field_names or range(self.n_fields), self.vocabularies, strict=True
            )
            for name in terms.names()
        ]
        lists, found = lines.transpose(self.features), []
        for start, end in zip(lists.starts, lists.ends, strict=True):
            order = start + np.argsort(-lists.values[start:end], kind="stable")
            found.append({names[lists.columns[at]]: float(lists.values[at]) for at in order})
        return found

    def convergence_advice(self) -> str | None:
        """What to tell the user, if some problem stopped short of its optimum under a prior."""
        if not self.notes.get("unconverged"):
            return None
        other = "use solver='lbfgs', " * (self.settings["solver"] != "lbfgs")
        return (
            f"{self.notes['unconverged']} of {len(self.objectives)} fits did not reach "
            f"tol={self.settings['tol']}; {other}lower sigma, or raise max_iter or tol"
        )

    def describe(self) -> tuple[dict[str, Any], Arrays]:
        fields, arrays = describe_fields(self.vocabularies)
        return {"fields": fields}, arrays | {
            "sizes": self.features.sizes.astype(np.int32),
            "categories": self.features.columns,
            "weights": self.features.values,
            "fallback": self.fallback,
            "iterations": np.array([len(history) for history in self.objectives], np.int64),
            "objectives": np.concatenate(self.objectives),
        }

    @classmethod
    def restore(cls, saved: dict[str, Any], arrays: Arrays, **common: Any) -> "WeightedMaxEntModel":
        vocabularies = restore_fields(saved["fields"], arrays)
        checks.choice("weighting", common["settings"]["weighting"], WEIGHTINGS)
        n_classes, multilabel = len(common["classes"]), "label_form" in common
        if n_classes < (1 if multilabel else 2):
            raise ValueError("it has too few classes")
        n_problems = n_classes if multilabel else 1
        sizes = expect(arrays, "sizes", np.int32, (int(first_columns(vocabularies)[-1]),))
        offsets = offsets_of(sizes)
        categories = expect(arrays, "categories", np.int32, (int(offsets[-1]),))
        if (sizes < 0).any() or ((categories < 0) | (categories >= n_classes)).any():
            raise ValueError("its feature lists refer to missing classes")
        weights = expect(arrays, "weights", np.float32, categories.shape)
        ends = np.cumsum(expect(arrays, "iterations", np.int64, (n_problems,)))
        return cls(
            vocabularies=vocabularies,
            features=Rows(offsets[:-1], offsets[1:], categories, weights, n_classes),
            fallback=expect(arrays, "fallback", np.float64, (n_classes,)),
            objectives=np.split(expect(arrays, "objectives", np.float64, (ends[-1],)), ends[:-1]),
            **common,
        )


@dataclass
class Fit:
    """One solved problem."""

    lists: list[tuple[np.ndarray, np.ndarray]]  # for each class, its words and their weights
    priors: np.ndarray  # as scores
    objectives: list[float]
    converged: bool


class Trainer:
    """The counts that all the problems share."""

    def __init__(self, data: TrainingSet, settings: Settings, workers: Workers) -> None:
        self.settings, self.weights, self.n_classes = settings, data.weights, len(data.classes)
        if not 1e-15 <= data.weights.max() <= 1e15:  # χ² multiplies five sums of weights
            raise ValueError("the largest sample weight must be from 1e-15 to 1e15; scale them all")
        self.vocabularies = [Terms.find(corpus, workers) for corpus in data.corpora]
        counts, _ = count_terms(self.vocabularies, data.corpora, workers)
        self.rows = data.sets.rows if data.sets else np.arange(len(data), dtype=np.int32)
        self.labels = data.sets.labels if data.sets else data.labels
        count = partial(count_by_class, counts, workers=workers, weights=data.weights, tokens=True)
        self.inside = count(self.labels, self.n_classes, row_ids=self.rows)[0]
        self.totals = count(np.zeros(len(data), np.int32), 1)[0].term_totals(workers)
        if settings.weighting != "count":
            counts = replace(counts, values=lines.ONES)
        self.columns = lines.transpose(counts)

    def select(self, label: int) -> tuple[np.ndarray, np.ndarray]:
        """The class's words, rising, and their features' values. Ties go to the earlier word."""
        own = slice(self.inside.starts[label], self.inside.ends[label])
        inside = np.zeros(len(self.totals))
        inside[self.inside.columns[own]] = self.inside.counts[own]
        chi2 = _wmem.chi_square(inside, self.totals, inside.sum(), self.totals.sum())
        k = min(self.settings.n_features, len(chi2))
        least = np.partition(chi2, -k)[-k]
        kept = chi2 > least
        if least > 0:
            kept[np.flatnonzero(chi2 == least)[: k - kept.sum()]] = True
        words = np.flatnonzero(kept)
        return words, chi2[words] if self.settings.weighting == "chi2" else np.ones(len(words))

    def objective(
        self, words: np.ndarray, values: np.ndarray, labels: np.ndarray, workers: Workers
    ) -> Objective:
        """`values` is (len(words), n_classes), and 0 where a class does not list the word."""
        sigma, n_classes = self.settings.sigma, values.shape[1]
        variance = sigma and sigma**2 * (2 if n_classes == 2 else 1)  # with two, of a difference
        return Objective(
            lines.transpose(lines.take(self.columns, words)),
            labels,
            n_classes,
            self.weights,
            workers,
            precision=1 / variance if variance else 0,
            scales=values,
            mask="observed",
        )

    def yes_no(self, label: int, workers: Workers) -> tuple[np.ndarray, Objective]:
        """The label's words and its problem."""
        (words, values), answers = self.select(label), np.zeros(len(self.weights), np.int32)
        answers[self.rows[self.labels == label]] = 1
        order = np.argsort(self.columns.sizes[words], kind="stable")  # suits csrc/bundles.h
        words, values = words[order], values[order]
        return words, self.objective(words, np.stack([values, values], axis=1), answers, workers)

    def _solve(self, objective: Objective, on_step: primal.OnStep) -> Fit:
        """With no lists yet, and the log priors."""
        settings, prior = self.settings, self.settings.sigma is not None
        solution = primal.solve(
            objective,
            settings.solver,
            tol=settings.tol if prior else None,
            max_iter=settings.iterations,
            on_step=on_step,
        )
        totals = np.bincount(objective.labels, objective.costs, objective.n_classes)
        priors = np.log((totals / totals.sum()).clip(RAREST))
        return Fit([], priors, solution.objectives, solution.converged)

    def fit_label(self, label: int, workers: Workers, on_step: primal.OnStep) -> Fit:
        words, objective = self.yes_no(label, workers)
        fit = self._solve(objective, on_step)
        log_odds = np.diff(objective.weights * objective.scales)[:, 0]
        return replace(fit, lists=[(words, log_odds)], priors=np.diff(fit.priors))

    def fit_exclusive(self, workers: Workers, on_step: primal.OnStep) -> Fit:
        lists = workers.map(self.select, range(self.n_classes))
        words = np.unique(np.concatenate([own for own, _ in lists]))
        values = np.zeros((len(words), self.n_classes))
        for label, (own, own_values) in enumerate(lists):
            values[np.searchsorted(words, own), label] = own_values
        objective = self.objective(words, values, self.labels, workers)
        fit = self._solve(objective, on_step)
        for label in range(self.n_classes):
            own = objective.mask[:, label]
            fit.lists.append((words[own], objective.weights[own, label] * values[own, label]))
        return fit

    def fit_labels(self, workers: Workers, progress: Progress) -> list[Fit]:
        """Side by side. Threads that no label needs go to the passes within each."""
        done = []

        def fit(label: int) -> Fit:
            with Workers(max(1, workers.threads // self.n_classes)) as own:
                fitted = self.fit_label(label, own, lambda _: workers.stop_if_closing())
            done.append(label)
            progress("fitting", len(done) / self.n_classes)
            return fitted

        return workers.map(fit, range(self.n_classes))


def train(
    texts: Any,
    labels: Any,
    settings: Settings,
    *,
    sample_weight: Any = None,
    threads: int | None = None,
    job: Job | None = None,
    progress: Progress = silent,
) -> WeightedMaxEntModel:
    settings = settings.checked()
    with job_for(job, threads) as workers:
        data = TrainingSet.read(
            texts,
            labels,
            settings.splitter(),
            workers,
            sample_weight=sample_weight,
            settings=settings,
            multilabel=True,
            progress=progress,
        )
        if not data.sets and len(data) * len(data.classes) > MOST_SCORES:
            raise ValueError(
                f"{len(data):,} rows × {len(data.classes):,} classes is past this model's limit "
                f"of {MOST_SCORES:,}; use the default model"
            )
        return data.fit(fit, settings)


def fit(data: TrainingSet, settings: Settings) -> WeightedMaxEntModel:
    workers, progress = data.workers, data.progress
    trainer = Trainer(data, settings, workers)
    if data.sets:
        fits = trainer.fit_labels(workers, progress)
    else:
        fits = [trainer.fit_exclusive(workers, partial(progress, "fitting"))]
    words, weights = zip(*(own for fit in fits for own in fit.lists), strict=True)
    offsets = offsets_of([len(own) for own in words])
    lists = Rows(
        offsets[:-1],
        offsets[1:].copy(),
        np.concatenate(words).astype(np.int32),
        np.concatenate(weights).astype(np.float32),
        len(trainer.totals),
    )
    vocabularies = _drop_unlisted(trainer.vocabularies, lists, workers)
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
        fallback=np.concatenate([fit.priors for fit in fits]),
        objectives=[np.array(fit.objectives) for fit in fits],
    )


def _drop_unlisted(vocabularies: list[Terms], lists: Rows, workers: Workers) -> list[Terms]:
    """Renumbers `lists` to match. A field with bigrams stays whole, as they refer to its words."""
    listed, smaller = np.bincount(lists.columns, minlength=lists.n_columns) > 0, []
    for terms, first in zip(vocabularies, first_columns(vocabularies), strict=False):
        own = listed[first : first + len(terms)]
        if len(terms.pairs):
            own[:] = True
        else:
            terms = replace(terms, words=terms.words.take(np.flatnonzero(own)))
        smaller.append(terms)
    keep_columns(lists, np.flatnonzero(listed), workers)
    return smaller
