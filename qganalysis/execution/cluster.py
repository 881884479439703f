"""Connecting to a Dask scheduler."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from distributed import Client

from qganalysis.errors import InputError


@contextmanager
def connected(scheduler: Any) -> Iterator[Client]:
    """A client for an address or a cluster. A client that is passed in stays open."""
    if isinstance(scheduler, Client):
        yield scheduler
        return
    try:
        client = Client(scheduler, timeout=20, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {scheduler} ({error}). Check the address."
        ) from None
    with client:
        yield client
