"""Finding out whether a function's result for a row depends on the other rows of its batch."""

import math
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_dag.plan.program import Step
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.column import Array
from merlin_schema.arrays.devices import array_moved_to, common_namespace
from merlin_schema.arrays.export import as_table
from merlin_schema.arrays.hashing import hash_rows
from merlin_schema.arrays.selection import take


def batch_dependent(step: Step, given: Batch, output: Batch, library: str) -> list[str]:
    """Return the outputs that change when a step is run on just some of the rows that it got.

    That takes two calls, on a third of at most 1,000 rows and on one row. A difference costs one
    more, since a function that gives another result every time is only random. With keys, it
    gets the rows of two keys, one after the other.
    """
    if not step.op.keeps_rows or (rows := min(given.rows, 1000)) < 2:
        return []
    whole = output.select(step.output_schema.column_names)
    try:
        for chosen in _parts(step, given, rows):
            part = _taken(given, chosen)
            alone = as_table(step.run(part, library))
            if changed := _differing(alone, as_table(_taken(whole, chosen))):
                return [] if _differing(alone, as_table(step.run(part, library))) else changed
    except Exception:  # Its own errors are shown when it is run for its results.
        pass
    return []


def _parts(step: Step, given: Batch, rows: int) -> list[Array]:
    if not step.op.partition_keys:
        spans = dict.fromkeys([(rows // 3, -(-rows // 3)), (rows - 1, 1)])
        return [np.arange(start, start + length) for start, length in spans]
    columns: Any = given.select(step.op.partition_keys).columns
    keys = array_moved_to(hash_rows(columns.values()), np)
    return [np.flatnonzero(keys == key) for key in dict.fromkeys(keys[[rows // 3, rows - 1]])]


def _taken(batch: Batch, rows: Array) -> Batch:
    rows = array_moved_to(rows, common_namespace(batch.columns.values()))
    return Batch({name: take(column, rows) for name, column in batch.columns.items()}, len(rows))


def _differing(one: pa.Table, other: pa.Table) -> list[str]:
    """Return the columns that differ by more than rounding, which may depend on a batch's size."""

    def same(a: Any, b: Any) -> bool:
        if isinstance(a, dict) and isinstance(b, dict):
            a, b = list(a.values()), list(b.values())
        if isinstance(a, list) and isinstance(b, list):
            return len(a) == len(b) and all(map(same, a, b))
        if isinstance(a, float) and isinstance(b, float):
            return math.isclose(a, b, rel_tol=1e-5, abs_tol=1e-6) or (a != a and b != b)
        return bool(a == b)

    unequal = (name for name in one.column_names if one[name] != other[name])
    return [name for name in unequal if not same(one[name].to_pylist(), other[name].to_pylist())]
