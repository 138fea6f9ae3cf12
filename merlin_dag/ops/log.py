"""The logarithm."""

import numpy as np

from merlin_dag.ops.bases import Elementwise
from merlin_dag.ops.kernels.numbers import numbers_of
from merlin_dag.ops.output_schemas import may_be_nan, renumbered
from merlin_schema import ColumnSchema, Schema, Tags, dtypes
from merlin_schema.arrays.column import Column, Numbers, namespace_of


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
            if values.dtype.kind == "f":
                wide = values.astype(np.float64 if values.itemsize == 8 else np.float32)
                logs = xp.log1p(wide, out=wide).astype(np.float32, copy=False)
            else:  # Adding 1 to a whole number loses nothing that counts, and `log` is faster.
                logs = values.astype(np.float32)
                logs += 1
                xp.log(logs, out=logs)
        return Numbers(dtypes.float32, logs, column.validity)
