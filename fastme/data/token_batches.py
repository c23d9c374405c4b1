"""A corpus as the token ids of one batch after another, each with a word list of its own."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from fastme.arrays import cut, offsets_of
from fastme.data.relatives import Signatures
from fastme.execution.job import Handle, Job
from fastme.execution.spill_files import flatten
from fastme.execution.threads import Workers
from fastme.feed import BATCH_BYTES, Batch, Feed
from fastme.text._scan import Lexicon
from fastme.text.corpus import Corpus, scan
from fastme.text.inputs import Fields, read_fields
from fastme.text.tokenizer import Tokenizer

# A corpus of several fields keeps its text up to this size, for the default model to try language
# models on. Past it, they cost too much time and space.
TEXTS_UP_TO_TOKENS = 2_000_000
SAMPLE_SEED = 0x9E3779B97F4A7C15  # not one with which a user may have drawn the labels
SAMPLE_SLACK = 1.2  # the most tokens of a sample, against those asked for


@dataclass
class TokenBatch:
    """Plain arrays, which take less room than word lists and can be mapped from a file."""

    arrays: list[tuple[np.ndarray, ...]]
    texts: Any = None

    @classmethod
    def of(cls, corpora: list[Corpus], texts: Any = None) -> "TokenBatch":
        return cls([(*c.words.arrays(), c.ids, c.offsets) for c in corpora], texts)

    def corpus(self, field: int) -> Corpus:
        words, word_offsets, ids, offsets = self.arrays[field]
        return Corpus(Lexicon.listed(words, word_offsets), ids, offsets)

    def corpora(self) -> list[Corpus]:
        return [self.corpus(field) for field in range(len(self.arrays))]


class BatchSummary(NamedTuple):
    """What the trainer itself holds of a batch."""

    lengths: np.ndarray  # int32: each row's tokens
    skeletons: np.ndarray
    checksum: int
    batch_labels: Any
    n_fields: int


def checksum(value: Any) -> int:
    """Of the arrays within a value."""
    return reduce(lambda crc, chunk: zlib.crc32(chunk, crc), flatten(value)[1:], 0)


@dataclass
class _Scan:
    """The task that turns a batch of texts into a TokenBatch."""

    tokenizer: Tokenizer
    edges: bool
    checksums: bool
    tokens: int = 0  # scanned so far, by this copy

    def __call__(self, workers: Workers, batch: Batch) -> tuple[TokenBatch, BatchSummary]:
        fields = read_fields(batch.texts, self.tokenizer)
        corpora = [scan(f, self.tokenizer, workers, edges=self.edges, sort=False) for f in fields]
        tokens, summary = self.summed_up(corpora, workers, batch.labels)
        self.tokens += int(summary.lengths.sum())
        if len(fields) > 1 and self.tokens <= TEXTS_UP_TO_TOKENS and batch.texts is not fields:
            tokens.texts = batch.texts
        return tokens, summary

    def summed_up(
        self, corpora: list[Corpus], workers: Workers, batch_labels: Any
    ) -> tuple[TokenBatch, BatchSummary]:
        batch = TokenBatch.of(corpora)
        lengths = np.diff(np.sum([corpus.offsets for corpus in corpora], 0)).astype(np.int32)
        skeletons = Signatures.of(corpora, workers, sketched=False).skeletons
        return batch, BatchSummary(
            lengths, skeletons, checksum(batch) if self.checksums else 0, batch_labels, len(corpora)
        )


@dataclass
class TokenBatches:
    handles: list[Handle]
    firsts: np.ndarray  # each batch's first row, and last the number of rows
    lengths: np.ndarray
    skeletons: np.ndarray
    checksums: list[int]
    n_fields: int
    rows: np.ndarray | None = None  # those in use, if not all; `lengths` and `skeletons` are theirs

    @classmethod
    def _of(cls, found: list[tuple[Handle, BatchSummary]]) -> "TokenBatches":
        found = [pair for pair in found if len(pair[1].lengths)]
        lengths, skeletons = (
            [getattr(s, name) for _, s in found] for name in ("lengths", "skeletons")
        )
        return cls(
            [handle for handle, _ in found],
            offsets_of(list(map(len, lengths))),
            np.concatenate([np.empty(0, np.int32), *lengths]),
            np.concatenate([np.empty(0, np.int64), *skeletons]),
            [summary.checksum for _, summary in found],
            found[0][1].n_fields if found else 0,
        )

    @classmethod
    def read(
        cls,
        feed: Feed,
        tokenizer: Tokenizer,
        edges: bool,
        job: Job,
        on_rows: Callable[[int], None],
        name: str | None = "part",
        keep_texts: bool = True,
    ) -> tuple["TokenBatches", list[Any]]:
        """Also returns the batches' labels. `on_rows` is told each batch's number of rows.
        `name` is for the checkpoint."""
        task = _Scan(tokenizer, edges, job.checkpoint.wanted, 0 if keep_texts else 1 << 62)
        found = job.read(feed.parts(), task, lambda summary: on_rows(len(summary.lengths)), name)
        return cls._of(found), [summary.batch_labels for _, summary in found]

    @classmethod
    def scan(cls, fields: Fields, tokenizer: Tokenizer, edges: bool, job: Job) -> "TokenBatches":
        task = _Scan(tokenizer, edges, job.checkpoint.wanted)

        def one(rows: slice) -> tuple[Handle, BatchSummary]:
            batch, summary = task(job.fewer(1), Batch(fields.take(np.r_[rows]), None))
            return job.adopt(batch), summary

        return cls._of(job.map(one, cut(fields.offsets, BATCH_BYTES)))

    @classmethod
    def split(
        cls, corpora: list[Corpus], tokenizer: Tokenizer, edges: bool, job: Job
    ) -> "TokenBatches":
        task = _Scan(tokenizer, edges, job.checkpoint.wanted)

        def one(rows: slice) -> tuple[Handle, BatchSummary]:
            own = [corpus.take(np.r_[rows], edges) for corpus in corpora]
            batch, summary = task.summed_up(own, job.fewer(1), None)
            return job.adopt(batch), summary

        return cls._of(job.map(one, cut(np.sum([c.offsets for c in corpora], 0), BATCH_BYTES // 4)))

    def take(self, rows: np.ndarray) -> "TokenBatches":
        """These rising rows of those in use."""
        own = rows if self.rows is None else self.rows[rows]
        return replace(self, lengths=self.lengths[rows], skeletons=self.skeletons[rows], rows=own)

    def followed_by(self, other: "TokenBatches") -> "TokenBatches":
        """All rows of `other` must be in use."""
        more = self.firsts[-1] + other.firsts
        return TokenBatches(
            self.handles + other.handles,
            np.concatenate([self.firsts, more[1:]]),
            np.concatenate([self.lengths, other.lengths]),
            np.concatenate([self.skeletons, other.skeletons]),
            self.checksums + other.checksums,
            self.n_fields,
            None if self.rows is None else np.r_[self.rows, more[0] : more[-1]],
        )

    def ends(self) -> np.ndarray:
        """0, then the running total of the tokens of the `located` batches."""
        firsts = self.firsts if self.rows is None else np.searchsorted(self.rows, self.firsts)
        return offsets_of(self.lengths)[np.unique(firsts)]

    def located(self) -> list[tuple[Handle, np.ndarray | None]]:
        """The batches in use, each with its rows that are; None for all."""
        if self.rows is None:
            return [(handle, None) for handle in self.handles]
        parts = np.split(self.rows, np.searchsorted(self.rows, self.firsts[1:-1]))
        return [
            (handle, None if len(own) == last - first else own - first)
            for handle, own, first, last in zip(
                self.handles, parts, self.firsts, self.firsts[1:], strict=False
            )
            if len(own)
        ]

    def signatures(self, job: Job) -> Signatures:
        """Of the rows in use. They take a pass, since few trainers need them, and not for long."""
        found, first, located = Signatures.blank(len(self.lengths)), 0, self.located()
        parts = job.shard_workers.stream(lambda pair: job.call(_signatures, pair[0]), located)
        for part, (_, rows) in zip(parts, located, strict=True):
            rows = np.arange(len(part.prints)) if rows is None else rows
            found.place(slice(first, first := first + len(rows)), part, rows)
        return found

    def trimmed(self, name: str, job: Job) -> list[Handle]:
        """Handles of batches that hold just the rows in use."""
        located = self.located()
        kept = iter(job.keep(name, _rows_of, [pair for pair in located if pair[1] is not None]))
        return [handle if rows is None else next(kept)[0] for handle, rows in located]


def _signatures(workers: Workers, batch: TokenBatch) -> Signatures:
    return Signatures.of(batch.corpora(), workers)


def _rows_of(workers: Workers, batch: TokenBatch, rows: np.ndarray) -> tuple[TokenBatch, None]:
    texts = None if batch.texts is None else batch.texts.take(rows)
    return TokenBatch.of([corpus.take(rows) for corpus in batch.corpora()], texts), None


def sample_rows(labels: np.ndarray, lengths: np.ndarray, n_tokens: int) -> np.ndarray:
    """Rising rows with about so many tokens, shared equally by the classes as far as they last.

    It has no empty row, and a row longer than all that only if there is no other.
    """
    fitting = np.where(lengths > n_tokens, 0, lengths)
    if not fitting.any():
        return np.flatnonzero(lengths == lengths[lengths > 0].min())[:1]
    totals = np.bincount(labels, fitting)
    rising = np.sort(totals)
    shares = (n_tokens - np.cumsum(rising) + rising) / np.arange(len(totals), 0, -1)
    chances = (shares.max() / totals.clip(1)).astype(np.float32)
    drawn = np.random.default_rng(SAMPLE_SEED).random(len(labels), "f4") < chances[labels]
    drawn &= fitting > 0
    # Where texts are long, chance may miss a class, or draw too much.
    missed = np.bincount(labels[drawn], minlength=len(totals)) == 0
    spare = np.flatnonzero(missed[labels] & (fitting > 0))
    drawn[spare[np.unique(labels[spare], return_index=True)[1]]] = True
    rows = np.flatnonzero(drawn)
    rows = rows[np.argsort(lengths[rows], kind="stable")]
    return np.sort(rows[np.cumsum(lengths[rows], dtype=np.int64) <= SAMPLE_SLACK * n_tokens])
