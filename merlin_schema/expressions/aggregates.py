"""The signatures of aggregates. Whoever runs a table rule computes them."""

from collections.abc import Mapping

from merlin_schema.expressions.function import PARAMETERS
from merlin_schema.expressions.types import BIGINT, DOUBLE, HUGEINT, SCALARS, ValueType

_SUMS: dict[str, ValueType | None] = {"integer": HUGEINT, "decimal": None, "float": DOUBLE}
# For each kind of argument, the result's type. None is the argument's own.
AGGREGATES: dict[str, Mapping[str, ValueType | None]] = {
    "count": dict.fromkeys(PARAMETERS["any"], BIGINT),
    "count distinct": dict.fromkeys(SCALARS, BIGINT),
    "count_if": {"bool": BIGINT},
    "sum": _SUMS,
    "avg": dict.fromkeys(_SUMS, DOUBLE),
    "stddev": dict.fromkeys(_SUMS, DOUBLE),
    "min": dict.fromkeys(SCALARS),
    "max": dict.fromkeys(SCALARS),
}
