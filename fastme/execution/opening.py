"""Opening the job that a user's options ask for."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from fastme import checks
from fastme.execution.job import Job


@contextmanager
def open_job(
    threads: int | None = None,
    memory: int | str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    scheduler: Any = None,
) -> Iterator[Job]:
    """On this machine, or with a `scheduler` as `connect` takes it, on a cluster."""
    size = None if memory is None else checks.size("memory", memory)
    if scheduler is None:
        with Job(threads, size, checkpoint) as job:
            yield job
        return
    from fastme.execution.client import connect

    with connect(scheduler) as client:
        from fastme.execution.cluster_job import ClusterJob

        with ClusterJob(client, threads, size, checkpoint) as job:
            yield job


def is_dask(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__")


def usual_scheduler() -> Any:
    """For Dask data: the program's own client if it has one."""
    with suppress(ImportError, ValueError):
        from distributed import default_client

        return default_client()
    return "local"
