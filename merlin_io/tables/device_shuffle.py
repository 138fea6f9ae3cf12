"""Bringing equal keys together within one device's memory."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from itertools import pairwise
from typing import Any

import numpy as np

from merlin_io.tables.from_device import from_device
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import InMemory, Partition
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.hashing import hash_rows
from merlin_schema.arrays.selection import take


def shuffled_on_device(table: LazyTable, keys: Sequence[str]) -> LazyTable:
    """Return the partitions that `shuffled_by_keys` gives, without leaving the device."""
    return from_device(LazyTable(table.arrow_schema, partial(_partitions, table, keys), keys))


def _partitions(table: LazyTable, keys: Sequence[str]) -> list[Partition]:
    xp, count = import_module("cupy"), len(table.partitions)
    whole: Any = table.on_device().whole(table.arrow_schema.names)
    hashes = xp.asarray(hash_rows(whole.columns[key] for key in keys))
    destinations = (hashes % np.uint64(count)).astype(np.int64)
    order = xp.argsort(destinations, kind="stable")
    moved = Batch({name: take(column, order) for name, column in whole.columns.items()}, len(whole))
    cuts = xp.searchsorted(destinations[order], xp.arange(count + 1)).tolist()
    return [InMemory(moved.slice(start, stop - start)) for start, stop in pairwise(cuts)]
