"""Finding out whether a function's result for a row depends on the other rows of its batch."""

import math
from typing import Any

import pyarrow as pa

from merlin_dag.plan.program import Step
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.export import as_table


def batch_dependent(step: Step, given: Batch, output: Batch, library: str) -> list[str]:
    """Return the outputs that change when a step is run on just some of the rows that it got.

    That takes two calls, on a third of at most 1,000 rows and on one row. A difference costs one
    more, since a function that gives another result every time is only random.
    """
    if step.op.partition_keys or not step.op.keeps_rows or (rows := min(given.rows, 1000)) < 2:
        return []
    whole = output.select(step.output_schema.column_names)
    try:
        for start, length in dict.fromkeys([(rows // 3, -(-rows // 3)), (rows - 1, 1)]):
            part = given.slice(start, length)
            alone = as_table(step.run(part, library))
            if changed := _differing(alone, as_table(whole.slice(start, length))):
                return [] if _differing(alone, as_table(step.run(part, library))) else changed
    except Exception:  # Its own errors are shown when it is run for its results.
        pass
    return []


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
