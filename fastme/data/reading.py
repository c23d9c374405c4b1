"""From texts or a feed to a TrainingSet: the first step of every trainer."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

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
class Intake:
    """What one kind of model takes."""

    settings: Any  # the trainer's: a checked dataclass with `max_vocabulary`
    tokenizer: Tokenizer
    edges: bool = False  # whether word 0 is kept for a text's start and end
    multilabel: bool = False
    soft: bool = False
    class_weight: Any = None
    batch: bool = False  # one of many, so it may hold a single class, or no word
    tokens_a_term: int = budget.SAMPLE_TOKENS_A_TERM  # times `scale`: the most of a whole corpus

    @property
    def scale(self) -> int:
        return budget.scale_of(self.settings.max_vocabulary)

    @contextmanager
    def open(
        self,
        texts: Any,
        labels: Any,
        *,
        sample_weight: Any = None,
        soft_labels: Any = None,
        threads: int | None = None,
        job: Job | None = None,
        progress: Progress = silent,
    ) -> Iterator[TrainingSet]:
        """`read` in the caller's job, which stays open, or in a new one with so many threads.
        These keywords are the `run` of every trainer."""
        with nullcontext(job) if job else Job(threads) as own:
            yield self.read(texts, Targets(labels, sample_weight, soft_labels), own, progress)

    def read(
        self, texts: Any, targets: Targets, job: Job, progress: Progress = silent
    ) -> TrainingSet:
        progress("scanning", 0)
        job.plan(self.scale, 0)
        read = self._read_feed if isinstance(texts, Feed) else self._read_texts
        data = read(texts, targets, job, progress)
        if not (data.n_tokens or self.batch):
            raise ValueError("the texts hold no words to learn from")
        data.plan()
        if job.checkpoint.wanted:
            self._identify(data)
        return data

    def _read_feed(self, feed: Feed, given: Targets, job: Job, progress: Progress) -> TrainingSet:
        if any(value is not None for value in vars(given).values()):
            raise ValueError("files hold their own labels and weights; pass only the files")
        # Nothing but its tokens shows whether a function still does what it did.
        if not callable(self.tokenizer.split) and (identity := feed.identity()) is not None:
            job.checkpoint.begin([self._spelled(), identity])
        on_rows = job.row_counter(self.scale, progress)
        batches, batch_labels = TokenBatches.read(feed, self.tokenizer, self.edges, job, on_rows)
        batches, targets = _weighted_rows(batches, feed.targets(batch_labels))
        del batch_labels
        names = feed.columns["text"] if len(feed.columns["text"]) > 1 else None
        data, kept = self._labelled(len(batches.lengths), targets, names, job, progress)
        data.batches, data.columns = batches if kept is None else batches.take(kept), feed.columns
        return data

    def _read_texts(
        self, texts: Any, targets: Targets, job: Job, progress: Progress
    ) -> TrainingSet:
        fields = read_fields(texts, self.tokenizer)
        data, kept = self._labelled(len(fields[0]), targets, column_names(texts), job, progress)
        self._scan(fields if kept is None else fields.take(kept), data)
        return data

    def _labelled(
        self, n_rows: int, targets: Targets, names: list[str] | None, job: Job, progress: Progress
    ) -> tuple[TrainingSet, np.ndarray | None]:
        """With no tokens yet; and the rows that it has, if not all."""
        if targets.soft_labels is not None and not self.soft:
            raise ValueError("only TextClassifier (--model maxent) takes soft labels")
        if n_rows > MOST_ROWS:
            raise ValueError(f"there are {n_rows:,} rows; the limit is {MOST_ROWS:,}")
        given = targets.labels, targets.soft_labels, targets.weights, self.class_weight
        labelling, kept = read_labelling(n_rows, *given, self.multilabel, self.batch)
        return TrainingSet(
            **vars(labelling),
            tokenizer=self.tokenizer,
            field_names=names,
            workers=job,
            edges=self.edges,
            max_vocabulary=self.settings.max_vocabulary,
            sample_tokens=self.tokens_a_term * self.scale,
            progress=progress,
        ), kept

    def _scan(self, fields: Fields, data: TrainingSet) -> None:
        how = self.tokenizer, self.edges, data.job
        if sum(int(field.offsets[-1]) for field in fields) > BYTES_A_TOKEN * data.sample_tokens:
            data.batches = TokenBatches.scan(fields, *how)
        else:
            data.corpora = [scan(f, self.tokenizer, data.job, edges=self.edges) for f in fields]
            if data.large:
                data.corpora, data.batches = [], TokenBatches.split(data.corpora, *how)
        data.texts = None if data.large else fields

    def _identify(self, data: TrainingSet) -> None:
        """Refuses a checkpoint of other rows, before any result that depends on them is loaded."""
        if not data.checkpoint.begun:
            tokens = (
                data.batches.checksums if data.batches else checksum(TokenBatch.of(data.corpora))
            )
            data.checkpoint.begin([self._spelled(), tokens])
        arrays = [np.ascontiguousarray(a) for a in (data.labels, data.weights, data.soft)]
        data.checkpoint.confirm("targets", [data.classes.tolist(), checksum([arrays, data.sets])])

    def _spelled(self) -> list[Any]:
        """The same in every process, though the settings hold a function or a set."""
        named = vars(self.settings).items()
        own = {name: repr(value) for name, value in named if name not in TOKENIZER_SETTINGS}
        return [own, self.tokenizer.describe()]


def _weighted_rows(batches: TokenBatches, targets: Targets) -> tuple[TokenBatches, Targets]:
    """A feed's rows of weight 0 may lack a label, so they go before the labels are read."""
    labels, weights, soft = targets.labels, targets.weights, targets.soft_labels
    if weights is None or weights.all() or not weights.any():
        return batches, targets
    rows = np.flatnonzero(weights)
    labels = None if labels is None else labels.take(rows)
    soft = soft and {name: shares[rows] for name, shares in soft.items()}
    return batches.take(rows), Targets(labels, weights[rows], soft)
