"""Many inputs into one output, in order.

Inputs are read side by side, since one compressed file decompresses on one thread. Each holds its
results back until its turn, and pauses if it holds too many.
"""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import IO

from fastme.io.source import listing
from fastme.io.stream import is_pipe
from fastme.io.writing.writers import Encoded
from fastme.scoring.job import Reading, ScoringJob
from fastme.scoring.pipeline import Pipeline
from fastme.scoring.shards import OutputShard
from fastme.scoring.top import survivors

HELD_BYTES = 32 << 20  # by each input that is ahead of its turn


def write_merged(
    job: ScoringJob,
    pipeline: Pipeline,
    shards: Sequence[OutputShard],
    file: IO[bytes],
    progress: Callable[[int], None] = lambda rows: None,
) -> int:
    """Returns the number of rows written."""
    output, rows, empty = shards[0].output, 0, True
    opened = [threading.Event() for _ in range(len(shards) + 1)]  # i: those before i are open
    written = [threading.Event() for _ in range(len(shards) + 1)]
    opened[0].set()
    written[0].set()
    first: list[str] | None = None

    def agree(index: int, keep: list[str] | None) -> list[str]:
        nonlocal first
        pipeline.wait(opened[index].wait)
        if keep is not None and output.format != "jsonl":  # whose lines need not be alike
            first = keep if first is None else first
            if set(keep) != set(first):
                raise ValueError(f"it has {listing(keep)} to keep, not {listing(first)} as before")
            keep = first
        opened[index + 1].set()
        return keep or []

    def send(batches: list[Encoded]) -> None:
        nonlocal rows, empty
        while batches:
            write(batch := batches.pop(0))
            rows, empty = rows + batch.rows, False
            progress(rows)

    def copy(index: int) -> None:
        shard, turn, held = shards[index], written[index], list[Encoded]()

        def receive(batch: Encoded) -> None:
            held.append(batch)
            if turn.is_set():
                send(held)

        def pace() -> None:
            if sum(batch.size for batch in held.copy()) > HELD_BYTES:
                pipeline.wait(turn.wait)

        reading = Reading(job, shard.source, output, partial(agree, index))
        batches = survivors(reading, shard, shard.cut) if shard.cut else reading.scored()
        pipeline.stream(batches, receive, pace)
        pipeline.wait(turn.wait)
        send(held)
        reading.check_missing()
        if empty and index == len(shards) - 1:
            send([reading.nothing()])
        written[index + 1].set()

    with output.writer(file) as write:
        if any(isinstance(shard.source, str) and is_pipe(shard.source) for shard in shards):
            for index in range(len(shards)):  # Ctrl-C ends a read only on the main thread
                copy(index)
        else:
            pipeline.side_by_side(copy, range(len(shards)))
    return rows
