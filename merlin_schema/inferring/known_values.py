"""Running a column's own value tests on the values that a profile knows, as a check would."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_schema import dtypes
from merlin_schema.arrays.arrow import from_arrow, from_bytes
from merlin_schema.arrays.column import Array, Numbers, Strings, Structs
from merlin_schema.arrays.selection import leaves_of, take
from merlin_schema.checking.matching import fit_test
from merlin_schema.constraints import KIND_OF_RULE, value_tests
from merlin_schema.constraints.batch_tests import ValueTest
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType
from merlin_schema.profiling import ColumnProfile
from merlin_schema.profiling.batches import profile_batch
from merlin_schema.profiling.columns import summary_of
from merlin_schema.profiling.merging import merged
from merlin_schema.profiling.summary import LONGEST_TEXT


def rejected(column: ColumnSchema, part: ColumnProfile, rule: str) -> dict[Any, int]:
    """Return the known values that fail a rule, each with the times that it was seen at least.

    The known values are the extremes and the frequent ones, which are all if they are few.
    """
    return _rejected_by(_test(column, part.dtype, rule), part)


def fits(dtype: DType, part: ColumnProfile) -> bool:
    """Return whether the known values fit a dtype of their kind."""
    return not _rejected_by(fit_test(dtype, part.dtype), part)


def profile_unlisted(
    column: ColumnSchema, path: Sequence[str], tables: Iterable[pa.Table]
) -> ColumnProfile | None:
    """Return the profile of the values at `path` that are not among a column's allowed ones."""
    total = None
    for batch in (batch for table in tables for batch in table.to_batches()):
        values = leaves_of(from_arrow(batch[path[0]]))
        for name in path[1:]:
            values = leaves_of(
                values.fields.get(name, values) if isinstance(values, Structs) else values
            )
        if isinstance(values, Structs) or values.dtype == dtypes.unknown or not len(values):
            continue
        test = _test(column, values.dtype, "value.allowed")
        found = profile_batch(column.name, take(values, np.flatnonzero(_failing(test, values))))
        total = merged(total, found) if total else found
    return total


def _test(column: ColumnSchema, found: DType, rule: str) -> ValueTest | None:
    return value_tests(KIND_OF_RULE[rule].of(column), found)[0].get(rule)


def _failing(test: ValueTest | None, values: Numbers | Strings) -> Array:
    mask = test.failing(values) if test else None
    return np.zeros(len(values), bool) if mask is None else mask


def _rejected_by(test: ValueTest | None, part: ColumnProfile) -> dict[Any, int]:
    if not test or (summary := summary_of(part)) is None:
        return {}
    counts = dict(zip(summary.counts.keys.tolist(), summary.counts.seen.tolist(), strict=True))
    known: Numbers | Strings
    if summary.moments:
        counts = {summary.moments.low: 1, summary.moments.high: 1, **counts}
        known = Numbers(part.dtype, np.array(list(counts), summary.counts.keys.dtype))
    else:
        counts = {key: n for key, n in counts.items() if len(summary.texts[key]) <= LONGEST_TEXT}
        texts = from_bytes([summary.texts[key] for key in counts])
        known = Strings(part.dtype, texts.cast(f"large_{part.dtype.name}", safe=False))
    failing = _failing(test, known).tolist() if counts else []
    return {summary.value(key): count for key, count in compress(counts.items(), failing)}
