"""Connecting to a Dask scheduler."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from merlin_cli.outcome import UsageError

_CONNECT_SECONDS = 5


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Keep a client of this scheduler active, which is what sends work to its cluster."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise UsageError(
            "--scheduler needs the `cluster` extra: pip install 'merlin-schema[cluster]'"
        ) from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # It logs tracebacks on retries.
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise UsageError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    interrupted = False
    try:
        if not client.nthreads():
            raise UsageError(f"the Dask scheduler at {address} has no workers")
        yield
    except KeyboardInterrupt:
        interrupted = True  # The scheduler drops the work of a client that has gone.
        raise
    finally:
        if not interrupted:
            client.close()
