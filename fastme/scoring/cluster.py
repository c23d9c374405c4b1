"""Scoring shards on Dask workers, which read and write the files themselves."""

import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from fastme.execution.client import connect
from fastme.scoring.pipeline import Pipeline

if TYPE_CHECKING:
    from fastme.scoring.job import ScoringJob
    from fastme.scoring.shards import Runner


@contextmanager
def on_cluster(address: Any, job: "ScoringJob", finished: Callable[[], None]) -> Iterator["Runner"]:
    with connect(address) as client:
        from distributed import as_completed

        # The scheduler keeps a task's arguments, so the model outlives any worker. Scattered
        # data would not.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = client.submit(pickle.loads, pickle.dumps(job), pure=False)

        def run(task: Callable[..., Any], items: Sequence[Any]) -> list[Any]:
            futures = client.map(_run, items, task=task, job=shared, pure=False)
            try:
                for future in as_completed(futures, loop=client.loop):
                    future.result()
                    finished()
                return client.gather(futures)
            finally:
                client.cancel(futures)

        yield run


def _run(item: Any, task: Callable[..., Any], job: "ScoringJob") -> Any:
    with Pipeline(1) as pipeline:  # the worker runs one of these on each of its threads
        return task(job, pipeline, item)
