"""The expression of `where=`, compiled for a table's columns."""

from collections.abc import Mapping
from datetime import datetime

import pyarrow as pa

from merlin_schema.arrays.arrow import columns_of, to_numpy
from merlin_schema.arrays.column import Array, Numbers, Strings
from merlin_schema.arrays.formatting import cell_text
from merlin_schema.checking.column_plan import Statistics
from merlin_schema.expressions import Range, compile_expression
from merlin_schema.expressions.types import scalar_type
from merlin_schema.expressions.values import values_of
from merlin_schema.model.dtype import DType
from merlin_schema.sql import ExpressionError


class Where:
    """Tells which rows an expression is true for, and what statistics say about that."""

    def __init__(self, text: str, types: pa.Schema, now: datetime | None) -> None:
        self._expression, self._now = compile_expression(text, found=types, condition=True), now

    def holds(self, table: pa.Table, unparsed: Mapping[str, pa.Array]) -> Array:
        """Return the rows for which it is true, or might be, had their cells parsed."""
        names = self._expression.columns
        columns = columns_of(table.select(names))
        result = self._expression.evaluate(columns, len(table), self._now)
        holds, failed = result.rows_with(True), result.failed
        for doubted in (to_numpy(unparsed[name].is_valid()) for name in names if name in unparsed):
            holds, failed = holds | doubted, None if failed is None else failed & ~doubted
        if failed is not None and failed.any():
            at = int(failed.argmax())
            row = ", ".join(f"{name} = {cell_text(columns[name], at)}" for name in names)
            text, message = self._expression.text, f"`where` cannot be computed for the row {row}"
            raise ExpressionError(message, "guard it with CASE or TRY_CAST", text, 0, len(text))
        return holds

    def outcomes(
        self, constants: pa.Table, statistics: Mapping[str, tuple[DType, Statistics]] = {}
    ) -> Range:
        """Return what it can give, from one row of some columns and the statistics of others."""
        ranges = {
            name: Range.stored(held, low, high, null=nulls != 0, nan=not is_exact)
            for name, (held, (nulls, low, high, is_exact)) in statistics.items()
        }
        for name, column in columns_of(constants).items():
            if constants[name].null_count:
                ranges[name] = Range.of_nulls()
            elif isinstance(column, Numbers | Strings) and (v := values_of(column)[0]) == v:
                ranges[name] = Range(scalar_type(column.dtype), v, v)
        return self._expression.range(ranges, self._now)
