"""From labelled text to a MixtureModel, choosing the number of components if asked to."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from fastme.arrays import Rows
from fastme.features.class_counts import count_by_class
from fastme.features.counts import count_terms, first_columns, keep_columns
from fastme.features.terms import Terms
from fastme.generative.em import Recipe
from fastme.generative.mixture import Labelled, Mixtures, Trainer
from fastme.models import checks
from fastme.models.generative import as_counts, class_indices, fitted_fields
from fastme.models.mixture import MODELS, SMOOTHINGS, Layout, MixtureModel, score
from fastme.models.training_set import TrainingSet
from fastme.parallel import Workers
from fastme.progress import Progress, silent
from fastme.shards.job import Job, job_for
from fastme.text.inputs import read_fields
from fastme.text.tokenizer import Split, Tokenizer

CANDIDATES = (1, 2, 5, 10, 20, 50, 100)
PATIENCE = 3  # candidates in a row that are no better end the search
HELD_SHARE = 0.2
MOST_COMPONENTS = 10_000
MOST_SLOTS = 2**31 - 1


@dataclass(frozen=True)
class Settings:
    n_components: int | str = 10
    model: str = "local"
    smoothing: str = "discount"
    alpha: float = 0.1
    n_init: int = 3
    max_iter: int = 15
    numbers: str = "mask"
    max_vocabulary: int | str = "auto"
    threshold: float | None = None
    tokenizer: Split = None
    random_state: Any = 0

    def checked(self) -> "Settings":
        n = self.n_components
        n = checks.choice("n_components", n, ["auto"]) if isinstance(n, str) else n
        if n != "auto" and (n := checks.whole("n_components", n)) > MOST_COMPONENTS:
            raise ValueError(f"n_components must be at most {MOST_COMPONENTS:,}, not {n:,}")
        if not 1e-12 <= checks.positive("alpha", self.alpha) <= 1e12:
            raise ValueError(f"alpha must be from 1e-12 to 1e12, not {self.alpha!r}")
        return replace(
            self,
            n_components=n,
            model=checks.choice("model", self.model, MODELS),
            smoothing=checks.choice("smoothing", self.smoothing, SMOOTHINGS),
            alpha=float(self.alpha),
            n_init=checks.whole("n_init", self.n_init),
            max_iter=checks.whole("max_iter", self.max_iter),
            max_vocabulary=checks.vocabulary(self.max_vocabulary),
            threshold=checks.threshold(self.threshold),
            random_state=checks.seed_of(self.random_state),
        )

    def recipe(self, n_components: int) -> Recipe:
        """One component needs one step, from any start."""
        effort = (self.n_init, self.max_iter) if n_components > 1 else (1, 1)
        epsilon = self.alpha if self.smoothing == "additive" else None
        return Recipe(n_components, *effort, epsilon, self.random_state)

    def describe(self) -> dict[str, Any]:
        saved = asdict(replace(self, tokenizer=None))
        del saved["tokenizer"], saved["threshold"]
        return saved


@dataclass
class _Task:
    """Counts over all views, whose first columns are `firsts`."""

    data: Labelled
    held_out: Labelled | None
    firsts: np.ndarray
    layout: Layout
    log_priors: np.ndarray

    def only(self, columns: np.ndarray, workers: Workers) -> "_Task":
        """A copy with these columns, which must be rising."""
        if len(columns) == self.firsts[-1]:
            return self

        def narrow(data: Labelled) -> Labelled:
            old = data.rows
            copies = old.ends.copy(), old.columns.copy(), old.values.copy()
            rows = Rows(old.starts.copy(), *copies, old.n_columns)
            keep_columns(rows, columns, workers)
            return data._replace(rows=rows)

        firsts = np.searchsorted(columns, self.firsts)
        held_out = self.held_out and narrow(self.held_out)
        return replace(self, data=narrow(self.data), held_out=held_out, firsts=firsts)

    def fit(
        self, recipe: Recipe, workers: Workers, progress: Callable[[float], None]
    ) -> tuple[list[Mixtures], np.ndarray]:
        """Also returns the summed log p(row | class) of both sets after each step."""
        n_classes, groups = len(self.log_priors), self.layout.groups
        if n_classes * (1 + recipe.n_restarts * recipe.n_components) > MOST_SLOTS:
            raise ValueError("there are too many components in all; lower n_components or n_init")
        found, likelihoods = [], np.zeros((2, recipe.n_steps))
        for i, group in enumerate(groups):
            bounds = self.firsts[group.start : group.stop + 1]
            own = self.only(np.arange(bounds[0], bounds[-1]), workers)
            views = (bounds - bounds[0]).astype(np.int64)
            trainer = Trainer(own.data, n_classes, views, recipe, workers, own.held_out)
            fits = trainer.solve(lambda done, i=i: progress((i + done) / len(groups)))  # type: ignore[misc]
            found.append(trainer.assemble(fits))
            likelihoods += sum(fit.likelihoods for own in fits for fit in own) / recipe.n_restarts
        return found, likelihoods

    def mean_joint(self, data: Labelled, likelihoods: np.ndarray) -> list[float]:
        """The mean log p(row, class), the paper's equation 20 over the number of rows."""
        prior = (data.weights * self.log_priors[data.labels]).sum()
        return ((likelihoods + prior) / data.weights.sum()).tolist()


def train(
    texts: Any,
    labels: Any,
    settings: Settings,
    *,
    sample_weight: Any = None,
    validation: tuple[Any, Any] | None = None,
    threads: int | None = None,
    job: Job | None = None,
    progress: Progress = silent,
) -> MixtureModel:
    settings = settings.checked()
    tokenizer = Tokenizer(settings.tokenizer, numbers=settings.numbers)
    with job_for(job, threads) as workers:
        ends = settings.smoothing == "discount"
        data = TrainingSet.read(
            texts,
            labels,
            tokenizer,
            workers,
            settings=settings,
            sample_weight=sample_weight,
            edges=ends,
            progress=progress,
        )
        return data.fit(fit, settings, validation)


def fit(data: TrainingSet, settings: Settings, validation: Any = None) -> MixtureModel:
    workers, progress = data.workers, data.progress
    data.weights = as_counts(data.weights)
    common = fitted_fields(data, settings.threshold)
    layout = Layout(settings.model, settings.smoothing, len(data.corpora))
    views = layout.views([data.corpora[i] for i in layout.used])
    for i, view in zip(layout.used, views, strict=False):
        if not len(view.ids):
            name = data.field_names[i] if data.field_names else i
            raise ValueError(f"field {name!r} holds no words to learn from; leave it out")
    vocabularies = [Terms.find(view, workers) for view in views]
    rows, _ = count_terms(vocabularies, views, workers)
    every = Labelled(rows, np.arange(len(data), dtype=np.int32), data.labels, data.weights)
    held_out = _validation_rows(validation, data, layout, vocabularies, workers)
    task = _Task(every, held_out, first_columns(vocabularies), layout, common["log_priors"])

    notes: dict[str, Any] = {"n_components": settings.n_components}
    if settings.n_components == "auto":
        trial = task if held_out else _split(task, data, settings.random_state, workers)
        errors = _validation_errors(trial, settings, workers, progress)
        notes = {"n_components": min(errors, key=errors.__getitem__, default=1)}
        notes["validation_errors"] = [list(pair) for pair in errors.items()]
    start = 0.7 if settings.n_components == "auto" else 0.1
    mixtures, likelihoods = task.fit(
        settings.recipe(notes["n_components"]),
        workers,
        lambda done: progress("fitting", start + (1 - start) * done),
    )
    notes["log_likelihoods"] = task.mean_joint(every, likelihoods[0])
    if held_out:
        notes["validation_log_likelihoods"] = task.mean_joint(held_out, likelihoods[1])
    return MixtureModel(
        layout=layout,
        vocabularies=vocabularies,
        mixtures=mixtures,
        settings=settings.describe(),
        notes=notes,
        **common,
    )


def _validation_rows(
    validation: Any, data: TrainingSet, layout: Layout, vocabularies: list[Terms], workers: Workers
) -> Labelled | None:
    if validation is None:
        return None
    if not isinstance(validation, tuple) or len(validation) != 2:
        raise TypeError("validation must be a tuple (texts, labels)")
    fields = read_fields(validation[0], data.tokenizer, layout.n_fields, data.field_names)
    labels = class_indices(data.classes, validation[1], len(fields[0]))
    rows, _, _ = layout.count(fields, data.tokenizer, vocabularies, workers)
    return Labelled(rows, np.arange(len(rows), dtype=np.int32), labels, np.ones(len(rows)))


def _split(task: _Task, data: TrainingSet, seed: int, workers: Workers) -> _Task:
    """Holds out some rows, and drops the terms that only they have."""
    folds = data.folds(seed)
    held, rows = folds.held(0, HELD_SHARE), task.data.rows
    kept = np.flatnonzero(~held).astype(np.int32)
    scored = np.flatnonzero(held & folds.original)
    seen, _ = count_by_class(rows, np.zeros(len(kept), np.int32), 1, workers, row_ids=kept)
    task = replace(task, data=task.data._replace(members=kept))
    task = task.only(np.flatnonzero(seen.term_totals(workers)), workers)
    rows = task.data.rows
    rows = replace(rows, starts=rows.starts[scored], ends=rows.ends[scored])
    members = np.arange(len(scored), dtype=np.int32)
    return replace(
        task, held_out=Labelled(rows, members, data.labels[scored], data.weights[scored])
    )


def _validation_errors(
    task: _Task, settings: Settings, workers: Workers, progress: Progress
) -> dict[int, float]:
    """The error of each number of components tried; none if no row could be held out."""
    held_out, task = task.held_out, replace(task, held_out=None)
    errors: dict[int, float] = {}
    if held_out is None or not len(held_out.members):
        return errors
    for i, n in enumerate(CANDIDATES):
        progress(f"trying {n} components", 0.1 + 0.6 * i / len(CANDIDATES))
        mixtures, _ = task.fit(settings.recipe(n), workers, lambda done: None)
        predicted = (score(mixtures, held_out.rows, workers) + task.log_priors).argmax(axis=1)
        errors[n] = float(np.average(predicted != held_out.labels, weights=held_out.weights))
        if i - np.argmin(list(errors.values())) >= PATIENCE:
            break
    return errors
