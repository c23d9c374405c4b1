"""From texts or a feed to a TrainingSet: the first step of every trainer."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastme.data.relatives import encode_groups
from fastme.data.targets import read_labelling
from fastme.data.token_batches import TokenBatch, TokenBatches, checksum
from fastme.data.training_set import BYTES_A_TOKEN, TrainingSet
from fastme.execution import budget
from fastme.execution.job import Job
from fastme.execution.progress import Progress, silent
from fastme.feed import Feed, Targets
from fastme.text.corpus import scan
from fastme.text.inputs import Fields, column_names, read_fields
from fastme.text.tokenizer import Tokenizer

MOST_ROWS = 2**31 - 2
TOKENIZER_SETTINGS = ("tokenizer", "stop_words", "synonyms")


@dataclass(frozen=True)
class InputSpec:
    """What one kind of model takes."""

    settings: Any  # the trainer's, which has `max_vocabulary`; all are in a checkpoint's identity
    tokenizer: Tokenizer
    edges: bool = False  # whether word 0 is kept for a text's start and end
    multilabel: bool = False
    soft: bool = False
    holds_out: bool = False  # whether the trainer always makes folds
    class_weight: Any = None
    partial: bool = False  # the rows are one batch of many, so may hold a single class, or no word
    tokens_a_term: int = budget.SAMPLE_TOKENS_A_TERM  # times `scale`: past it, a corpus is large

    @property
    def scale(self) -> int:
        return budget.scale_of(self.settings.max_vocabulary)


def read_training_set(
    spec: InputSpec, texts: Any, targets: Targets, job: Job, progress: Progress = silent
) -> TrainingSet:
    progress("scanning", 0)
    job.plan(spec.scale, 0)
    read = _read_feed if isinstance(texts, Feed) else _read_texts
    data = read(spec, texts, targets, job, progress)
    if not (data.n_tokens or spec.partial):
        raise ValueError("the texts hold no words to learn from")
    data.plan()
    if job.checkpoint.wanted:
        _identify(spec, data)
    return data


def _read_feed(
    spec: InputSpec, feed: Feed, given: Targets, job: Job, progress: Progress
) -> TrainingSet:
    if any(value is not None for value in vars(given).values()):
        raise ValueError("files hold their own labels and weights; pass only the files")
    # Nothing but its tokens shows whether a function still does what it did.
    if not callable(spec.tokenizer.split) and (identity := feed.identity()) is not None:
        job.checkpoint.begin([_identity(spec), identity])
    on_rows = job.row_counter(spec.scale, progress)
    batches, batch_labels = TokenBatches.read(feed, spec.tokenizer, spec.edges, job, on_rows)
    batches, targets = _weighted_rows(batches, feed.targets(batch_labels))
    del batch_labels
    names = feed.columns["text"] if len(feed.columns["text"]) > 1 else None
    data, kept = _labelled(spec, len(batches.lengths), targets, names, job, progress)
    data.batches, data.columns = batches if kept is None else batches.take(kept), feed.columns
    return data


def _read_texts(
    spec: InputSpec, texts: Any, targets: Targets, job: Job, progress: Progress
) -> TrainingSet:
    fields = read_fields(texts, spec.tokenizer)
    data, kept = _labelled(spec, len(fields[0]), targets, column_names(texts), job, progress)
    _scan(spec, fields if kept is None else fields.take(kept), data)
    return data


def _labelled(
    spec: InputSpec,
    n_rows: int,
    targets: Targets,
    names: list[str] | None,
    job: Job,
    progress: Progress,
) -> tuple[TrainingSet, np.ndarray | None]:
    """With no tokens yet; and the rows that it has, if not all."""
    if targets.soft_labels is not None and not spec.soft:
        raise ValueError("only TextClassifier (--model maxent) takes soft labels")
    if n_rows > MOST_ROWS:
        raise ValueError(f"there are {n_rows:,} rows; the limit is {MOST_ROWS:,}")
    given = targets.labels, targets.soft_labels, targets.weights, spec.class_weight
    labelling, kept = read_labelling(n_rows, *given, spec.multilabel, spec.partial)
    groups = encode_groups(targets.groups, n_rows)
    labelling.groups = groups if groups is None or kept is None else groups[kept]
    return TrainingSet(
        **vars(labelling),
        tokenizer=spec.tokenizer,
        field_names=names,
        workers=job,
        edges=spec.edges,
        holds_out=spec.holds_out,
        max_vocabulary=spec.settings.max_vocabulary,
        sample_tokens=spec.tokens_a_term * spec.scale,
        progress=progress,
    ), kept


def _scan(spec: InputSpec, fields: Fields, data: TrainingSet) -> None:
    how = spec.tokenizer, spec.edges, data.job
    if sum(int(field.offsets[-1]) for field in fields) > BYTES_A_TOKEN * data.sample_tokens:
        data.batches = TokenBatches.scan(fields, *how)
    else:
        data.corpora = [scan(f, spec.tokenizer, data.job, edges=spec.edges) for f in fields]
        if data.large:
            data.corpora, data.batches = [], TokenBatches.split(data.corpora, *how)
    data.texts = None if data.large else fields


def _identify(spec: InputSpec, data: TrainingSet) -> None:
    """Refuses a checkpoint of other rows, before any result that depends on them is loaded."""
    if not data.checkpoint.begun:
        tokens = data.batches.checksums if data.batches else checksum(TokenBatch.of(data.corpora))
        data.checkpoint.begin([_identity(spec), tokens])
    arrays = [np.ascontiguousarray(a) for a in (data.labels, data.weights, data.soft, data.groups)]
    data.checkpoint.confirm("targets", [data.classes.tolist(), checksum([arrays, data.sets])])


def _identity(spec: InputSpec) -> list[Any]:
    """The settings as values that are the same in every process, though they hold a function."""
    named = vars(spec.settings).items()
    own = {name: repr(value) for name, value in named if name not in TOKENIZER_SETTINGS}
    return [own, spec.tokenizer.describe()]


def _weighted_rows(batches: TokenBatches, targets: Targets) -> tuple[TokenBatches, Targets]:
    """A feed's rows of weight 0 may lack a label, so they go before the labels are read."""
    labels, weights, soft = targets.labels, targets.weights, targets.soft_labels
    if weights is None or weights.all() or not weights.any():
        return batches, targets
    rows = np.flatnonzero(weights)
    labels = None if labels is None else labels.take(rows)
    groups = None if targets.groups is None else targets.groups.take(rows)
    soft = soft and {name: shares[rows] for name, shares in soft.items()}
    return batches.take(rows), Targets(labels, weights[rows], soft, groups)
