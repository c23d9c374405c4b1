"""Reaching a Dask cluster."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def connect(address: Any) -> Iterator[Any]:
    """A `distributed.Client` for "local", a scheduler's address or a Client, which stays open.

    "local" starts worker processes on this machine, which listen on loopback only.
    """
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise ValueError("a scheduler needs the dask extra: pip install 'fastme[dask]'") from None
    if isinstance(address, Client):
        yield address
    elif address == "local":
        with (
            LocalCluster(
                host="127.0.0.1",
                # With no dashboard the scheduler still serves its status, by default on all hosts.
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.ERROR,
            ) as cluster,
            Client(cluster, set_as_default=False) as client,
        ):
            yield client
    else:
        with Client(address, set_as_default=False) as client:
            yield client
