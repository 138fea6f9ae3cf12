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
from merlin_schema.checking.number_tests import fit_test, number_tests
from merlin_schema.checking.string_tests import string_tests
from merlin_schema.checking.value_test import ValueTest
from merlin_schema.constraints.thresholds import UnsuitableError
from merlin_schema.linting.suitability import STRING_FACTS
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, is_text
from merlin_schema.profiling import ColumnProfile
from merlin_schema.profiling.batches import profile_batch
from merlin_schema.profiling.columns import summary_of
from merlin_schema.profiling.merging import merged
from merlin_schema.profiling.summary import LONGEST_TEXT


def rejected(column: ColumnSchema, part: ColumnProfile, rule: str) -> dict[Any, int]:
    """Return the known values that fail a rule, each with the times that it was seen at least.

    The known values are the extremes and the frequent ones, which are all if they are few.
    """
    return _rejected_by([t for t in _tests(column, part.dtype) if t.rule == rule], part)


def fits(dtype: DType, part: ColumnProfile) -> bool:
    """Return whether the known values fit a dtype of their kind."""
    test = fit_test(dtype, part.dtype)
    return not (test and _rejected_by([test], part))


def inapplicable_facts(column: ColumnSchema, found: DType) -> list[str]:
    """Return the stated facts that a check could not apply to values of this dtype."""
    facts = [] if is_text(found) else list(STRING_FACTS)
    if found in (dtypes.struct, dtypes.unknown):
        facts += ["min", "max", "allowed_values", "unique", "min_distinct", "max_distinct"]
    else:
        for fact, build in (string_tests if is_text(found) else number_tests)(column, found):
            try:
                build()
            except UnsuitableError:
                facts.append(fact)
    return [fact for fact in facts if fact in column.stated_facts()]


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
        tests = [test for test in _tests(column, values.dtype) if test.rule == "value.allowed"]
        found = profile_batch(column.name, take(values, np.flatnonzero(_failing(tests, values))))
        total = merged(total, found) if total else found
    return total


def _tests(column: ColumnSchema, found: DType) -> list[ValueTest]:
    if found in (dtypes.struct, dtypes.unknown):
        return []
    builders = (string_tests if is_text(found) else number_tests)(column, found)
    return [test for _, build in builders if (test := build())]


def _failing(tests: list[ValueTest], values: Numbers | Strings) -> Array:
    failing = np.zeros(len(values), bool)
    for test in tests:
        if (mask := test.failing(values)) is not None:
            failing |= mask
    return failing


def _rejected_by(tests: list[ValueTest], part: ColumnProfile) -> dict[Any, int]:
    if not tests or (summary := summary_of(part)) is None:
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
    failing = _failing(tests, known).tolist() if counts else []
    return {summary.value(key): count for key, count in compress(counts.items(), failing)}
