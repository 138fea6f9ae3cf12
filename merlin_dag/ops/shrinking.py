"""Making a table smaller: narrower types, and no columns that hardly vary."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from merlin_dag.export import OnnxBuilder, OnnxColumn
from merlin_dag.export.columns import compacted
from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.ops.bases import BuiltIn, ColumnStatistics, Elementwise, raise_errors
from merlin_dag.ops.kernels.numbers import finite_numbers, integer_limits, merged_min_max, min_max
from merlin_dag.ops.output_schemas import with_same_nulls
from merlin_schema import ColumnSchema, DType, Finding, Schema, Tags, dtype, dtypes
from merlin_schema.arrays.column import Column, Numbers, namespace_of
from merlin_schema.arrays.selection import leaves_of
from merlin_schema.arrays.tensors import guarded, masked

_SIGNED = (dtypes.int8, dtypes.int16, dtypes.int32, dtypes.int64)


class DropLowCardinality(BuiltIn):
    """Drops each categorical column whose greatest code, by its schema, is below a bound.

    `Categorify` gives its first value the code 3, so by default a column of one value is dropped.

    Args:
        min_cardinality: The bound.
    """

    keeps_values = True
    columnwise = True

    def __init__(self, min_cardinality: int = 4) -> None:
        if isinstance(min_cardinality, bool) or not hasattr(min_cardinality, "__index__"):
            raise TypeError(f"min_cardinality must be a whole number, not {min_cardinality!r}")
        self.min_cardinality = int(min_cardinality)

    def compute_selector(self, input_schema: Schema, selector: ColumnSelector) -> ColumnSelector:
        """Return the columns that stay."""
        names = selector.resolve(input_schema).names
        return ColumnSelector([name for name in names if not self._is_low(input_schema[name])])

    def _is_low(self, column: ColumnSchema) -> bool:
        has_codes = Tags.CATEGORICAL in column.tags and column.dtype.is_integer
        return has_codes and isinstance(column.max, int) and column.max < self.min_cardinality


class ReduceDtypeSize(Elementwise, ColumnStatistics):
    """Gives signed integers the narrowest type that holds their fitted range, and floats one type.

    A later value that does not fit raises `ValidationError`. `Workflow.update` widens the types as
    needed. Other columns stay as they are.

    Args:
        float_dtype: The type for floats.

    Attributes:
        ranges: Each column's least and greatest signed integer; `[]` if it had none.
    """

    ranges: dict[str, list[int]]
    _statistics = ("ranges",)
    _merge = staticmethod(merged_min_max)

    def __init__(self, float_dtype: Any = np.float32) -> None:
        self.float_dtype = dtype(float_dtype)
        if not self.float_dtype.is_float:
            raise ValueError(f"float_dtype must be a float type, not {self.float_dtype}")
        self.clear()

    def compute_column_schema(self, col_name: str, input_schema: Schema) -> ColumnSchema:
        """Return the column in its new type. Rounded floats lose the rules on their values."""
        column = input_schema.first
        if (kind := self._dtype_of(col_name, column.dtype)) == column.dtype:
            return column
        if kind.is_float:
            return with_same_nulls(column, allow_nan=column.allow_nan).with_dtype(kind)
        return column.with_dtype(kind)

    def fit_finalize(self, stats: dict[str, list[int]]) -> None:
        """Keep the ranges."""
        self.ranges = stats

    def update_finalize(self, stats: dict[str, list[int]]) -> None:
        """Widen the ranges."""
        self.ranges = self.ranges | {
            n: self._merge([r, self.ranges.get(n, [])]) for n, r in stats.items()
        }

    def _summary(self) -> dict[str, Any]:
        return {f.__name__: {n: f(r) for n, r in self.ranges.items() if r} for f in (min, max)}

    def _summarize(self, column: Column) -> list[int]:
        is_signed = getattr(leaves_of(column), "dtype", None) in _SIGNED
        return min_max(finite_numbers(column)) if is_signed else []

    def _input_errors(self, column: ColumnSchema) -> Iterable[Finding]:
        return ()

    def _logical_types(self, col_selector: ColumnSelector, given: Any) -> Any:
        return {name: field for name, field in given.items() if not self.ranges.get(name)}

    def _dtype_of(self, name: str, given: DType) -> DType:
        if given in _SIGNED and name in self.ranges:
            return next(kind for kind in _SIGNED if _holds(kind, self.ranges[name]))
        return self.float_dtype if given.is_float else given

    def _transform_values(self, name: str, column: Column) -> Column:
        if not isinstance(column, Numbers):
            return column
        if (kind := self._dtype_of(name, column.dtype)) == column.dtype:
            return column
        with np.errstate(over="ignore"):
            values = column.values.astype(kind.to_numpy)
        xp, given = namespace_of(values), column.values
        lost = xp.isinf(values) != xp.isinf(given) if kind.is_float else values != given
        if (lost := lost if column.validity is None else lost & column.validity).any():
            value = given.compress(lost)[0].item()
            rule = "value.max" if value > 0 else "value.min"
            advice = "give a wider float_dtype" if kind.is_float else "update or refit the workflow"
            raise_errors([Finding(rule, name, f"`{name}` has {value}, beyond {kind}", advice)])
        return Numbers(kind, values, column.validity)

    def _lower_column(self, name: str, column: OnnxColumn, onnx: OnnxBuilder) -> OnnxColumn:
        if (kind := self._dtype_of(name, column.dtype)) == column.dtype:
            return column
        column = compacted(column)
        values = column.values.astype(kind.to_numpy)
        before, after = column.values, values.astype(column.values.dtype)
        if kind.is_float:
            before, after = (tensor.op("IsInf") for tensor in (before, after))
        fits = masked(column.valid, before == after, True)
        return column.with_values(guarded(values, fits, f"`{name}` does not fit {kind}"))


def _holds(kind: DType, ends: list[int]) -> bool:
    low, high = integer_limits(kind)
    return all(low <= end <= high for end in ends)
