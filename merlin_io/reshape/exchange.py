"""Exchanging rows between partitions with Dask's shuffle: P2P on a cluster, else through disk.

Each input partition sends each output partition one message, which is an Arrow IPC stream. So
pandas never converts a value, we choose where each row goes, and rows keep their order.
"""

import socket
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from merlin_io.execute.clusters import global_dask_client, without_string_conversion
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import joined, task
from merlin_schema.arrays.column import Array


class ExchangeInput(NamedTuple):
    """Some columns of a table. `partitioner`, perhaps a Dask task, gives each row's destination."""

    table: LazyTable
    columns: Sequence[str]
    partitioner: Callable[[pa.Table], Array]


def exchange_tasks(
    inputs: Sequence[ExchangeInput], count: int, finish: Callable[..., pa.Table]
) -> list[Any]:
    """Return a Dask task for each of `count` output partitions, which calls `finish`.

    It gets a table from each input, with the rows for that partition in their original order.
    """
    sources = [[part.delayed(s.columns) for part in s.table.partitions] for s in inputs]
    if count == 1:
        return [task(finish, *(task(joined, tables) for tables in sources))]

    import dask.dataframe as dd

    sent = [(s.partitioner, t) for s, ts in zip(inputs, sources, strict=True) for t in ts]
    host = None if global_dask_client() else socket.gethostname()
    packed = [task(partial(_serialize, host, source), *pair) for source, pair in enumerate(sent)]
    with without_string_conversion():
        messages = dd.from_delayed(packed, meta=_messages([], 0, []), verify_meta=False)
        moved = messages.set_index(
            "destination",
            divisions=list(range(count + 1)),
            shuffle_method="p2p" if host is None else "disk",
        ).to_delayed()
    empties = [s.table.arrow_schema.empty_table().select(s.columns) for s in inputs]
    senders = list(pairwise([0, *accumulate(map(len, sources))]))
    return [
        task(partial(_deserialize, host, empties, senders, finish), arrived) for arrived in moved
    ]


def _require_host(host: str | None) -> None:
    """A shuffle through one machine's disk would lose the rows of any other without a word."""
    if host not in (None, socket.gethostname()):
        raise RuntimeError("this Dask frame was made before the cluster; call to_ddf() again")


def _serialize(
    host: str | None, source: int, partitioner: Callable[..., Array], table: pa.Table
) -> Any:
    _require_host(host)
    destinations = partitioner(table).astype(np.int64, copy=False)
    used = np.flatnonzero(counts := np.bincount(destinations))
    if (destinations[1:] < destinations[:-1]).any():
        narrow = destinations.astype(np.min_scalar_type(len(counts)))  # These sort by radix.
        table = table.take(np.argsort(narrow, kind="stable"))
    cuts = pairwise([0, *counts[used].cumsum()])
    pieces = [table.slice(start, stop - start) for start, stop in cuts]
    return _messages(used, source, pieces)


def _messages(destinations: Array, source: int, pieces: list[pa.Table]) -> Any:
    import pandas as pd

    # Measuring first saves the copies that a growing buffer makes.
    offsets = _write_streams(pieces, pa.MockOutputStream())
    data = pa.allocate_buffer(offsets[-1])
    _write_streams(pieces, pa.FixedSizeBufferWriter(data))
    buffers = [None, pa.py_buffer(np.array(offsets, np.int64)), data]
    contents = pa.Array.from_buffers(pa.large_binary(), len(pieces), buffers)
    return pd.DataFrame(
        {
            "destination": np.asarray(destinations, np.int64),
            "source": np.full(len(pieces), source, np.int64),
            "rows": pd.arrays.ArrowExtensionArray(contents),
        }
    )


def _write_streams(pieces: list[pa.Table], sink: pa.NativeFile) -> list[int]:
    """Write tables end to end, and return their offsets."""
    offsets = [0]
    for piece in pieces:
        with pa.ipc.new_stream(sink, piece.schema) as writer:
            writer.write_table(piece)
        offsets.append(sink.tell())
    return offsets


def _deserialize(
    host: str | None,
    empties: list[pa.Table],
    senders: list[tuple[int, int]],
    finish: Callable[..., pa.Table],
    messages: Any,
) -> pa.Table:
    _require_host(host)
    contents = zip(messages["source"], pa.array(messages["rows"].array), strict=True)
    arrived = {source: pa.ipc.open_stream(rows.as_buffer()).read_all() for source, rows in contents}
    tables = [[arrived[i] for i in range(*sender) if i in arrived] for sender in senders]
    pairs = zip(tables, empties, strict=True)
    return finish(*(joined(some).combine_chunks() if some else empty for some, empty in pairs))
