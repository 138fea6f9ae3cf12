"""Moving rows between partitions with Dask's shuffle: P2P on a cluster, and else through disk.

Rows travel as parcels of Arrow bytes, one from each partition to each other. So pandas never
converts a value, we choose where each row goes, and parcels can be put back in their order.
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


class Shipment(NamedTuple):
    """Some columns of a table. `route`, which may be a Dask task, gives each row's destination."""

    table: LazyTable
    columns: Sequence[str]
    route: Callable[[pa.Table], Array]


def exchanged(
    shipments: Sequence[Shipment], count: int, finish: Callable[..., pa.Table]
) -> list[Any]:
    """Return a task for each of `count` destinations, which gives `finish` of what arrives there.

    That is a table from each shipment, with its rows in the order that they had.
    """
    import dask.dataframe as dd

    sources = [[part.delayed(s.columns) for part in s.table.partitions] for s in shipments]
    if count == 1:
        return [task(finish, *(task(joined, tables) for tables in sources))]
    routed = [(s.route, t) for s, tables in zip(shipments, sources, strict=True) for t in tables]
    host = None if global_dask_client() else socket.gethostname()
    packed = [task(partial(_packed, host, source), *pair) for source, pair in enumerate(routed)]
    with without_string_conversion():
        parcels = dd.from_delayed(packed, meta=_parcels([], 0, []), verify_meta=False)
        moved = parcels.set_index(
            "destination",
            divisions=list(range(count + 1)),
            shuffle_method="p2p" if host is None else "disk",
        ).to_delayed()
    empties = [s.table.arrow_schema.empty_table().select(s.columns) for s in shipments]
    senders = list(pairwise([0, *accumulate(map(len, sources))]))
    return [task(partial(_unpacked, host, empties, senders, finish), arrived) for arrived in moved]


def _stay_on(host: str | None) -> None:
    """A shuffle through one machine's disk would lose the rows of any other without a word."""
    if host not in (None, socket.gethostname()):
        raise RuntimeError("this Dask frame was made before the cluster; call to_ddf() again")


def _packed(host: str | None, source: int, route: Callable[..., Array], table: pa.Table) -> Any:
    _stay_on(host)
    destinations = route(table).astype(np.int64)
    order = np.argsort(destinations, kind="stable")
    used, starts = np.unique(destinations[order], return_index=True)
    table = table.take(order)
    pieces = [table.slice(start, stop - start) for start, stop in pairwise([*starts, len(table)])]
    return _parcels(used, source, pieces)


def _parcels(destinations: Array, source: int, pieces: list[pa.Table]) -> Any:
    import pandas as pd

    # Measuring first saves the copies that a growing buffer makes.
    offsets = _written(pieces, pa.MockOutputStream())
    data = pa.allocate_buffer(offsets[-1])
    _written(pieces, pa.FixedSizeBufferWriter(data))
    buffers = [None, pa.py_buffer(np.array(offsets, np.int64)), data]
    contents = pa.Array.from_buffers(pa.large_binary(), len(pieces), buffers)
    return pd.DataFrame(
        {
            "destination": np.asarray(destinations, np.int64),
            "source": np.full(len(pieces), source, np.int64),
            "rows": pd.arrays.ArrowExtensionArray(contents),
        }
    )


def _written(pieces: list[pa.Table], sink: pa.NativeFile) -> list[int]:
    """Write tables end to end, and return their offsets."""
    offsets = [0]
    for piece in pieces:
        with pa.ipc.new_stream(sink, piece.schema) as writer:
            writer.write_table(piece)
        offsets.append(sink.tell())
    return offsets


def _unpacked(
    host: str | None,
    empties: list[pa.Table],
    senders: list[tuple[int, int]],
    finish: Callable[..., pa.Table],
    parcels: Any,
) -> pa.Table:
    _stay_on(host)
    contents = zip(parcels["source"], pa.array(parcels["rows"].array), strict=True)
    arrived = {source: pa.ipc.open_stream(rows.as_buffer()).read_all() for source, rows in contents}
    tables = [[arrived[i] for i in range(*sender) if i in arrived] for sender in senders]
    return finish(
        *(
            joined(some).combine_chunks() if some else empty
            for some, empty in zip(tables, empties, strict=True)
        )
    )
