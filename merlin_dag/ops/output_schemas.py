"""What an operator's output can still promise, given what its input did."""

import math
from typing import Any

from merlin_dag.nodes.constraints import for_new_values
from merlin_dag.ops.kernels.numbers import as_stated
from merlin_schema import ColumnSchema, Tags, dtypes

# These describe a vocabulary, which new numbers no longer index.
ABOUT_CODES = ("embedding_sizes", "num_buckets", "freq_threshold", "max_size", "cat_path")
TASK_TAGS = (
    *(Tags.REGRESSION, Tags.CLASSIFICATION, Tags.BINARY, Tags.MULTI_CLASS),
    *(Tags.BINARY_CLASSIFICATION, Tags.MULTI_CLASS_CLASSIFICATION),
)
# What a column is to its own row, a feature that is made from other rows is not.
ROLE_TAGS = (Tags.ID, Tags.TARGET, *TASK_TAGS)


def with_same_nulls(column: ColumnSchema, **facts: Any) -> ColumnSchema:
    """Return a column for new values that are null where the old ones were."""
    nulls = ("min_non_null_fraction", "min_non_null_count", "allow_null_elements")
    return for_new_values(column).with_facts(**{n: getattr(column, n) for n in nulls} | facts)


def renumbered(column: ColumnSchema, dtype: Any, tag: Any, **facts: Any) -> ColumnSchema:
    """Return a column for numbers of another type and meaning, with the old nulls."""
    typed = with_same_nulls(column).without_properties(ABOUT_CODES).with_dtype(dtype)
    return typed.with_tags(tag).with_facts(**facts)


def may_be_nan(column: ColumnSchema) -> bool:
    """Return whether a column's schema leaves room for NaN."""
    return column.allow_nan and (column.dtype.is_float or column.dtype == dtypes.unknown)


def facts_with_value(column: ColumnSchema, value: Any) -> dict[str, Any]:
    """Return a column's rules on single values, widened to take in one more that fits its dtype."""
    if column.dtype == dtypes.unknown:
        return {}
    value, facts = as_stated(value, column.dtype), {}
    if column.dtype.is_numeric or column.dtype.is_temporal:
        facts = {
            "min": None if column.min is None else min(column.min, value),
            "max": None if column.max is None else max(column.max, value),
            "float32_bounds": column.float32_bounds,
            "domain_name": column.domain_name,
            "allow_nan": column.allow_nan,
            "allow_infinity": column.allow_infinity or value in (math.inf, -math.inf),
        }
    allowed = column.allowed_values
    if allowed and type(allowed[0]) is type(value) and column.min_allowed_fraction == 1:
        facts["allowed_values"] = (*allowed, value)
    return facts
