"""Slicing, padding and measuring lists."""

import operator
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from merlin_dag.export import OnnxBuilder, OnnxColumn
from merlin_dag.export import columns as symbolic
from merlin_dag.nodes.constraints import for_new_values, for_other_rows
from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.ops.bases import BuiltIn, ColumnStatistics, check_fits, wrong_shape
from merlin_dag.ops.kernels.numbers import (
    constant,
    is_null_type,
    merged_min_max,
    min_max,
    scalar_argument,
)
from merlin_dag.ops.kernels.replacing import repeated, replaced
from merlin_dag.ops.output_schemas import facts_with_value
from merlin_dag.plan.conversion import for_check
from merlin_io.tables.sizes import as_side
from merlin_schema import ColumnSchema, Finding, Schema, Tags, ValidationError, check, dtypes
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.column import Array, Column, Lists, arrow_type_of, namespace_of
from merlin_schema.arrays.devices import array_moved_to
from merlin_schema.arrays.selection import runs, take
from merlin_schema.arrays.tensors import guarded, masked
from merlin_schema.linting.no_effect import without_ineffective_facts
from merlin_schema.model.logical_types import extension_name

_UNBOUNDED = 2**62  # No list is longer, and sums with it do not overflow.


class ListSlice(BuiltIn):
    """Slices each list as Python does. One argument means the first n, or if negative the last n.

    Args:
        start: The first position; or, without `end`, how many to keep.
        end: The position after the last.
        pad: Fill each list up to one length. A null list becomes all padding.
        pad_value: What to pad with. The dtype is kept, so it must fit.
        pad_side: Where the padding goes. `ListSlice(-n, pad=True, pad_side="left")` keeps the
            newest n items of a session, with the newest always last.
    """

    columnwise = True

    def __init__(
        self,
        start: int,
        end: int | None = None,
        pad: bool = False,
        pad_value: Any = 0.0,
        *,
        pad_side: Literal["right", "left"] = "right",
    ) -> None:
        self.pad_side = as_side(pad_side, pad)
        self.start, self.end = operator.index(start), None if end is None else operator.index(end)
        self.pad, self.pad_value = pad, scalar_argument(pad_value, "pad_value")
        first, last = (0, self.start) if end is None and start > 0 else (self.start, self.end)
        self._first, self._last = (
            max(-_UNBOUNDED, min(at, _UNBOUNDED))
            for at in (first, _UNBOUNDED if last is None else last)
        )
        self._width: int | None = None
        if self._first < 0 or 0 <= self._last < _UNBOUNDED:
            self._width = max((self._last if self._first >= 0 else min(self._last, 0)) - first, 0)
        elif pad:
            raise ValueError(f"[{start}:{end}] has no greatest length to pad to; give an end")

    def compute_column_schema(self, col_name: str, input_schema: Schema) -> ColumnSchema:
        """Return a list column with the slice's lengths."""
        column = input_schema.first
        if not column.is_list or self._input_errors(column):  # Data must show how deep it nests.
            return for_new_values(column).with_tags(Tags.LIST)
        rows, lengths, *inner = column.shape
        if self.pad:
            facts = facts_with_value(column, self.pad_value)
            facts |= {"nullable": False, "allow_null_elements": column.allow_null_elements}
            output = for_new_values(column).with_facts(**facts)
            return output.with_shape((rows, self._width)).with_tags(Tags.LIST)
        longest = _UNBOUNDED if lengths.max is None else lengths.max
        least = min(len(range(n)[self._first : self._last]) for n in (lengths.min, longest))
        most = min((n for n in (lengths.max, self._width) if n is not None), default=None)
        dims: Any = (rows, (least, least if lengths.is_fixed else most), *inner)
        output = for_other_rows(column).with_facts(allow_flat=False)
        return output.with_shape(dims).with_tags(Tags.LIST)

    def _logical_types(
        self, col_selector: ColumnSelector, given: Mapping[str, pa.Field]
    ) -> dict[str, pa.Field]:
        """Elements keep their types, but padding or part of a tensor is not of that type."""
        return {} if self.pad else {n: f for n, f in given.items() if not extension_name(f)}

    def _input_errors(self, column: ColumnSchema) -> Iterable[Finding]:
        if not (column.is_list or column.shape.is_unknown):
            advice = "leave it out of the selection"
            return [wrong_shape(column, "but the step needs lists", advice)]
        if self.pad and len(column.shape.list_dims) > 1:
            return [wrong_shape(column, "but only flat lists can be padded", "set pad=False")]
        return check_fits(column, self.pad_value, "pad_value") if self.pad else []

    def _transform_column(self, name: str, column: Column) -> Column:
        if is_null_type(column):
            nothing = take(column, np.zeros(0, np.int64))
            column = Lists(np.zeros(len(column) + 1, np.int64), nothing, column.validity)
        if not isinstance(column, Lists):
            raise TypeError(f"`{name}` holds single values, but the step needs lists")
        xp, lengths = namespace_of(column.offsets), column.lengths.astype(np.int64, copy=False)
        first, last = (
            xp.maximum(lengths + at, 0) if at < 0 else xp.minimum(lengths, at)
            for at in (self._first, self._last)
        )
        starts, lengths = column.offsets[:-1] + first, xp.maximum(last - first, 0)
        if self.pad:
            return self._padded(column.items, starts, lengths)
        offsets, positions = runs(starts, lengths)
        return Lists(offsets, take(column.items, positions), column.validity)

    def _padded(self, items: Column, starts: Array, lengths: Array) -> Lists:
        xp, width = namespace_of(starts), self._width or 0
        offsets, places = xp.arange(len(starts) + 1, dtype=np.int64) * width, xp.arange(width)
        if not len(items):
            kind = getattr(items, "dtype", dtypes.struct)
            return Lists(offsets, repeated(self.pad_value, kind, len(starts) * width, xp))
        if self.pad_side == "left":
            inside = (places >= (width - lengths)[:, None]).ravel()
            starts = starts - (width - lengths)
        else:
            inside = (places < lengths[:, None]).ravel()
        taken = take(items, (starts[:, None] + places).ravel() * inside)
        padded = replaced(taken, inside, self.pad_value)
        if taken.validity is not None:
            padding = array_moved_to(~inside, namespace_of(taken.validity))
            padded = replace(padded, validity=taken.validity | padding)
        return Lists(offsets, padded)

    def _lower_column(self, name: str, column: OnnxColumn, onnx: OnnxBuilder) -> OnnxColumn:
        starts, lengths = symbolic.spans(column)
        first, last = (
            (lengths + at).op("Max", 0) if at < 0 else lengths.op("Min", at)
            for at in (self._first, self._last)
        )
        run = starts + first, (last - first).op("Max", 0)
        if not self.pad:
            return symbolic.sliced(column, *run)
        (fill,) = symbolic.array_of(constant(self.pad_value, column.dtype))
        return symbolic.padded(onnx, column, *run, self._width or 0, fill, self.pad_side == "left")


class ValueCount(ColumnStatistics):
    """Puts the lengths of each column's shortest and longest list into its schema.

    The data is not changed, so a later list of a length outside these raises `ValidationError`.
    Where lengths are not known in advance, bound them with `ListSlice` instead.

    Attributes:
        lengths: For each column that had lists, the least and the greatest length.
    """

    keeps_values = True
    columnwise = True
    _statistics = ("lengths",)
    _merge = staticmethod(merged_min_max)

    def __init__(self) -> None:
        self.lengths: dict[str, list[int]] = {}

    def compute_column_schema(self, col_name: str, input_schema: Schema) -> ColumnSchema:
        """Return the column with its fitted lengths."""
        column = input_schema.first
        if not (column.is_list and col_name in self.lengths):
            return column
        fitted = column.with_shape(column.shape.with_dim(1, self.lengths[col_name]))
        return without_ineffective_facts(fitted)

    def fit_finalize(self, stats: dict[str, list[int]]) -> None:
        """Keep the lengths."""
        self.lengths = {name: ends for name, ends in stats.items() if ends}

    def _transform_column(self, name: str, column: Column) -> Column:
        fitted, found = self.lengths.get(name), self._summarize(column)
        if fitted and found and not fitted[0] <= found[0] <= found[-1] <= fitted[-1]:
            raise _length_error(name, column, fitted)
        return column

    def _lower_column(self, name: str, column: OnnxColumn, onnx: OnnxBuilder) -> OnnxColumn:
        if column.offsets is None or not (fitted := self.lengths.get(name)):
            return column
        lengths = masked(column.list_valid, symbolic.spans(column)[1], fitted[0])
        ok = (lengths >= fitted[0]) & (lengths <= fitted[1])
        message = f"a list of {name!r} has a length outside {fitted[0]} to {fitted[1]}"
        return replace(column, values=guarded(column.values, ok, message))

    @staticmethod
    def _summarize(column: Column) -> list[int]:
        if not isinstance(column, Lists):
            return []
        valid = column.validity
        return min_max(column.lengths if valid is None else column.lengths[valid])


def _length_error(name: str, column: Column, fitted: list[int]) -> ValidationError:
    table = for_check(Batch({name: column}, len(column)))
    found = Schema.from_arrow(pa.schema({name: arrow_type_of(column)})).first
    report = check(table, Schema([found.with_shape(found.shape.with_dim(1, fitted))]))
    advice = "ValueCount saw no such length; fit it again, or use ListSlice in its place"
    return ValidationError(
        replace(report, errors=tuple(replace(f, help=advice) for f in report.errors))
    )
