"""The bases of the built-in operators, and how they refuse a column."""

from collections.abc import Iterable, Mapping
from typing import Any

from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.nodes.operator import Operator
from merlin_dag.ops.kernels.numbers import constant
from merlin_schema import ColumnSchema, Finding, Report, Schema, ValidationError, dtypes
from merlin_schema.arrays.column import Column, Lists

Columns = dict[str, Column]


class BuiltIn(Operator):
    """An operator on the inner form, which refuses unsuitable columns from their schemas."""

    data_form = "columns"

    def validate_schemas(
        self,
        ancestors_schema: Schema,
        input_schema: Schema,
        output_schema: Schema,
        strict_dtypes: bool = False,
    ) -> Report | None:
        """Raise `ValidationError` for each column that the operator cannot work on."""
        refuse(finding for column in input_schema for finding in self._objections(column))
        return super().validate_schemas(
            ancestors_schema, input_schema, output_schema, strict_dtypes
        )

    def _objections(self, column: ColumnSchema) -> Iterable[Finding]:
        return ()


class Elementwise(BuiltIn):
    """Changes each value on its own, inside lists too. By default it takes only numbers."""

    columnwise = True

    def transform(self, col_selector: ColumnSelector, transformable: Columns) -> Columns:
        """Return each column with its values changed."""
        return {name: self._reaching(name, transformable[name]) for name in col_selector.names}

    def _reaching(self, name: str, column: Column) -> Column:
        if isinstance(column, Lists):
            return Lists(column.offsets, self._reaching(name, column.items), column.validity)
        return self._changed(name, column)

    def _changed(self, name: str, column: Any) -> Column:
        raise NotImplementedError

    def _objections(self, column: ColumnSchema) -> Iterable[Finding]:
        return unless_numbers(column)


def refuse(findings: Iterable[Finding]) -> None:
    """Raise `ValidationError` if there are any findings."""
    if errors := tuple(findings):
        raise ValidationError(Report(errors=errors))


def wrong_type(column: ColumnSchema, why: str, advice: str) -> Finding:
    """Return the finding for a column whose dtype does not suit an operator."""
    return Finding("column.type", column.name, f"`{column.name}` is {column.dtype}, {why}", advice)


def unless_numbers(column: ColumnSchema) -> list[Finding]:
    """Return a finding if a column is known to hold something other than numbers."""
    if column.dtype.is_numeric or column.dtype in (dtypes.boolean, dtypes.unknown):
        return []
    advice = "leave it out of the selection, or turn it into numbers before this step"
    return [wrong_type(column, "but the step needs numbers", advice)]


def wrong_shape(column: ColumnSchema, why: str, advice: str) -> Finding:
    """Return the finding for a column whose shape does not suit an operator."""
    shape = column.shape if column.is_list else "a scalar"
    return Finding("column.shape", column.name, f"`{column.name}` is {shape}, {why}", advice)


def unless_key(column: ColumnSchema) -> list[Finding]:
    """Return a finding if a column is known to hold lists or structs."""
    why, advice = "but the step needs single values", "choose another column"
    if column.is_list:
        return [wrong_shape(column, why, advice)]
    return [wrong_type(column, why, advice)] if column.dtype == dtypes.struct else []


def unless_fits(column: ColumnSchema, value: Any, argument: str) -> list[Finding]:
    """Return a finding if an argument's value does not fit a column's dtype."""
    try:
        constant(value, column.dtype)
    except ValueError as error:
        advice = f"give a {argument} of the column's type, or cast the column before this step"
        return [wrong_type(column, f"which the step keeps, and {error}", advice)]
    return []


def unless_listed(column: ColumnSchema, by_column: Any, argument: str) -> list[Finding]:
    """Return a finding if an argument is a dict that lacks a column."""
    if not isinstance(by_column, Mapping) or column.name in by_column:
        return []
    advice = "add one, or leave the column out of the selection"
    message = f"{argument} has no entry for `{column.name}`"
    return [Finding("column.undeclared", column.name, message, advice)]
