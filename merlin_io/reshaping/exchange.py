"""Moving rows between partitions with Dask's shuffle: P2P on a cluster, and else through disk.

Rows travel as parcels of Arrow bytes, one from each partition to each other. So pandas never
converts a value, we choose where each row goes, and parcels can be put back in their order.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from merlin_io.runtime.clusters import global_dask_client, without_string_conversion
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
    packed = [task(_packed, source, *pair) for source, pair in enumerate(routed)]
    with without_string_conversion():
        parcels = dd.from_delayed(packed, meta=_parcels([], 0, []), verify_meta=False)
        moved = parcels.set_index(
            "destination",
            divisions=list(range(count + 1)),
            shuffle_method="p2p" if global_dask_client() else "disk",
        ).to_delayed()
    empties = [s.table.arrow_schema.empty_table().select(s.columns) for s in shipments]
    senders = list(pairwise([0, *accumulate(map(len, sources))]))
    return [task(partial(_unpacked, empties, senders, finish), arrived) for arrived in moved]


def _packed(source: int, route: Callable[[pa.Table], Array], table: pa.Table) -> Any:
    destinations = route(table).astype(np.int64)
    order = np.argsort(destinations, kind="stable")
    used, starts = np.unique(destinations[order], return_index=True)
    table = table.take(order)
    cuts = pairwise([*starts, len(table)])
    return _parcels(used, source, [_as_bytes(table.slice(a, b - a)) for a, b in cuts])


def _as_bytes(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def _parcels(destinations: Array, source: int, contents: list[bytes]) -> Any:
    import pandas as pd

    return pd.DataFrame(
        {
            "destination": np.asarray(destinations, np.int64),
            "source": np.full(len(contents), source, np.int64),
            "rows": pd.arrays.ArrowExtensionArray(pa.array(contents, pa.large_binary())),
        }
    )


def _unpacked(
    empties: list[pa.Table],
    senders: list[tuple[int, int]],
    finish: Callable[..., pa.Table],
    parcels: Any,
) -> pa.Table:
    contents = zip(parcels["source"], pa.array(parcels["rows"].array), strict=True)
    arrived = {source: pa.ipc.open_stream(rows.as_buffer()).read_all() for source, rows in contents}
    tables = [[arrived[i] for i in range(*sender) if i in arrived] for sender in senders]
    return finish(
        *(
            joined(some).combine_chunks() if some else empty
            for some, empty in zip(tables, empties, strict=True)
        )
    )
