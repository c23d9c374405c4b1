"""Reads a feed's parts on all threads."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from fastme.execution.threads import Workers
from fastme.feed import Batch, InputSplit


@dataclass(eq=False)
class _Open:
    index: int
    batches: Iterator[Callable[[], Batch]] | None = None
    busy: bool = False  # a thread is in `batches`
    ended: bool = False
    unfinished: int = 0
    results: list[Any] = field(default_factory=list)


def read_parts(
    parts: Sequence[InputSplit],
    task: Callable[[Batch], Any],
    on_part: Callable[[int, list[Any]], None],
    workers: Workers,
) -> None:
    """Calls `on_part` with each part's index and its batches' results, as the part is finished.

    A free thread takes a batch from the first part that no other thread is reading. So one long
    compressed file is parsed on all threads, and several are also decompressed side by side.
    """
    waiting, turn = [_Open(index) for index in range(len(parts))], threading.Condition()

    def claim() -> _Open | None:
        with turn:
            while waiting:
                for part in waiting:
                    if not part.busy:
                        part.busy, part.unfinished = True, part.unfinished + 1
                        return part
                turn.wait()
            return None

    def work_on(part: _Open) -> None:
        part.batches = part.batches or iter(parts[part.index]())
        batch, place = next(part.batches, None), len(part.results)
        with turn:
            part.busy, part.ended = False, batch is None
            if batch is not None:
                part.results.append(None)
            elif part in waiting:
                waiting.remove(part)
            turn.notify_all()
        if batch is not None:
            part.results[place] = task(batch())
        with turn:
            part.unfinished -= 1
            finished = part.ended and not part.unfinished
        if finished:
            on_part(part.index, part.results)

    def drain(_: int) -> None:
        try:
            while part := claim():
                workers.stop_if_closing()
                work_on(part)
        except BaseException:
            with turn:
                waiting.clear()
                turn.notify_all()
            raise

    workers.map(drain, range(workers.threads))
