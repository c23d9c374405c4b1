"""Tokenised texts with their labels: whole in memory, or in batches if the corpus is large."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import numpy as np

from fastme.arrays import Rows
from fastme.data.folds import Folds
from fastme.data.relatives import Relatives, Signatures
from fastme.data.seen import SeenRows
from fastme.data.targets import Labelling
from fastme.data.token_batches import TokenBatch, TokenBatches, sample_rows
from fastme.execution import budget
from fastme.execution.checkpoint import Checkpoint
from fastme.execution.job import Job
from fastme.execution.matrix import Matrix
from fastme.execution.packed import Packed
from fastme.execution.progress import Progress, silent
from fastme.execution.threads import Workers
from fastme.feed import Feed
from fastme.text.corpus import Corpus, joined
from fastme.text.inputs import Fields, read_fields
from fastme.text.tokenizer import Tokenizer

R = TypeVar("R")
Counter = Callable[..., tuple[Rows, np.ndarray]]  # (value, corpora, workers), like count_terms

MOST_CELLS = 1 << 24  # terms × classes of a large corpus, unless `max_vocabulary` is given
BYTES_A_TOKEN = 6  # about; it decides only how texts in memory are scanned


@dataclass(kw_only=True)
class TrainingSet(Labelling):
    """A trainer that reads tokens only through `fit`, `on_sample` and `count` takes any corpus."""

    tokenizer: Tokenizer
    field_names: list[str] | None
    workers: Workers  # a Job, if there are `batches`
    edges: bool = False
    holds_out: bool = False
    max_vocabulary: int | str = "auto"
    sample_tokens: int = 2**62  # the most of a corpus that is not large
    corpora: list[Corpus] = field(default_factory=list)  # one a field; none if there are `batches`
    batches: TokenBatches | None = None
    max_terms: int = 2**31 - 2  # of all fields together; a sample keeps that of its corpus
    texts: Fields | None = None
    # `fit` sets these two, the first only beside `corpora` and if it `holds_out`.
    signatures: Signatures | None = None
    skeletons: np.ndarray | None = None
    columns: dict[str, Any] | None = None  # of the files it was read from
    progress: Progress = silent

    @property
    def scale(self) -> int:
        return budget.scale_of(self.max_vocabulary)

    def plan(self) -> None:
        """Once the tokens are in: sets `max_terms`, and fits the job to its budget."""
        if isinstance(self.max_vocabulary, str):
            fitting = MOST_CELLS // max(1, len(self.classes)) if self.large else self.scale
            self.max_terms = min(self.scale, max(fitting, budget.LEAST_SCALE))
        else:
            self.max_terms = self.max_vocabulary
        self.expect()

    def expect(self, more: int = 0) -> float:
        """Plans for so many bytes more than training usually needs, and returns what the budget
        then leaves. If that is less than nothing, the user is told."""
        if not isinstance(self.workers, Job):  # as on a cluster's worker
            return np.inf
        self.workers.plan(self.scale, len(self), more)
        used = min(self.scale, self.n_tokens // budget.SAMPLE_TOKENS_A_TERM)
        return self.workers.expect(budget.fixed_bytes(used, len(self), 1) + more)

    @property
    def n_fields(self) -> int:
        return self.batches.n_fields if self.batches else len(self.corpora)

    @property
    def n_tokens(self) -> int:
        if self.batches:
            return int(self.batches.lengths.sum(dtype=np.int64))
        return sum(len(corpus.ids) for corpus in self.corpora)

    @property
    def large(self) -> bool:
        return self.n_tokens > self.sample_tokens

    @property
    def job(self) -> Job:
        assert isinstance(self.workers, Job)
        return self.workers

    @property
    def checkpoint(self) -> Checkpoint:
        return self.workers.checkpoint if isinstance(self.workers, Job) else Checkpoint()

    def folds(self) -> Folds:
        if self.batches:
            signatures = self.batches.signatures(self.job)
        else:
            signatures = self.signatures or Signatures.of(self.corpora, self.workers)
        return Folds(Relatives.of(signatures, self.groups), self.labels, len(self.classes))

    def take(self, rows: np.ndarray) -> Self:
        return replace(super().take(rows), signatures=None, skeletons=None)

    def stamp(self, model: Any) -> None:
        """Records in a model what it was trained on."""
        model.notes |= {"rows": len(self)} | ({"columns": self.columns} if self.columns else {})
        if self.skeletons is not None:  # as in all but tuning's trials
            model.seen = SeenRows.of(self.skeletons, model.seen)

    def fit(self, trainer: Callable[..., R], *args: Any) -> R:
        """The model `trainer(data, *args)`. There, the data has `batches` only if it is large."""
        if self.batches and not self.large:
            batches, self.batches = self.batches, None
            model = self._gathered("rows", batches, self, _stamped, (trainer, *args))
        else:
            model = _stamped(self, trainer, *args)
        self.progress("done", 1)
        return model

    def on_sample(
        self, name: str, task: Callable[..., R], *args: Any, without: np.ndarray | None = None
    ) -> R:
        """`task(data, *args)` on data that has `corpora`: all of it, or if that is large, a sample
        `without` those rows (bool). The checkpoint keeps the result under this name."""
        if self.batches is None:
            return task(self, *args)
        batches = self.batches

        def compute() -> R:
            self.job.end_stage()
            lengths = batches.lengths if without is None else batches.lengths * ~without
            lengths = lengths if lengths.any() else batches.lengths
            rows = sample_rows(self.labels, lengths, self.sample_tokens)
            return self.on_rows(name, rows, task, *args)

        return self.checkpoint.once(name, compute)

    def random_rows(self, seed: int, most: int | None = None) -> np.ndarray:
        """Rising rows, all equally likely: as many as a sample has room for, and at `most`."""
        rows = np.random.default_rng(seed).permutation(len(self))[:most]
        if self.batches:
            tokens = np.cumsum(self.batches.lengths[rows], dtype=np.int64)
            rows = rows[: np.searchsorted(tokens, self.sample_tokens, "right") + 1]
        return np.sort(rows)

    def on_rows(self, name: str, rows: np.ndarray, task: Callable[..., R], *args: Any) -> R:
        """`task(data, *args)` on data that has the `corpora` of these rising rows."""
        sample = self.take(rows)
        if self.batches is None:
            return task(replace(sample, corpora=[c.take(rows) for c in self.corpora]), *args)
        return self._gathered(f"{name}-rows", self.batches.take(rows), sample, task, args)

    def confirm_unlabeled(self, unlabeled: Any) -> None:
        """Puts in the checkpoint's identity whether there is unlabelled text, and its files."""
        if self.checkpoint.wanted:
            files = unlabeled.identity() if isinstance(unlabeled, Feed) else None
            self.checkpoint.confirm("unlabeled", [unlabeled is None, files])

    def _gathered(
        self,
        name: str,
        batches: TokenBatches,
        data: "TrainingSet",
        task: Callable[..., R],
        args: Any,
    ) -> R:
        job, handles = self.job, batches.trimmed(name, self.job)
        data = replace(data, batches=None)
        if batches.rows is None:
            batches.handles = []  # so that the tokens are freed once they are joined
        if job.remote:
            data = replace(data, workers=None, progress=silent, texts=None)  # type: ignore[arg-type]
        return job.call(_on_joined, handles, data, task, args, alone=False)

    def count(
        self, counter: Counter, value: Any, n_columns: int, name: str = "counts", cuts: int = 1
    ) -> Matrix:
        """The matrix of `counter(value, corpora, workers)`, which treats each row on its own.
        A counter that needs much memory a token has each batch in so many `cuts`."""
        if self.batches is None:
            rows, unknown = counter(value, self.corpora, self.workers)
            return Matrix.of(rows, self.workers, unknown)
        job, shared = self.job, self.job.share(value)
        job.end_stage()
        args = [(*own, counter, shared) for own in self.batches.located()]
        if cuts > 1:
            found = job.keep(name, _count_cut, [(*a, i, cuts) for a in args for i in range(cuts)])
            found = [pair for pair in found if len(pair[1])]
        else:
            found = job.keep(name, _count, args)
        most = budget.SHARD_ENTRIES_A_TERM * self.scale
        return Matrix.interleaved(
            job, [h for h, _ in found], [s for _, s in found], n_columns, most
        )

    def free_tokens(self) -> None:
        self.corpora, self.batches, self.signatures = [], None, None


def _stamped(data: TrainingSet, trainer: Callable[..., R], *args: Any) -> R:
    if data.batches:
        data.skeletons = data.batches.skeletons
    else:
        found = Signatures.of(data.corpora, data.workers, sketched=data.holds_out)
        data.signatures, data.skeletons = found if data.holds_out else None, found.skeletons
    data.stamp(model := trainer(data, *args))
    return model


def _on_joined(
    workers: Workers,
    batches: Sequence[TokenBatch],
    data: TrainingSet,
    task: Callable[..., R],
    args: Any,
) -> R:
    data.workers, fields = workers, range(len(batches[0].arrays))
    data.corpora = [
        joined((p.corpus(i) for p in batches), workers, edges=data.edges) for i in fields
    ]
    if data.texts is None and len(fields) > 1 and all(p.texts is not None for p in batches):
        import pyarrow as pa

        data.texts = read_fields(pa.concat_tables([p.texts for p in batches]), data.tokenizer)
    batches.clear()  # type: ignore[attr-defined]
    return task(data, *args)


def _count(
    workers: Workers, batch: TokenBatch, rows: np.ndarray | None, counter: Counter, value: Any
) -> tuple[Packed, np.ndarray]:
    counts, unknown = counter(value, batch.corpora(), workers)
    if rows is not None:
        counts, unknown = counts.take(rows), unknown[rows]
    return Packed.of(counts, unknown), counts.sizes.astype(np.int32)


def _count_cut(
    workers: Workers,
    batch: TokenBatch,
    rows: Any,
    counter: Counter,
    value: Any,
    index: int,
    cuts: int,
) -> tuple[Packed, np.ndarray]:
    """The counter sees only the words that these rows hold."""
    corpora = batch.corpora()
    rows = np.array_split(np.arange(len(corpora[0])) if rows is None else rows, cuts)[index]
    return _count(workers, TokenBatch.of([c.take(rows) for c in corpora]), None, counter, value)
