"""Clipping values to bounds."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from merlin_dag.export import OnnxBuilder, OnnxColumn
from merlin_dag.ops.bases import Elementwise, check_numeric, wrong_type
from merlin_dag.ops.kernels.numbers import (
    as_stated,
    constant,
    integer_limits,
    is_null_type,
    scalar_argument,
)
from merlin_dag.ops.output_schemas import with_same_nulls
from merlin_schema import ColumnSchema, DType, Finding, Schema, dtypes
from merlin_schema.arrays.column import Column, Numbers, namespace_of


class Clip(Elementwise):
    """Raises values to `min_value` and lowers them to `max_value`. Null, NaN and the dtype stay.

    Args:
        min_value: The least value: a number, or for a column of times a time or its ISO text.
        max_value: The greatest value. At least one of the two is needed.
    """

    def __init__(self, min_value: Any = None, max_value: Any = None) -> None:
        if min_value is None and max_value is None:
            raise ValueError("Clip needs min_value, max_value or both")
        self.min_value = None if min_value is None else scalar_argument(min_value, "min_value")
        self.max_value = None if max_value is None else scalar_argument(max_value, "max_value")
        if min_value is not None and max_value is not None and min_value > max_value:
            raise ValueError(f"min_value {min_value!r} is above max_value {max_value!r}")

    def compute_column_schema(self, col_name: str, input_schema: Schema) -> ColumnSchema:
        """Return the column with its range held within the bounds."""
        column = input_schema.first
        output = with_same_nulls(
            column, allow_nan=column.allow_nan, allow_infinity=column.allow_infinity
        )
        if column.dtype in (dtypes.unknown, dtypes.boolean) or self._input_errors(column):
            return output
        low, high = (
            None if bound is None else as_stated(bound, column.dtype)
            for bound in _effective_bounds(self.min_value, self.max_value, column.dtype)
        )

        def clipped(old: Any, unstated: Any) -> Any:
            if old is None or (column.float32_bounds and column.dtype != dtypes.float32):
                return unstated
            old = old if low is None else max(old, low)
            return old if high is None else min(old, high)

        ends = {"min": clipped(column.min, low), "max": clipped(column.max, high)}
        return output.with_facts(**ends, domain_name=column.domain_name)

    def _input_errors(self, column: ColumnSchema) -> Iterable[Finding]:
        if not column.dtype.is_temporal and (findings := check_numeric(column)):
            return findings
        try:
            _bounds(self.min_value, self.max_value, column.dtype)
        except (TypeError, ValueError) as error:
            advice = "give bounds of the column's type, or cast it before this step"
            return [wrong_type(column, f"which Clip keeps, and {error}", advice)]
        return []

    def _transform_values(self, name: str, column: Column) -> Column:
        if is_null_type(column):
            return column
        if not isinstance(column, Numbers):
            raise TypeError(f"`{name}` holds neither numbers nor times")
        low, high = _bounds(self.min_value, self.max_value, column.dtype)
        values, xp = column.values, namespace_of(column.values)
        if isinstance(low, int) or isinstance(high, int):  # A decimal beyond 64 bits.
            values = values.astype(object)
        if low is not None:
            values = xp.maximum(values, low)
        if high is not None:
            values = xp.minimum(values, high)
        return Numbers(column.dtype, values, column.validity)

    def _lower_column(self, name: str, column: OnnxColumn, onnx: OnnxBuilder) -> OnnxColumn:
        values, bounds = column.values, _bounds(self.min_value, self.max_value, column.dtype)
        for beyond, bound in zip(("Less", "Greater"), bounds, strict=True):
            if bound is not None:  # Runtimes differ in what `Max` and `Clip` make of NaN.
                values = values.op(beyond, bound).where(bound, values)
        return replace(column, values=values)


def _effective_bounds(low: Any, high: Any, kind: DType) -> tuple[Any, Any]:
    """Return the bounds, without those that no value of the dtype can pass."""
    if isinstance(low, str) or isinstance(high, str) or not kind.is_numeric:
        return low, high
    least, most = integer_limits(kind) if kind.is_integer else (-np.inf, np.inf)
    return (
        None if low is None or (low <= least and low != 0) else low,
        None if high is None or high >= most else high,
    )


@lru_cache(maxsize=1024)
def _bounds(low: Any, high: Any, kind: DType) -> list[Any]:
    columns: list[Any] = [
        b if b is None else constant(b, kind) for b in _effective_bounds(low, high, kind)
    ]
    return [None if column is None else column.values[0] for column in columns]
