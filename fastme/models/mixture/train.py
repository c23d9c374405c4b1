"""From labelled text to a MixtureModel, choosing the number of components if asked to."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fastme.arrays import Rows, runs
from fastme.data.folds import Folds
from fastme.data.reading import InputSpec, read_training_set
from fastme.data.token_batches import checksum
from fastme.data.training_set import TrainingSet
from fastme.data.vocabulary import most_useful, sampled_terms
from fastme.execution.checkpoint import Checkpoint
from fastme.execution.job import Job
from fastme.execution.matrix import Matrix
from fastme.execution.packed import Shard
from fastme.execution.progress import Progress, silent
from fastme.execution.threads import Workers
from fastme.features.counts import count_terms, first_columns, keep_columns
from fastme.features.terms import Terms
from fastme.feed import Targets
from fastme.generative.em import EmSettings, Fit
from fastme.generative.mixture import LabelledCounts, Mixtures, Trainer
from fastme.generative.sharded_em import trainer_for
from fastme.models.bayes.model import as_counts, class_indices, fitted_fields
from fastme.models.mixture.model import Layout, MixtureModel, score
from fastme.models.mixture.settings import Settings
from fastme.text.corpus import Corpus
from fastme.text.inputs import read_fields
from fastme.text.tokenizer import Tokenizer

CANDIDATES = (1, 2, 5, 10, 20, 50, 100)
PATIENCE = 3  # candidates in a row that are no better end the search
HELD_ONE_IN = 5  # n_components="auto" holds out one row in this many
MOST_SLOTS = 2**31 - 1
WHOLE_TOKENS_A_TERM = 12  # a token takes less memory than in the default model
# Unless `max_vocabulary` is given, a large corpus has at most so many terms × components in all.
MOST_LIFTS = 1 << 24
LEAST_TERMS = 1 << 15
PLANNED_COMPONENTS = 20  # what the vocabulary is sized for under n_components="auto"


def em_settings_of(settings: Settings, n_components: int) -> EmSettings:
    """One component needs one step, from any start."""
    effort = (settings.n_init, settings.max_iter) if n_components > 1 else (1, 1)
    epsilon = settings.alpha if settings.smoothing == "additive" else None
    return EmSettings(n_components, *effort, epsilon, settings.random_state)


@dataclass
class Task:
    """Counts over all views, whose first columns are `firsts`."""

    data: LabelledCounts
    held_out: LabelledCounts | None
    firsts: np.ndarray
    layout: Layout
    log_priors: np.ndarray
    checkpoint: Checkpoint
    name: str = "em"  # in the checkpoint

    def only(self, columns: np.ndarray) -> "Task":
        """A copy with these columns, which must be rising."""
        if len(columns) == self.firsts[-1]:
            return self

        def narrow(data: LabelledCounts) -> LabelledCounts:
            return data._replace(matrix=data.matrix.with_columns(_keep, columns))

        firsts = np.searchsorted(columns, self.firsts)
        held_out = self.held_out and narrow(self.held_out)
        return replace(self, data=narrow(self.data), held_out=held_out, firsts=firsts)

    def groups(self) -> Iterator[tuple["Task", np.ndarray]]:
        """The task of each mixture of a class, with the bounds of its views."""
        for i, group in enumerate(self.layout.groups):
            bounds = self.firsts[group.start : group.stop + 1]
            own = self.only(np.arange(bounds[0], bounds[-1]))
            yield replace(own, name=f"{self.name}-{i}"), (bounds - bounds[0]).astype(np.int64)

    def trainer(
        self, views: np.ndarray, em_settings: EmSettings, workers: Workers, **more: Any
    ) -> Trainer:
        n_classes = len(self.log_priors)
        if n_classes * (1 + em_settings.n_restarts * em_settings.n_components) > MOST_SLOTS:
            raise ValueError("there are too many components in all; lower n_components or n_init")
        more |= {"checkpoint": self.checkpoint, "name": f"{self.name}-{em_settings.n_components}"}
        return trainer_for(self.data, n_classes, views, em_settings, workers, self.held_out, **more)

    def fit(
        self, em_settings: EmSettings, workers: Workers, progress: Callable[[float], None]
    ) -> tuple[list[Mixtures], np.ndarray]:
        """Also returns the summed log p(row | class) of both sets after each step."""
        found: list[Mixtures] = []
        likelihoods = np.zeros((2, em_settings.n_steps))
        for own, views in self.groups():
            trainer = own.trainer(views, em_settings, workers)
            fits = trainer.solve(
                lambda done: progress((len(found) + done) / len(self.layout.groups))
            )
            found.append(trainer.assemble(fits))
            likelihoods += mean_likelihoods(fits)
        return found, likelihoods

    def mean_joint(self, data: LabelledCounts, likelihoods: np.ndarray) -> list[float]:
        """The mean log p(row, class), the paper's equation 20 over the number of rows."""
        prior = (data.weights * self.log_priors[data.labels]).sum()
        return ((likelihoods + prior) / data.weights.sum()).tolist()


def _keep(workers: Workers, shard: Shard, change: tuple[int, np.ndarray]) -> None:
    shard.rows.n_columns, columns = change
    keep_columns(shard.rows, columns, workers)


def mean_likelihoods(fits: list[list[Fit]]) -> Any:
    """Summed over the classes, and averaged over the restarts."""
    return sum(fit.likelihoods for own in fits for fit in own) / len(fits[0])


def train_model(
    texts: Any,
    targets: Targets,
    settings: Settings,
    job: Job,
    progress: Progress = silent,
    *,
    validation: Any = None,
) -> MixtureModel:
    """`validation` is a tuple (texts, labels)."""
    tokenizer = Tokenizer(settings.tokenizer, numbers=settings.numbers)
    spec = InputSpec(settings, tokenizer, edges=settings.edges, tokens_a_term=WHOLE_TOKENS_A_TERM)
    return read_training_set(spec, texts, targets, job, progress).fit(fit, settings, validation)


def views_of(data: TrainingSet, settings: Settings) -> tuple[Layout, list[Corpus]]:
    layout = Layout(settings.model, settings.smoothing, len(data.corpora))
    return layout, _views(layout, data.corpora)


def require_words(data: TrainingSet, layout: Layout, tokens: Iterable[int]) -> None:
    """`tokens` is how many each view has."""
    for i, count in zip(layout.used, tokens, strict=False):
        if not count:
            name = data.field_names[i] if data.field_names else i
            raise ValueError(f"field {name!r} holds no words to learn from; leave it out")


def _most_terms(data: TrainingSet, settings: Settings) -> int:
    if settings.max_vocabulary != "auto":
        return data.max_terms
    if not data.large:
        return MOST_SLOTS
    n = settings.n_components
    em_settings = em_settings_of(settings, PLANNED_COMPONENTS if isinstance(n, str) else n)
    fitting = MOST_LIFTS // (len(data.classes) * em_settings.n_restarts * em_settings.n_components)
    return min(data.max_terms, max(fitting, LEAST_TERMS))


def _terms(layout: Layout, data: TrainingSet, folds: Folds | None = None) -> list[Terms]:
    """The data's corpora are the views."""
    require_words(data, layout, (len(view.ids) for view in data.corpora))
    return most_useful(data, [Terms.find(view, data.workers) for view in data.corpora], folds)


def _views(layout: Layout, corpora: list[Corpus]) -> list[Corpus]:
    return layout.views([corpora[i] for i in layout.used])


def _count(
    value: tuple[Layout, list[Terms]], corpora: list[Corpus], workers: Workers
) -> tuple[Rows, np.ndarray]:
    layout, vocabularies = value
    return count_terms(vocabularies, _views(layout, corpora), workers)


def _counted(data: TrainingSet, settings: Settings) -> tuple[Layout, list[Terms], Matrix]:
    layout = Layout(settings.model, settings.smoothing, data.n_fields)
    limited = replace(data, max_terms=_most_terms(data, settings))
    if not data.large:
        limited.corpora = views = _views(layout, data.corpora)
        vocabularies = _terms(layout, limited)
        counts = count_terms(vocabularies, views, data.workers)[0]
        return layout, vocabularies, Matrix.of(counts, data.workers)
    vocabularies = sampled_terms(limited, partial(_terms, layout), partial(_views, layout))
    found = layout, vocabularies
    return layout, vocabularies, data.count(_count, found, int(first_columns(vocabularies)[-1]))


def fit(data: TrainingSet, settings: Settings, validation: Any = None) -> MixtureModel:
    """It uses up the data's tokens."""
    workers, progress = data.workers, data.progress
    data.weights = as_counts(data.weights)
    common = fitted_fields(data, settings.threshold)
    progress("counting", 0.05)
    layout, vocabularies, matrix = _counted(data, settings)
    every = LabelledCounts.of(matrix, data.labels, data.weights)
    held_out = _validation_rows(validation, data, layout, vocabularies, workers)
    firsts = first_columns(vocabularies)
    task = Task(every, held_out, firsts, layout, common["log_priors"], data.checkpoint)
    if held_out and data.checkpoint.wanted:  # its identity covers only the training rows
        own = held_out.rows
        entries = runs(own.starts, own.sizes)
        parts = own.columns[entries], own.values[entries], own.sizes
        task.name += f"-{checksum([*parts, held_out.labels]):x}"
    folds = data.folds() if settings.n_components == "auto" and not held_out else None
    data.free_tokens()

    notes: dict[str, Any] = {"n_components": settings.n_components}
    if settings.n_components == "auto":
        trial = _split(task, folds, workers) if folds else task
        errors = _validation_errors(trial, settings, workers, progress)
        notes = {"n_components": min(errors, key=errors.__getitem__, default=1)}
        notes["validation_errors"] = [list(pair) for pair in errors.items()]
    start = 0.7 if settings.n_components == "auto" else 0.1
    mixtures, likelihoods = task.fit(
        em_settings_of(settings, notes["n_components"]),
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
) -> LabelledCounts | None:
    if validation is None:
        return None
    if not isinstance(validation, tuple) or len(validation) != 2:
        raise TypeError("validation must be a tuple (texts, labels)")
    fields = read_fields(validation[0], data.tokenizer, layout.n_fields, data.field_names)
    labels = class_indices(data.classes, validation[1], len(fields[0]))
    rows, _, _ = layout.count(fields, data.tokenizer, vocabularies, workers)
    return LabelledCounts.of(Matrix.of(rows, workers), labels, np.ones(len(rows)))


def _split(task: Task, folds: Folds, workers: Workers) -> Task:
    """Holds out some rows, and drops the terms that only they have."""
    held = folds.cut(HELD_ONE_IN) == 0
    kept = task.data._replace(members=np.flatnonzero(~held).astype(np.int32))
    seen = kept._replace(labels=np.zeros_like(kept.labels)).class_counts(1, "trial-terms")
    task = replace(task, data=kept, name="trial")
    task = task.only(np.flatnonzero(seen.term_totals(workers)))
    scored = folds.scored(held)
    return replace(task, held_out=task.data._replace(members=scored))


def _predict(
    workers: Workers, shard: Shard, rows: np.ndarray, model: tuple[list[Mixtures], np.ndarray]
) -> np.ndarray:
    mixtures, log_priors = model
    return (score(mixtures, shard.rows.take(rows), workers) + log_priors).argmax(axis=1)


def _validation_errors(
    task: Task, settings: Settings, workers: Workers, progress: Progress
) -> dict[int, float]:
    """The error of each number of components tried; none if no row could be held out."""
    held_out, task = task.held_out, replace(task, held_out=None, name=f"{task.name}-trial")
    errors: dict[int, float] = {}
    if held_out is None or not len(held_out.members):
        return errors
    matrix, rows = held_out.matrix, held_out.members
    for i, n in enumerate(CANDIDATES):
        progress(f"trying {n} components", 0.1 + 0.6 * i / len(CANDIDATES))
        mixtures, _ = task.fit(em_settings_of(settings, n), workers, lambda done: None)
        predicted = matrix.by_row(_predict, rows, (mixtures, task.log_priors))
        wrong = predicted != held_out.labels[rows]
        errors[n] = float(np.average(wrong, weights=held_out.weights[rows]))
        if i - np.argmin(list(errors.values())) >= PATIENCE:
            break
    return errors
