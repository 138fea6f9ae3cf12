"""The base classes of the built-in operators, and their checks of input columns."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from merlin_dag.export import OnnxBuilder, OnnxColumn
from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.nodes.operator import Operator, StatOperator
from merlin_dag.ops.kernels.numbers import constant
from merlin_schema import ColumnSchema, Finding, Report, Schema, ValidationError, dtypes
from merlin_schema.arrays.column import Column, Lists

Columns = dict[str, Column]
OnnxColumns = dict[str, OnnxColumn]


class BuiltIn(Operator):
    """An operator on `Column`s, which checks its inputs' schemas when the graph is compiled."""

    data_form = "columns"

    def transform(self, col_selector: ColumnSelector, transformable: Columns) -> Columns:
        """Return the selected columns, each transformed by itself."""
        return {n: self._transform_column(n, transformable[n]) for n in col_selector.names}

    def to_onnx(
        self, col_selector: ColumnSelector, columns: OnnxColumns, onnx: OnnxBuilder
    ) -> OnnxColumns:
        """Return the selected columns, each lowered by itself."""
        return {n: self._lower_column(n, columns[n], onnx) for n in col_selector.names}

    def validate_schemas(
        self,
        ancestors_schema: Schema,
        input_schema: Schema,
        output_schema: Schema,
        strict_dtypes: bool = False,
    ) -> Report | None:
        """Raise `ValidationError` for each column that the operator cannot work on."""
        raise_errors(finding for column in input_schema for finding in self._input_errors(column))
        return super().validate_schemas(
            ancestors_schema, input_schema, output_schema, strict_dtypes
        )

    def _transform_column(self, name: str, column: Column) -> Column:
        return column

    def _lower_column(self, name: str, column: OnnxColumn, onnx: OnnxBuilder) -> OnnxColumn:
        return column

    def _input_errors(self, column: ColumnSchema) -> Iterable[Finding]:
        return ()


class Elementwise(BuiltIn):
    """Changes each value on its own, inside lists too. By default it takes only numbers."""

    columnwise = True

    def _transform_column(self, name: str, column: Column) -> Column:
        if isinstance(column, Lists):
            return Lists(
                column.offsets, self._transform_column(name, column.items), column.validity
            )
        return self._transform_values(name, column)

    def _transform_values(self, name: str, column: Any) -> Column:
        raise NotImplementedError

    def _input_errors(self, column: ColumnSchema) -> Iterable[Finding]:
        return check_numeric(column)


class ColumnStatistics(BuiltIn, StatOperator):
    """Fits each column by itself. `_statistics` names the attributes that hold a dict by column."""

    _statistics: tuple[str, ...]
    _summarize: Callable[[Column], Any]  # The partial statistics of one batch.
    _merge: Callable[[list[Any]], Any]

    def partial_fit(self, col_selector: ColumnSelector, transformable: Columns) -> dict[str, Any]:
        """Return each column's partial statistics."""
        return {name: self._summarize(transformable[name]) for name in col_selector.names}

    def merge_partials(self, partials: list[dict[str, Any]]) -> dict[str, Any]:
        """Return the statistics of several batches together."""
        return {name: self._merge([part[name] for part in partials]) for name in partials[0]}

    def clear(self) -> None:
        """Forget the statistics."""
        vars(self).update({name: {} for name in self._statistics})

    def state_dict(self) -> dict[str, Any]:
        """Return each statistic by column."""
        return {name.lstrip("_"): dict(getattr(self, name)) for name in self._statistics}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take back what `state_dict` gave."""
        vars(self).update({name: dict(state[name.lstrip("_")]) for name in self._statistics})


def per_column(argument: Any, convert: Callable[[Any], Any]) -> Any:
    """Convert an argument that is one value for all columns, or a dict by column."""
    if isinstance(argument, Mapping):
        return {name: convert(value) for name, value in argument.items()}
    return convert(argument)


def with_suffixed(names: list[str], suffix: str) -> dict[str, list[str]]:
    """Return a column mapping with each column and, if there is a suffix, `name + suffix`."""
    if suffix and (taken := {name + suffix for name in names}.intersection(names)):
        raise ValueError(f"an added column would replace the column {min(taken)!r}; rename it")
    return {name + ending: [name] for name in names for ending in ("", suffix)}


def raise_errors(findings: Iterable[Finding]) -> None:
    """Raise `ValidationError` if there are any findings."""
    if errors := tuple(findings):
        raise ValidationError(Report(errors=errors))


def wrong_type(column: ColumnSchema, why: str, advice: str) -> Finding:
    """Return the finding for a column whose dtype does not suit an operator."""
    return Finding("column.type", column.name, f"`{column.name}` is {column.dtype}, {why}", advice)


def check_numeric(column: ColumnSchema) -> list[Finding]:
    """Return a finding if a column is known to hold something other than numbers."""
    if column.dtype.is_numeric or column.dtype in (dtypes.boolean, dtypes.unknown):
        return []
    advice = "leave it out of the selection, or turn it into numbers before this step"
    return [wrong_type(column, "but the step needs numbers", advice)]


def wrong_shape(column: ColumnSchema, why: str, advice: str) -> Finding:
    """Return the finding for a column whose shape does not suit an operator."""
    shape = column.shape if column.is_list else "a scalar"
    return Finding("column.shape", column.name, f"`{column.name}` is {shape}, {why}", advice)


def check_key(column: ColumnSchema) -> list[Finding]:
    """Return a finding if a column is known to hold lists or structs."""
    why, advice = "but the step needs single values", "choose another column"
    if column.is_list:
        return [wrong_shape(column, why, advice)]
    return [wrong_type(column, why, advice)] if column.dtype == dtypes.struct else []


def check_fits(column: ColumnSchema, value: Any, argument: str) -> list[Finding]:
    """Return a finding if an argument's value does not fit a column's dtype."""
    try:
        constant(value, column.dtype)
    except ValueError as error:
        advice = f"give a {argument} of the column's type, or cast the column before this step"
        return [wrong_type(column, f"which the step keeps, and {error}", advice)]
    return []


def check_listed(column: ColumnSchema, by_column: Any, argument: str) -> list[Finding]:
    """Return a finding if an argument is a dict that lacks a column."""
    if not isinstance(by_column, Mapping) or column.name in by_column:
        return []
    advice = "add one, or leave the column out of the selection"
    message = f"{argument} has no entry for `{column.name}`"
    return [Finding("column.undeclared", column.name, message, advice)]
