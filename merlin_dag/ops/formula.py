"""An expression inside an operator: its output schema when planning, and its values for a batch."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_dag.export import OnnxBuilder, OnnxColumn, OnnxTensor
from merlin_dag.export.columns import sliced as runs_of
from merlin_dag.export.columns import spans
from merlin_dag.ops.bases import Columns
from merlin_schema import ColumnSchema, Finding, Report, Schema, ValidationError
from merlin_schema.arrays.column import Column, arrow_type_of, to_host
from merlin_schema.arrays.devices import moved_to
from merlin_schema.arrays.formatting import cell_text
from merlin_schema.arrays.selection import sliced
from merlin_schema.arrays.tensors import for_rows, guarded, masked
from merlin_schema.constraints.implication import declared_range
from merlin_schema.expressions import Expression, Range, compile_expression
from merlin_schema.expressions.binding import ArgumentError, cast
from merlin_schema.expressions.causes import cause_of_failure
from merlin_schema.expressions.lowering import lowered
from merlin_schema.expressions.orderings import refuse_own_orders
from merlin_schema.expressions.symbols import Symbol
from merlin_schema.expressions.types import BIGINT, DOUBLE, HUGEINT
from merlin_schema.model.column import column_from_arrow
from merlin_schema.model.dtype import integer_limits
from merlin_schema.sql import ExpressionError, UnknownColumnError, columns_in, parse
from merlin_schema.text import shortened


class Formula:
    """An expression's text. It is compiled for the types that it meets, so it has no state.

    Args:
        text: The expression.
        name: The column that it gives, or None for a condition.

    Attributes:
        columns: The columns that it names.
        uses_now: Whether it calls `now()`.
    """

    def __init__(self, text: str, name: str | None = None) -> None:
        self.text, self.name = text, name
        self.columns, self.uses_now = columns_in(text), parse(text).calls("now")

    def __str__(self) -> str:
        return "the condition" if self.name is None else f"`{self.name}`"

    def checked(self, schema: Schema) -> Expression:
        """Return it compiled for a schema, or raise a `ValidationError` that shows the mistake."""
        with self._as_finding():
            return _compiled(self.text, self.name is None, schema, None)

    def for_types(self, types: Iterable[pa.DataType]) -> Expression:
        """Return it compiled for the types of `columns`."""
        with self._as_finding():
            return _for_types(self.text, self.name is None, tuple(types))

    def refuse_own_orders(self, logical: Mapping[str, pa.Field]) -> None:
        """Raise if it would order an ordered categorical by its plain values."""
        with self._as_finding():
            refuse_own_orders(self.text, [field.with_name(n) for n, field in logical.items()])

    def column_schema(self, schema: Schema) -> ColumnSchema:
        """Return the type, shape, nullability and range of its values."""
        expression, name = self.checked(schema), str(self.name)
        if not expression.is_typed:
            return ColumnSchema(name)
        ranges = {n: found for n in self.columns if (found := declared_range(schema[n]))}
        lists = (c for c in expression.required if c.name not in ranges)
        reach = expression.range(ranges | {c.name: Range.whole(c.type, False) for c in lists})
        column = column_from_arrow(pa.field(name, expression.type.arrow, reach.null))
        return column.with_facts(**_bounds(reach))

    def evaluate(self, columns: Columns, rows: int, now: datetime | None) -> Column:
        """Return its values. A row that cannot be computed raises a `ValueError` that shows it."""
        expression = self.for_types(arrow_type_of(columns[name]) for name in self.columns)
        values, failed = expression.evaluate(columns, rows, now)
        if failed is None:
            return values  # type: ignore[no-any-return]
        at = int(to_host(failed).argmax())
        row = {n: moved_to(sliced(columns[n], at, at + 1), np) for n in self.columns}
        cells = ", ".join(f"{name} = {cell_text(cell, 0)}" for name, cell in row.items())
        raise ValueError(
            f"{self} cannot be computed for the row with {cells}: "
            f"{cause_of_failure(expression.root, row, now)}; "
            f"give such rows a value or null with CASE, nullif or TRY_CAST in {self.text!r}"
        )

    def to_onnx(
        self, columns: Mapping[str, OnnxColumn], onnx: OnnxBuilder, now: datetime | None
    ) -> OnnxColumn:
        """Return its column in a model. A row that cannot be computed stops the model's run."""
        given = {name: columns[name] for name in self.columns}
        types = (
            c.dtype.to_arrow if c.offsets is None else pa.list_(c.dtype.to_arrow)
            for c in given.values()
        )
        expression, symbols = self.for_types(types), {n: _symbol(c) for n, c in given.items()}
        try:
            result = lowered(expression, symbols, onnx, now)
        except NotImplementedError as error:
            raise NotImplementedError(f"{self} = {self.text}: {error}") from None

        def computed(tensor: OnnxTensor) -> OnnxTensor:
            if result.failed is None:
                return for_rows(tensor)
            message = f"{self} cannot be computed for a row"
            return guarded(for_rows(tensor), for_rows(~result.failed), message)

        valid = None if result.valid is None else computed(result.valid)
        if not (item := expression.type.item):
            return OnnxColumn(expression.type.dtype, computed(result.values), valid)
        items = OnnxColumn(item.dtype, result.values, result.item_valid)
        lengths = masked(valid, computed(result.lengths), 0)
        return replace(runs_of(items, result.starts, lengths), list_valid=valid)

    @contextmanager
    def _as_finding(self) -> Iterator[None]:
        try:
            yield
        except ExpressionError as error:
            rule = "column.missing" if isinstance(error, UnknownColumnError) else "column.type"
            place = shortened(self.text[error.start : error.end])
            message = f"{self}, at character {error.start + 1} (`{place}`): {error.message}"
            advice = error.help or "correct the expression"
            finding = Finding(rule, self.name or "", message, advice)
            failure = ValidationError(Report(errors=(finding,)))
            failure.add_note(error.excerpt)  # A finding's message is one line.
            raise failure from None


def _symbol(column: OnnxColumn) -> Symbol:
    values, valid, of_lists = column.values, column.valid, column.list_valid
    if column.offsets is None:
        return Symbol(column.dtype, values, valid)
    starts, lengths = spans(column)
    return Symbol(column.dtype, values, of_lists, starts=starts, lengths=lengths, item_valid=valid)


@lru_cache(maxsize=1024)
def _for_types(text: str, condition: bool, types: tuple[pa.DataType, ...]) -> Expression:
    return _compiled(text, condition, Schema(), dict(zip(columns_in(text), types, strict=True)))


def _compiled(text: str, condition: bool, declared: Schema, found: Any) -> Expression:
    expression = compile_expression(text, declared, found=found, condition=condition)
    term, kind = parse(text), expression.type.kind
    if kind == "months" or (kind == "null" and not expression.columns):
        advice = "add it to a time" if kind == "months" else "give it a type, as in NULL::BIGINT"
        raise ExpressionError(f"a column cannot hold just {kind}", advice, text, 0, len(text))
    if term.text in ("cast", "try_cast") and term.kind == "call":
        return expression
    # In SQL `n * 0.5` is a decimal, and a list's sum has 38 digits. No model takes those.
    types = (found[n] if found else declared[n].dtype.to_arrow for n in expression.columns)
    if kind == "decimal" and not any(map(_has_decimals, types)):
        return replace(expression, root=cast(expression.root, DOUBLE))
    if expression.type == HUGEINT:
        with suppress(ArgumentError):  # A constant that does not fit stays as it is.
            return replace(expression, root=cast(expression.root, BIGINT))
    return expression


def _has_decimals(kind: pa.DataType) -> bool:
    inner = (kind.field(at).type for at in range(kind.num_fields))
    return pa.types.is_decimal(kind) or any(map(_has_decimals, inner))


def _bounds(reach: Range) -> dict[str, Any]:
    """Return the facts that a range gives a column of numbers, less those that its type implies."""
    dtype = reach.type.dtype
    if not (dtype.is_integer or dtype.is_float):
        return {}
    least, most = integer_limits(dtype) if dtype.is_integer else (-math.inf, math.inf)
    number, facts = int if dtype.is_integer else float, {}
    if reach.low is not None:
        ends = {"min": reach.low, "max": reach.high}
        facts = {fact: number(end) for fact, end in ends.items() if least < end < most}
    return facts | ({"allow_nan": False} if dtype.is_float and not reach.nan else {})
