"""Exchanging rows between partitions with Dask's P2P shuffle on a cluster, else through files.

Each input partition sends each output partition one message, which is an Arrow IPC stream. So
pandas never converts a value, we choose where each row goes, and rows keep their order.
"""

import atexit
import os
import socket
import tempfile
import weakref
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from merlin_io.execute.clusters import dask_folder, global_dask_client, without_string_conversion
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import joined, task
from merlin_schema.arrays.arrow import from_numpy
from merlin_schema.arrays.column import Array
from merlin_schema.stores.temporary import remove_own_folder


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
    sent = [(s.partitioner, t) for s, ts in zip(inputs, sources, strict=True) for t in ts]
    arrivals = (_over_network if global_dask_client() else _through_files)(sent, count)
    empties = [s.table.arrow_schema.empty_table().select(s.columns) for s in inputs]
    senders = list(pairwise([0, *accumulate(map(len, sources))]))
    return [task(partial(_finished, empties, senders, finish), arrived) for arrived in arrivals]


def _pieces(partitioner: Callable[..., Array], table: pa.Table) -> dict[int, pa.Table]:
    """Return a table's rows by destination."""
    destinations = partitioner(table).astype(np.int64, copy=False)
    counts = np.bincount(destinations)
    if (destinations[1:] < destinations[:-1]).any():
        narrow = destinations.astype(np.min_scalar_type(len(counts)))  # These sort by radix.
        table = table.take(from_numpy(np.argsort(narrow, kind="stable")))
    cuts = enumerate(pairwise([0, *counts.cumsum().tolist()]))
    return {to: table.slice(start, stop - start) for to, (start, stop) in cuts if start < stop}


def _write_streams(pieces: Iterable[pa.Table], sink: pa.NativeFile) -> list[int]:
    """Write tables end to end, and return their offsets."""
    offsets = [0]
    for piece in pieces:
        with pa.ipc.new_stream(sink, piece.schema) as writer:
            writer.write_table(piece)
        offsets.append(sink.tell())
    return offsets


def _finished(
    empties: list[pa.Table],
    senders: list[tuple[int, int]],
    finish: Callable[..., pa.Table],
    arrived: dict[int, pa.Table],
) -> pa.Table:
    tables = [[arrived[i] for i in range(*sender) if i in arrived] for sender in senders]
    pairs = zip(tables, empties, strict=True)
    return finish(*(joined(some).combine_chunks() if some else empty for some, empty in pairs))


def _through_files(sent: list[tuple[Any, Any]], count: int) -> list[Any]:
    """Dask's own shuffle through disk would first fill a buffer of 2 GB."""
    folder = task(_Folder, socket.gethostname(), os.getpid())
    starts = task(list, [task(_Folder.write, folder, i, *pair) for i, pair in enumerate(sent)])
    return [task(_Folder.read, folder, starts, to) for to in range(count)]


class _Folder:
    """A temporary file for each input partition. They go when the run's last task is done."""

    def __init__(self, host: str, planner: int) -> None:
        self._host, self._path = host, Path(tempfile.mkdtemp("", "merlin-shuffle-", dask_folder()))
        self._errors: list[OSError] = []
        self._remove = remove = partial(remove_own_folder, self._path, os.getpid())
        if os.getpid() == planner:
            weakref.finalize(self, remove)
        else:  # A pool of processes passes copies of this object around.
            atexit.register(remove)

    def write(self, source: int, partitioner: Callable[..., Array], table: pa.Table) -> Any:
        """Write a partition's messages, and return where each destination's starts."""
        pieces = _pieces(partitioner, table)
        try:
            with pa.OSFile(self._file(source), "wb") as file:
                return dict(zip(pieces, _write_streams(pieces.values(), file), strict=False))
        except OSError as error:
            self._errors.append(error)
            self._remove()  # Whoever holds on to the error would keep the disk full.
            raise self._errors[0] from None  # Later ones only find the folder gone.

    def read(self, starts: list[dict[int, int]], destination: int) -> dict[int, pa.Table]:
        """Return a destination's rows by source."""
        arrived = {}
        for source in (source for source, own in enumerate(starts) if destination in own):
            with pa.OSFile(self._file(source)) as file:
                file.seek(starts[source][destination])
                arrived[source] = pa.ipc.open_stream(file).read_all()
        return arrived

    def _file(self, source: int) -> str:
        if self._host != socket.gethostname():  # No other machine sees these files.
            raise RuntimeError("this Dask frame was made before the cluster; call to_ddf() again")
        return str(self._path / str(source))


def _over_network(sent: list[tuple[Any, Any]], count: int) -> list[Any]:
    import dask.dataframe as dd

    packed = [task(partial(_packed, source), *pair) for source, pair in enumerate(sent)]
    with without_string_conversion():
        messages = dd.from_delayed(packed, meta=_messages(0, {}), verify_meta=False)
        divisions = list(range(count + 1))
        moved = messages.set_index("destination", divisions=divisions, shuffle_method="p2p")
        return [task(_unpacked, arrived) for arrived in moved.to_delayed()]


def _packed(source: int, partitioner: Callable[..., Array], table: pa.Table) -> Any:
    return _messages(source, _pieces(partitioner, table))


def _messages(source: int, pieces: dict[int, pa.Table]) -> Any:
    import pandas as pd

    # Measuring first saves the copies that a growing buffer makes.
    offsets = _write_streams(pieces.values(), pa.MockOutputStream())
    data = pa.allocate_buffer(offsets[-1])
    _write_streams(pieces.values(), pa.FixedSizeBufferWriter(data))
    buffers = [None, pa.py_buffer(np.array(offsets, np.int64)), data]
    contents = pa.Array.from_buffers(pa.large_binary(), len(pieces), buffers)
    return pd.DataFrame(
        {
            "destination": np.array(list(pieces), np.int64),
            "source": np.full(len(pieces), source, np.int64),
            "rows": pd.arrays.ArrowExtensionArray(contents),
        }
    )


def _unpacked(messages: Any) -> dict[int, pa.Table]:
    contents = zip(messages["source"], pa.array(messages["rows"].array), strict=True)
    return {source: pa.ipc.open_stream(rows.as_buffer()).read_all() for source, rows in contents}
