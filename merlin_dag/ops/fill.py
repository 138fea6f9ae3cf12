"""Filling nulls and NaN."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_dag.expressions.constraints import for_new_values
from merlin_dag.expressions.node import ColumnSelector
from merlin_dag.ops.elementwise import Elementwise, with_same_nulls, wrong_type
from merlin_dag.ops.kernels.numbers import as_stated, constant, is_untyped, plain, present
from merlin_dag.running.forms import Columns
from merlin_schema import ColumnSchema, Finding, Schema, dtypes
from merlin_schema.arrays.column import (
    Column,
    Numbers,
    Strings,
    Structs,
    namespace_of,
)
from merlin_schema.arrays.moving import take, with_leaves

_FLAG = "_filled"


class _Filling(Elementwise):
    """Puts one value in the place of each null and NaN. A null list stays null."""

    add_binary_cols: bool

    def column_mapping(self, col_selector: ColumnSelector) -> dict[str, list[str]]:
        """Return each column, followed by its flag if there is one."""
        names = col_selector.names
        if self.add_binary_cols and (taken := {name + _FLAG for name in names}.intersection(names)):
            raise ValueError(f"the flags would replace {sorted(taken)}; rename those first")
        endings = ("", _FLAG) if self.add_binary_cols else ("",)
        return {name + ending: [name] for name in names for ending in endings}

    def compute_column_schema(self, col_name: str, input_schema: Schema) -> ColumnSchema:
        """Return a column without nulls or NaN, whose range and values take in the fill."""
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
        if column.dtype == dtypes.unknown or self._objections(column):
            return output
        return output.with_facts(**self._value_facts(column))

    def transform(self, col_selector: ColumnSelector, transformable: Columns) -> Columns:
        """Return the filled columns, and the flags if they are asked for."""
        filled = super().transform(col_selector, transformable)
        if self.add_binary_cols:
            for name in col_selector.names:
                filled[name + _FLAG] = with_leaves(transformable[name], _flags)
        return filled

    def _fill(self, name: str) -> Any:
        """Return a column's fill, or None if that is not known yet."""
        raise NotImplementedError

    def _value_facts(self, column: ColumnSchema) -> dict[str, Any]:
        facts: dict[str, Any] = {"allow_nan": not column.dtype.is_float}
        if (fill := self._fill(column.name)) is None:
            return facts
        fill = as_stated(fill, column.dtype)
        if column.dtype.is_numeric or column.dtype.is_temporal:
            facts |= {
                "min": None if column.min is None else min(column.min, fill),
                "max": None if column.max is None else max(column.max, fill),
                "float32_bounds": column.float32_bounds,
                "domain_name": column.domain_name,
                "allow_infinity": column.allow_infinity or fill in (np.inf, -np.inf),
            }
        allowed = column.allowed_values
        if allowed and type(allowed[0]) is type(fill) and column.min_allowed_fraction == 1:
            facts["allowed_values"] = (*allowed, fill)
        return facts

    def _changed(self, name: str, column: Column) -> Column:
        if isinstance(column, Structs):
            raise TypeError(f"`{name}` holds structs, which cannot be filled")
        assert isinstance(column, Numbers | Strings)
        kept = present(column)
        if kept is None and not is_untyped(column):
            return column
        fill = constant(self._fill(name), column.dtype)
        if is_untyped(column):
            return take(fill, np.zeros(len(column), np.int64))
        if isinstance(column, Numbers) and isinstance(fill, Numbers):
            return Numbers(column.dtype, _where(kept, column.values, fill.values))
        assert isinstance(column, Strings) and isinstance(fill, Strings)
        strings = pa.concat_arrays([column.strings, fill.strings.cast(column.strings.type)])
        codes = np.arange(len(column)) if column.codes is None else column.codes.astype(np.int64)
        return Strings(column.dtype, strings, np.where(kept, codes, len(column.strings)))


class FillMissing(_Filling):
    """Replaces null and NaN with one value, inside lists too. A null list stays null.

    Args:
        fill_val: The value. The dtype is kept, so it must fit. A time may be its ISO text.
        add_binary_cols: Also give a bool column `<name>_filled` that says where it filled.
    """

    def __init__(self, fill_val: Any = 0, add_binary_cols: bool = False) -> None:
        self.fill_val, self.add_binary_cols = plain(fill_val, "fill_val"), add_binary_cols

    def _fill(self, name: str) -> Any:
        return self.fill_val

    def _objections(self, column: ColumnSchema) -> Iterable[Finding]:
        try:
            constant(self.fill_val, column.dtype)
        except ValueError as error:
            advice = "give a fill_val of the column's type, or cast it before this step"
            return [wrong_type(column, f"which FillMissing keeps, and {error}", advice)]
        return []


def _where(kept: Any, values: Any, fill: Any) -> Any:
    if object in (values.dtype, fill.dtype):
        return np.where(kept, values.astype(object), fill.astype(object))
    if values.dtype.kind in "iu":
        # Arithmetic has no branch to mispredict. Wrapping around cancels out.
        number = fill.astype(values.dtype)[0]
        return (values - number) * kept + number if number else values * kept
    return namespace_of(values).where(kept, values, fill[0])


def _flags(column: Column) -> Numbers:
    kept = present(column)
    xp = namespace_of(getattr(column, "values", None))
    return Numbers(dtypes.boolean, xp.zeros(len(column), bool) if kept is None else ~kept)
