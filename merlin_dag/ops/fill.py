"""Filling nulls and NaN."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa

from merlin_dag.export import OnnxBuilder
from merlin_dag.export import columns as symbolic
from merlin_dag.nodes.constraints import for_new_values
from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.ops.bases import (
    Columns,
    ColumnStatistics,
    Elementwise,
    OnnxColumns,
    check_fits,
    with_suffixed,
)
from merlin_dag.ops.kernels.medians import Sketch, median_of, merged, sketch_of
from merlin_dag.ops.kernels.numbers import (
    constant,
    finite_numbers,
    is_null_type,
    present,
    scalar_argument,
)
from merlin_dag.ops.kernels.replacing import replaced
from merlin_dag.ops.output_schemas import facts_with_value, with_same_nulls
from merlin_schema import ColumnSchema, DType, Finding, Schema, dtypes
from merlin_schema.arrays.categoricals import has_own_order
from merlin_schema.arrays.column import Column, Numbers
from merlin_schema.arrays.devices import common_namespace
from merlin_schema.arrays.selection import with_leaves
from merlin_schema.arrays.tensors import full_like, masked
from merlin_schema.model.logical_types import categories_of, with_categories

_FLAG = "_filled"


class _Filling(Elementwise):
    """Replaces each null and NaN with one value. A null list stays null."""

    add_binary_cols: bool

    def column_mapping(self, col_selector: ColumnSelector) -> dict[str, list[str]]:
        """Return each column, followed by its flag if there is one."""
        return with_suffixed(col_selector.names, _FLAG if self.add_binary_cols else "")

    def compute_column_schema(self, col_name: str, input_schema: Schema) -> ColumnSchema:
        """Return a column without nulls or NaN, whose range and allowed values include the fill."""
        column = input_schema.first
        if column.shape.is_unknown:
            output = for_new_values(column)
        elif column.is_list:
            nested = len(column.shape.list_dims) > 1 and column.allow_null_elements
            output = with_same_nulls(column, allow_null_elements=nested)
        else:
            output = for_new_values(column).with_facts(nullable=False)
        if col_name != column.name:
            nulls = {fact: getattr(output, fact) for fact in ("nullable", "allow_null_elements")}
            return ColumnSchema(col_name, dtype=dtypes.boolean, dims=column.shape, **nulls)
        if self._input_errors(column):
            return output
        fill = self._fill(column.name, column.dtype)
        facts = {} if fill is None else facts_with_value(column, fill)
        facts["allow_nan"] = not column.dtype.is_float
        return output.with_facts(**facts)

    def transform(self, col_selector: ColumnSelector, transformable: Columns) -> Columns:
        """Return the filled columns, and the flags if they are asked for."""
        filled = super().transform(col_selector, transformable)
        if self.add_binary_cols:
            for name in col_selector.names:
                filled[name + _FLAG] = with_leaves(transformable[name], _flags)
        return filled

    def to_onnx(
        self, col_selector: ColumnSelector, columns: OnnxColumns, onnx: OnnxBuilder
    ) -> OnnxColumns:
        """Return the filled columns, and the flags if they are asked for."""
        filled = {}
        for name in col_selector.names:
            kept, column = symbolic.present(columns[name]), replace(columns[name], valid=None)
            fill = symbolic.array_of(constant(self._fill(name, column.dtype), column.dtype))
            filled[name] = replace(column, values=masked(kept, column.values, fill))
            if self.add_binary_cols:
                flags = full_like(column.values, False, bool) if kept is None else ~kept
                filled[name + _FLAG] = column.with_values(flags)
        return filled

    def _fill(self, name: str, kind: DType) -> Any:
        """Return a column's fill, or None if that is not known yet."""
        raise NotImplementedError

    def _transform_values(self, name: str, column: Column) -> Column:
        kept = present(column)
        if kept is None and not is_null_type(column):
            return column
        return replaced(column, kept, self._fill(name, getattr(column, "dtype", dtypes.struct)))


class FillMissing(_Filling):
    """Replaces null and NaN with one value, inside lists too. A null list stays null.

    Args:
        fill_val: The value. The dtype is kept, so it must fit. A time may be its ISO text.
        add_binary_cols: Also give a bool column `<name>_filled` that says where it filled.
    """

    def __init__(self, fill_val: Any = 0, add_binary_cols: bool = False) -> None:
        self.fill_val, self.add_binary_cols = scalar_argument(fill_val, "fill_val"), add_binary_cols

    def _fill(self, name: str, kind: DType) -> Any:
        return self.fill_val

    def _input_errors(self, column: ColumnSchema) -> Iterable[Finding]:
        return check_fits(column, self.fill_val, "fill_val")

    def _logical_types(
        self, col_selector: ColumnSelector, given: Mapping[str, pa.Field]
    ) -> dict[str, pa.Field]:
        def filled(field: pa.Field) -> pa.Field:  # A new category has no place in the order.
            known = categories_of(field)
            is_known = known is not None and self.fill_val in known.to_pylist()
            return field if is_known else with_categories(field, None)

        return {name: filled(field) for name, field in given.items() if has_own_order(field)}


class FillMedian(_Filling, ColumnStatistics):
    """Replaces null and NaN with the median of the finite values, rounded to the column's dtype.

    The median is exact for up to 65,536 distinct values. Beyond that, the middle values are off
    by less than 0.2% of their size, unless floats spread over more than 60 powers of two.

    Args:
        add_binary_cols: Also give a bool column `<name>_filled` that says where it filled.

    Attributes:
        medians: Each column's median; 0 if it had no values.
    """

    _statistics = ("medians",)
    _summarize = staticmethod(lambda column: sketch_of(finite_numbers(column)))
    _merge = staticmethod(merged)

    def __init__(self, add_binary_cols: bool = False) -> None:
        self.add_binary_cols = add_binary_cols
        self.medians: dict[str, float] = {}

    def fit_finalize(self, stats: dict[str, Sketch]) -> None:
        """Keep the medians."""
        self.medians = {name: median_of(sketch) for name, sketch in stats.items()}

    def _fill(self, name: str, kind: DType) -> Any:
        median = self.medians.get(name)
        return median if median is None or kind.scale is None else round(median, kind.scale)


def _flags(column: Column) -> Numbers:
    kept = present(column)
    xp = common_namespace([column])
    return Numbers(dtypes.boolean, xp.zeros(len(column), bool) if kept is None else ~kept)
