"""Keeping the best share of a whole corpus.

A first pass saves every row's results and log odds. The cut is then found by a radix selection on
those, 16 bits at a time, and a second pass copies the rows that make it. Rows that tie at the cut
are taken in input order. Memory does not depend on the number of rows.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from fastme.arrays import blocks
from fastme.atomic import replacing
from fastme.io.source import naming
from fastme.io.writing.writers import Encoded
from fastme.scoring.job import ParsedRows, Reading, ScoringJob
from fastme.scoring.pipeline import Pipeline
from fastme.scoring.results import LOG_ODDS
from fastme.scoring.shards import Cut, OutputShard, Runner, once

_DIGIT = 16
_GROUPS = 64  # of shards, each counted by one task


def share_of(top: Any) -> Fraction:
    """From 0.1 or "10%", exactly."""
    try:
        share = Fraction(str(top).removesuffix("%")) / (100 if str(top).endswith("%") else 1)
    except (ValueError, ZeroDivisionError):
        share = Fraction(0)
    if not 0 < share <= 1:
        raise ValueError(f"top must be a share of the rows, such as 10% or 0.1, not {top!r}")
    return share


def with_cuts(
    shards: Sequence[OutputShard], share: Fraction, run: Runner
) -> tuple[list[OutputShard], int]:
    """Scores the shards, and tells each which of its rows to keep. Also counts the rows."""
    n_rows = sum(rows for rows, _ in run(_save_scores, shards))
    wanted, least = math.ceil(share * n_rows), 0
    groups = [shards[rows] for rows in blocks(len(shards), -(-len(shards) // _GROUPS))]
    for shift in range(64 - _DIGIT, -1, -_DIGIT):
        counts = np.sum(run(partial(_count_digits, least, shift), groups), 0)[::-1]
        skipped = int(np.searchsorted(np.cumsum(counts), wanted))
        wanted -= int(counts[:skipped].sum())
        least |= (len(counts) - 1 - skipped) << shift
    cut = []
    ties = [count for group in run(partial(_count_ties, least), groups) for count in group]
    for shard, count in zip(shards, ties, strict=True):
        cut.append(replace(shard, cut=Cut(least, min(count, wanted))))
        wanted -= min(count, wanted)
    return cut, n_rows


def survivors(reading: Reading, shard: OutputShard, cut: Cut) -> Iterator[Callable[[], Encoded]]:
    """The second pass. It cuts the input into the same batches as the first did."""

    def copy(parse: Callable[[], ParsedRows], answers: pa.Table, chosen: np.ndarray) -> Encoded:
        fields, kept = parse()
        with naming(reading.name):
            if len(fields) != len(answers):
                raise ValueError("it changed after it was scored; run the job again")
            return reading.encode(_filtered(kept, chosen), answers.filter(chosen))

    ties, saved = cut.ties, _saved(shard)
    for parse in reading.batches():
        answers = pa.table(next(saved, {LOG_ODDS: np.empty(0)}))
        keys = _keys(answers)
        chosen, tied = keys > np.uint64(cut.least), np.flatnonzero(keys == np.uint64(cut.least))
        chosen[tied[:ties]] = True
        ties = max(0, ties - len(tied))
        yield partial(copy, parse, answers, chosen)
    shard.check_unchanged()


def _filtered(table: pa.Table, chosen: np.ndarray) -> pa.Table:
    try:
        return table.filter(chosen)
    except pa.ArrowNotImplementedError:  # string views, at any depth, can only be sliced
        runs = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)
        pieces = [table[:0], *(table[start:stop] for start, stop in runs.tolist())]
        return pa.concat_tables(pieces).combine_chunks()


def _save_scores(job: ScoringJob, pipeline: Pipeline, shard: OutputShard) -> tuple[int, bool]:
    def score(parse: Callable[[], ParsedRows]) -> pa.Table:
        with naming(reading.name):
            return job.results.of(parse().fields, shard.output.flat).combine_chunks()

    def write() -> int:
        sizes = []

        def add(table: pa.Table) -> None:
            sizes.append(len(table))
            writer.write_batch(pa.record_batch([c.chunk(0) for c in table.columns], table.schema))

        schema = reading.answers(reading.no_text).schema
        with replacing(shard.scores) as file, pa.ipc.new_stream(file, schema) as writer:
            pipeline.stream((partial(score, parse) for parse in reading.batches()), add)
        return sum(sizes)

    reading = Reading(job, shard.source, shard.output)
    return once(shard.scores, f"{shard.scores}.json", shard.identity(), write)


def _saved(shard: OutputShard) -> Iterator[pa.RecordBatch]:
    with naming(shard.scores), pa.OSFile(shard.scores) as file:
        yield from pa.ipc.open_stream(file)


def _keys(answers: pa.Table | pa.RecordBatch) -> np.ndarray:
    """Unsigned integers in the order of the log odds."""
    bits = (np.asarray(answers[LOG_ODDS]) + 0.0).view(np.int64)  # the sum turns -0.0 into 0.0
    return (bits ^ ((bits >> 63) | np.int64(-(2**63)))).view(np.uint64)


def _count_digits(
    prefix: int, shift: int, job: ScoringJob, _: Pipeline, shards: list[OutputShard]
) -> Any:
    """How often each digit stands at `shift`, among the keys that agree with `prefix` above it."""
    counts = np.zeros(1 << _DIGIT, np.int64)
    for shard in shards:
        for answers in _saved(shard):
            digits = (_keys(answers) ^ np.uint64(prefix)) >> np.uint64(shift)
            counts += np.bincount(digits[digits < len(counts)].view(np.int64), None, len(counts))
    return counts


def _count_ties(key: int, job: ScoringJob, _: Pipeline, shards: list[OutputShard]) -> list[int]:
    return [
        sum(int((_keys(answers) == np.uint64(key)).sum()) for answers in _saved(shard))
        for shard in shards
    ]
