"""Columns while an expression is computed. One of length 1 stands for that value in every row."""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from merlin_schema import dtypes
from merlin_schema.arrays.arrow import from_arrow, from_bytes, from_numpy
from merlin_schema.arrays.column import (
    Array,
    Column,
    Lists,
    Numbers,
    Strings,
    Structs,
    namespace_of,
    to_host,
)
from merlin_schema.arrays.devices import array_moved_to, common_namespace, with_arrays
from merlin_schema.arrays.selection import concatenated, leaves_of, take
from merlin_schema.expressions import exact
from merlin_schema.expressions.types import EXACT, SCALARS, TEXTS, ValueType, scalar_type
from merlin_schema.model.dtype import DType


class Computed(NamedTuple):
    """An expression's values.

    Attributes:
        column: The values. A row that could not be computed is null.
        failed: Which rows could not be computed, or None. It lies where the column does.
    """

    column: Any
    failed: Array | None = None

    def rows_with(self, value: bool) -> Array:
        """Return the rows where a condition is true, or false. A null is neither."""
        values = self.column.values
        return both(values if value else ~values, self.column.validity)


def both(*masks: Array | None) -> Any:
    """Return where all masks are true. None is true everywhere."""
    return _joined(operator.and_, masks)


def either(*masks: Array | None) -> Any:
    """Return where some mask is true. None is false everywhere."""
    return _joined(operator.or_, masks)


def _joined(join: Callable[[Array, Array], Array], masks: Iterable[Array | None]) -> Array | None:
    given = [mask for mask in masks if mask is not None]
    if any(namespace_of(mask) is np for mask in given):
        given = list(map(to_host, given))
    return reduce(join, given) if given else None


def valid_in(column: Column) -> Array:
    """Return which values are not null, as an array even if all of them are."""
    if column.validity is None:
        return common_namespace([column]).ones(len(column), bool)
    return column.validity


def flags(values: Array, validity: Array | None = None) -> Numbers:
    """Return bools as a column."""
    return Numbers(dtypes.boolean, values, validity)


def column_of(to: ValueType, values: Sequence[Any]) -> Column:
    """Return Python values as a column: bytes for text, seconds for times, and None for null."""
    valid = np.array([value is not None for value in values], bool)
    validity = None if valid.all() else valid
    if to.kind in TEXTS:
        strings = from_bytes([value or b"" for value in values])
        return Strings(to.dtype, strings.view(f"large_{to.kind}"), None, validity)
    values = [0 if value is None else value for value in values]
    if to.kind in EXACT:
        step = exact.step_of(to.dtype)
        dtype = exact.dtype_for(*values) if any(value % step for value in values) else to.dtype
        step = exact.step_of(dtype)
        return Numbers(dtype, exact.integers([value // step for value in values]), validity)
    if to.kind in SCALARS:
        return Numbers(to.dtype, np.array(values, to.dtype.to_numpy), validity)
    return Numbers(dtypes.boolean, np.zeros(len(values), bool), validity)


def values_of(column: Numbers | Strings) -> list[Any]:
    """Return a column's values as `column_of` takes them."""
    if isinstance(column, Strings):
        values: list[Any] = as_binary(strings_of(column)).to_pylist()
    else:
        values = column.values.tolist()
        if (step := exact.step_of(column.dtype)) != 1:
            values = [value * step for value in values]
    if column.validity is None:
        return values
    return [v if ok else None for v, ok in zip(values, column.validity.tolist(), strict=True)]


def strings_of(column: Strings) -> pa.Array:
    """Return the string of each row. What a null row has is arbitrary."""
    return column.strings if column.codes is None else column.strings.take(from_numpy(column.codes))


def as_binary(strings: pa.Array) -> pa.Array:
    """Return strings as their bytes, without a copy."""
    return strings.view("large_binary" if "large" in str(strings.type) else "binary")


def stretched(column: Any, rows: int) -> Any:
    """Return a column with `rows` values, repeating its value if it has just one."""
    if len(column) == rows:
        return column
    return take(column, common_namespace([column]).zeros(rows, np.int32))


def together(results: Sequence[Computed], on_host: bool = False) -> Sequence[Computed]:
    """Return results in one place: on a device if one is there and all can be, else on the host."""
    if (xp := common_namespace(result.column for result in results)) is np:
        return results
    leaves = [leaves_of(result.column) for result in results]
    if on_host or not all(isinstance(c, Numbers) and c.values.dtype != object for c in leaves):
        xp = np

    def moved(array: Array) -> Array:
        return None if array is None else array_moved_to(array, xp)

    return [
        Computed(c if common_namespace([c]) is xp else with_arrays(c, moved), moved(failed))
        for c, failed in results
    ]


def settled(column: Any, validity: Array | None, failed: Array | None) -> Computed:
    """Return a result whose failed rows are null, with its masks beside its values."""
    xp = common_namespace([column])
    if failed is not None:
        failed = failed if failed.any() else None
    masks = [both(validity, None if failed is None else ~failed), failed]
    for at, mask in enumerate(masks):
        if mask is not None:
            mask = array_moved_to(mask, xp)
            masks[at] = mask if len(mask) == len(column) else xp.full(len(column), bool(mask[0]))
    if masks[0] is not column.validity:
        column = replace(column, validity=masks[0])
    return Computed(column, masks[1])


def chosen(mask: Array, first: Any, second: Any) -> Any:
    """Return `first` where a mask is true and `second` elsewhere."""
    rows = max(len(mask), len(first), len(second))
    validity = None
    if first.validity is not None or second.validity is not None:
        validity = either(both(mask, first.validity), both(~mask, second.validity))
    if isinstance(first, Strings):
        starts = np.arange(len(first)), np.arange(len(second)) + len(first)
        column: Column = take(concatenated([first, second]), np.where(to_host(mask), *starts))
    else:
        arrays = [first.values, second.values]
        if arrays[0].dtype.kind in "iuO":
            first, second = exact.aligned(first, second)
            arrays, _, _ = exact.held(max, first, second)
        xp = namespace_of(arrays[0])
        mask, other = (array_moved_to(array, xp) for array in (mask, arrays[1]))
        column = Numbers(first.dtype, xp.where(mask, arrays[0], other))
    return settled(stretched(column, rows), validity, None).column


def checked(to: ValueType, column: Numbers) -> Computed:
    """Return exact numbers. Those beyond a type's limits fail, and become 0 so as not to grow."""
    beyond = exact.outside(column.values, *exact.limits_of(to, column.dtype))
    if beyond is None:
        return Computed(column)
    return Computed(replace(column, values=column.values * ~beyond), beyond)


def read_as(to: ValueType, column: Column) -> Column:
    """Return a table's column as kernels for this type expect it.

    Raises:
        TypeError: The column is of another kind.
    """
    if to.kind in ("other", "unknown"):
        return column
    if to.item and isinstance(column, Lists):
        return replace(column, items=read_as(to.item, column.items))
    if to.kind == "struct" and isinstance(column, Structs):
        missing = from_arrow(pa.nulls(len(column)))
        fields = {n: read_as(field, column.fields.get(n, missing)) for n, field in to.fields}
        return replace(column, fields=fields)
    if isinstance(column, Numbers | Strings) and not to.item:
        if column.dtype == to.dtype:
            return column
        kind = scalar_type(column.dtype).kind
        if to.kind == "float" and kind in ("float", "integer", "decimal"):
            return exact.as_floats(column, to.dtype)  # type: ignore[arg-type]
        if kind == to.kind or (kind, to.kind) == ("integer", "decimal"):
            return column
    if not valid_in(column).any():
        return from_arrow(pa.nulls(len(column), to.arrow))
    raise TypeError(f"does not hold values of the type {to}")


def stored_as(dtype: DType, result: Computed) -> Computed:
    """Return exact numbers in a dtype's own step and width, failing those that do not fit."""
    column = exact.rescaled(result.column, dtype)
    storage: np.dtype[Any]
    if dtype.precision:
        storage, high = np.dtype(np.int64), 10**dtype.precision - 1
        low = -high
    else:
        storage = (
            np.dtype(f"int{dtype.to_arrow.bit_width}") if dtype.is_temporal else dtype.to_numpy
        )
        low, high = np.iinfo(storage).min, np.iinfo(storage).max
    values, beyond = column.values, None
    if values.dtype != storage or dtype.precision:
        if (beyond := exact.outside(values := exact.without_nulls(column), low, high)) is not None:
            values = values * ~beyond
        if dtype.precision:
            values = to_host(values)
            is_wide = exact.outside(values, -(2**63), 2**63 - 1) is not None
            storage = np.dtype(object) if is_wide else storage
    stored = Numbers(dtype, values.astype(storage, copy=False))
    return settled(stored, column.validity, either(result.failed, beyond))


def real_value(dtype: DType, stored: Any) -> Any:
    """Return what a column of `dtype` stores, as `column_of` takes it."""
    if isinstance(stored, str | bytes):
        return stored.encode() if isinstance(stored, str) else stored
    if dtype.is_float or not math.isfinite(stored):
        return float(stored)
    return Fraction(stored) * exact.step_of(dtype)
