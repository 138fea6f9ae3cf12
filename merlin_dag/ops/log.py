"""The logarithm."""

from functools import cache

import numpy as np

from merlin_dag.export import OnnxBuilder, OnnxColumn
from merlin_dag.export.columns import numbers
from merlin_dag.ops.bases import Elementwise
from merlin_dag.ops.kernels.numbers import numbers_of
from merlin_dag.ops.output_schemas import may_be_nan, renumbered
from merlin_schema import ColumnSchema, Schema, Tags, dtypes
from merlin_schema.arrays.column import Array, Column, Numbers, namespace_of

_MANY = 1024


class LogOp(Elementwise):
    """Gives ln(1 + x) as float32. Below -1 that is NaN, so `Clip` first. Nulls stay."""

    def compute_column_schema(self, col_name: str, input_schema: Schema) -> ColumnSchema:
        """Return a continuous column, with what the input's least value tells of it."""
        column = input_schema.first
        output = renumbered(column, dtypes.float32, Tags.CONTINUOUS)
        if not isinstance(column.min, int | float) or column.min < 0:
            return output
        infinite = column.allow_infinity and not column.dtype.is_integer
        return output.with_facts(min=0.0, allow_nan=may_be_nan(column), allow_infinity=infinite)

    def _transform_values(self, name: str, column: Column) -> Column:
        values = numbers_of(column)
        xp = namespace_of(values)
        with np.errstate(all="ignore"):
            if xp is np and values.dtype == np.float32 and len(values) > _MANY:
                logs = _logs_of_counts(values)
            elif values.dtype.kind == "f":
                wide = values.astype(np.float64 if values.itemsize == 8 else np.float32)
                logs = xp.log1p(wide, out=wide).astype(np.float32, copy=False)
            else:  # Adding 1 to a whole number loses nothing that counts, and `log` is faster.
                logs = values.astype(np.float32)
                logs += 1
                xp.log(logs, out=logs)
        return Numbers(dtypes.float32, logs, column.validity)

    def _lower_column(self, name: str, column: OnnxColumn, onnx: OnnxBuilder) -> OnnxColumn:
        values = numbers(column)
        if values.dtype.kind != "f":
            logs = (values.astype(np.float32) + 1).op("Log")
        else:  # ONNX has no `log1p`. Near 0, where 1 + x loses digits, ln(1 + x) rounds to x.
            values = values.astype(np.float64)
            logs = (abs(values) >= 2.0**-26).op("Where", (values + 1).op("Log"), values)
        return column.with_values(logs.astype(np.float32))


def _logs_of_counts(values: Array) -> Array:
    """Return `log1p`, bit for bit. It is slow, and counts with nulls are often stored as floats."""
    whole = values.astype(np.int32)
    whole &= 2**14 - 1
    others = np.flatnonzero(whole.astype(np.float32).view(np.int32) != values.view(np.int32))
    if len(others) > len(values) // 2:
        return np.log1p(values)
    logs = _small_logs().take(whole)
    logs[others] = np.log1p(values[others])
    return logs


@cache
def _small_logs() -> Array:
    return np.log1p(np.arange(2**14, dtype=np.float32))
