"""Typed expressions, which docs/reference/expressions.md specifies.

    rule = compile_expression("ended_at >= started_at", schema, found=table.schema, condition=True)
    result = rule.evaluate(columns_of(table), len(table), now)
    result.rows_with(False), result.failed
    rule.range({"ended_at": Range.stored(dtype, low, high), ...}, now).never_false

Each function's signatures, kernel, range and lowering to ONNX stand together, in `functions/`.
"""

from merlin_schema.expressions.compiling import compile_expression
from merlin_schema.expressions.ranges import Range
from merlin_schema.expressions.tree import Aggregate, Expression
from merlin_schema.expressions.types import ValueType
from merlin_schema.expressions.values import Computed

__all__ = ["Aggregate", "Computed", "Expression", "Range", "ValueType", "compile_expression"]
