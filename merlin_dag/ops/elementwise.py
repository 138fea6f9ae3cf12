"""What the operators that change values one by one have in common."""

from collections.abc import Iterable
from typing import Any

from merlin_dag.expressions.constraints import for_new_values
from merlin_dag.expressions.node import ColumnSelector
from merlin_dag.expressions.operator import Operator
from merlin_dag.running.forms import Columns
from merlin_schema import ColumnSchema, Finding, Report, Schema, ValidationError, dtypes
from merlin_schema.arrays.column import Column, Lists

# These describe a vocabulary, which new numbers no longer index.
_ABOUT_CODES = ("embedding_sizes", "num_buckets", "freq_threshold", "max_size", "cat_path")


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


def with_same_nulls(column: ColumnSchema, **facts: Any) -> ColumnSchema:
    """Return a column for new values that are null where the old ones were."""
    nulls = ("min_non_null_fraction", "min_non_null_count", "allow_null_elements")
    return for_new_values(column).with_facts(**{n: getattr(column, n) for n in nulls} | facts)


def renumbered(column: ColumnSchema, dtype: Any, tag: Any, **facts: Any) -> ColumnSchema:
    """Return a column for numbers of another type and meaning, with the old nulls."""
    typed = with_same_nulls(column).without_properties(_ABOUT_CODES).with_dtype(dtype)
    return typed.with_tags(tag).with_facts(**facts)


def may_be_nan(column: ColumnSchema) -> bool:
    """Return whether a column's schema leaves room for NaN."""
    return column.allow_nan and (column.dtype.is_float or column.dtype == dtypes.unknown)
