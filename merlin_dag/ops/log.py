"""The logarithm."""

import numpy as np

from merlin_dag.export import OnnxBuilder, OnnxColumn
from merlin_dag.export.columns import numbers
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

    def _lower_column(self, name: str, column: OnnxColumn, onnx: OnnxBuilder) -> OnnxColumn:
        values = numbers(onnx, column)
        if values.dtype.kind != "f":
            logs = onnx.op("Log", onnx.op("Add", onnx.cast(values, np.float32), 1))
        else:  # ONNX has no `log1p`. Near 0, where 1 + x loses digits, ln(1 + x) rounds to x.
            values = onnx.cast(values, np.float64)
            tiny = onnx.op("Less", onnx.op("Abs", values), 2.0**-26)
            logs = onnx.op("Where", tiny, values, onnx.op("Log", onnx.op("Add", values, 1)))
        return column.with_values(onnx.cast(logs, np.float32))
