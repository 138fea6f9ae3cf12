"""Grouping rows by key and aggregating each group."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_dag.nodes.constraints import for_new_values, for_other_rows
from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.ops.bases import (
    BuiltIn,
    Columns,
    check_key,
    check_numeric,
    per_column,
    raise_errors,
)
from merlin_dag.ops.kernels.grouping import Groups, order_of, starts_run, sum_type
from merlin_dag.ops.output_schemas import ABOUT_CODES, may_be_nan
from merlin_dag.plan.column_types import order_refusal
from merlin_schema import ColumnSchema, Finding, Schema, Tags, dtypes
from merlin_schema.arrays.categoricals import has_own_order, own_order
from merlin_schema.arrays.devices import common_namespace
from merlin_schema.arrays.selection import take
from merlin_schema.model.values import as_names

Names = str | Sequence[str]

_OF_ANYTHING = ("list", "first", "last", "count")
_OF_NUMBERS = ("sum", "mean", "median", "std", "var")
_AGGREGATES = (*_OF_ANYTHING, "nunique", "min", "max", *_OF_NUMBERS)
_OF_ORDER = ("min", "max", "median")
_OF_OWN_VALUES = ("list", "first", "last", "min", "max")
_NOT_OF_MEASURES = (Tags.CATEGORICAL, Tags.ID, Tags.LIST, Tags.EMBEDDING)


class Groupby(BuiltIn):
    """Gives one row for each key, across all partitions. Null is a key like any other.

    The outputs are the selected keys, and `<column>_<aggregate>`. Each partition is sorted by key.

    Args:
        groupby_cols: The key columns.
        sort_cols: The columns that order a group's rows. Ties keep the input's order.
        aggs: One or several of list, first, last, count, nunique, sum, mean, median, std, var,
            min and max, for each selected column that is no key; or a dict of those by column.
        name_sep: What comes between a column's name and its aggregate.
        ascending: Which way lists are sorted. `first` and `last` always go by rising order.
    """

    keeps_rows = False
    _may_repeat_rows = False
    _derives_table_facts = True
    columnwise = True

    def __init__(
        self,
        groupby_cols: Names | None = None,
        sort_cols: Names | None = None,
        aggs: Names | Mapping[str, Names] = "list",
        name_sep: str = "_",
        ascending: bool = True,
    ) -> None:
        self.groupby_cols = list(as_names(groupby_cols, "groupby_cols"))
        if not self.groupby_cols:
            raise ValueError("Groupby needs at least one column in groupby_cols")
        if ascending not in (True, False):
            raise ValueError(f"ascending is True or False, not {ascending!r}")
        self.sort_cols = list(as_names(sort_cols, "sort_cols"))
        self.aggs = per_column(aggs, aggregate_names)
        self.name_sep, self.ascending = name_sep, bool(ascending)
        self.partition_keys = self.groupby_cols
        self.dependencies = [*self.groupby_cols, *self.sort_cols]

    def column_mapping(self, col_selector: ColumnSelector) -> dict[str, list[str]]:
        """Return the selected keys, then each column's aggregates."""
        mapping = {key: [key] for key in self.groupby_cols if key in col_selector.names}
        for output, name, _ in self._outputs(col_selector):
            if output in mapping:
                raise ValueError(f"two outputs would be named {output!r}; give another name_sep")
            mapping[output] = [name]
        return mapping

    def compute_output_schema(self, input_schema: Schema, col_selector: ColumnSelector) -> Schema:
        """Return the schema of the groups, with unique keys and lists of equal lengths."""
        raise_errors(dict.fromkeys(self._column_errors(input_schema, col_selector)))
        keys = [name for name in self.column_mapping(col_selector) if name in self.groupby_cols]
        alone = len(self.groupby_cols) == 1
        columns = [for_other_rows(input_schema[key]).with_facts(unique=alone) for key in keys]
        lists = []
        for output, name, aggregate in self._outputs(col_selector):
            columns.append(aggregated(input_schema[name], aggregate).with_name(output))
            lists += [output] if aggregate == "list" else []
        return Schema(
            columns,
            unique_keys=[keys] if keys == self.groupby_cols and not alone else (),
            equal_lengths=[lists] if len(lists) > 1 else (),
        )

    def _unchanged(self, col_selector: ColumnSelector) -> dict[str, str]:
        return {key: key for key in self.groupby_cols}

    def transform(self, col_selector: ColumnSelector, transformable: Columns) -> Columns:
        """Return the groups of a batch that has all rows of its keys."""
        columns, xp = transformable, common_namespace(transformable.values())
        keys, by = ([columns[n] for n in names] for names in (self.groupby_cols, self.sort_cols))

        @cache
        def order(rising: bool) -> Any:
            return xp.asarray(order_of(keys + by) if rising else order_of(keys, by))

        @cache
        def groups(name: str, rising: bool) -> Groups:
            return Groups(name, take(columns[name], order(rising)), offsets)

        rows = order(self.ascending)
        starts = xp.flatnonzero(xp.asarray(starts_run([take(key, rows) for key in keys])))
        offsets = xp.concatenate([starts, xp.full(1, len(rows), np.int64)])
        selected = [key for key in self.groupby_cols if key in col_selector.names]
        outputs = list(self._outputs(col_selector))
        # Without any output, a key still tells how many rows there are.
        shown = selected if selected or outputs else self.groupby_cols
        result = {key: take(columns[key], rows[starts]) for key in shown}
        with np.errstate(all="ignore"):
            for output, name, aggregate in outputs:
                rising = self.ascending or aggregate in ("first", "last")
                result[output] = getattr(groups(name, rising), aggregate)()
        return result

    def _logical_types(
        self, col_selector: ColumnSelector, given: Mapping[str, pa.Field]
    ) -> dict[str, pa.Field]:
        outputs = list(self._outputs(col_selector)) if given else []
        compared = {*self.sort_cols, *(name for _, name, kind in outputs if kind in _OF_ORDER)}
        for name in sorted(compared & given.keys()):
            if has_own_order(given[name]) or own_order(given[name].with_name(name)) is not None:
                raise order_refusal(name, given[name])
        moved = {key: key for key in self.groupby_cols}
        moved |= {output: name for output, name, kind in outputs if kind in _OF_OWN_VALUES}
        return {output: given[name] for output, name in moved.items() if name in given}

    def _outputs(self, selector: ColumnSelector) -> Iterator[tuple[str, str, str]]:
        """Yield each aggregate's name, its column and its kind."""
        names, aggs = selector.names, self.aggs
        if not isinstance(aggs, dict):
            aggs = {name: aggs for name in names if name not in self.groupby_cols}
        for name in filter(set(names).__contains__, aggs):
            yield from ((f"{name}{self.name_sep}{kind}", name, kind) for kind in aggs[name])

    def _column_errors(self, schema: Schema, selector: ColumnSelector) -> Iterator[Finding]:
        for name in self.aggs if isinstance(self.aggs, dict) else ():
            if name not in selector.names:
                message = f"aggs names `{name}`, which is not among the selected columns"
                yield Finding("column.missing", name, message, "select it, or take it out of aggs")
        for name in self.dependencies:
            yield from check_key(schema[name])
        for _, name, aggregate in self._outputs(selector):
            if aggregate not in _OF_ANYTHING:
                yield from check_key(schema[name])
            if aggregate in _OF_NUMBERS:
                yield from check_numeric(schema[name])


def aggregate_names(aggregates: Any, known: Sequence[str] = _AGGREGATES) -> list[str]:
    """Return one aggregate or several as a list of their names."""
    several = isinstance(aggregates, Iterable) and not isinstance(aggregates, str)
    listed = [*aggregates] if several else [aggregates]
    names = ["list" if aggregate is list else aggregate for aggregate in listed]
    for name in names:
        if name not in known:
            raise ValueError(f"{name!r} is not an aggregate; they are {', '.join(known)}")
    return sorted(names) if isinstance(aggregates, set) else list(dict.fromkeys(names))


def aggregated(column: ColumnSchema, aggregate: str) -> ColumnSchema:
    """Return the schema of an aggregate over groups that have a row or more."""
    same = for_other_rows(column)
    may_lack = column.nullable or may_be_nan(column)
    if aggregate in ("first", "last"):
        return same
    if aggregate in ("min", "max"):
        return same.with_facts(nullable=may_lack)
    if aggregate == "list":
        flat = not (column.is_list or column.shape.is_unknown)
        nulls = column.nullable or (column.allow_null_elements and not flat)
        lists = same.with_facts(nullable=False, allow_null_elements=nulls, allow_flat=False)
        if not column.is_list:  # On single values `order` had no effect, and lists give it one.
            lists = lists.with_facts(order=None)
        return lists.with_shape((None, (1, None), *column.shape.list_dims))
    measure = for_new_values(column).without_tags(_NOT_OF_MEASURES).without_properties(ABOUT_CODES)
    measure = measure.with_shape((None,))
    if aggregate in ("count", "nunique"):
        return measure.with_dtype(dtypes.int32).with_facts(nullable=False, min=int(not may_lack))
    if aggregate == "sum":
        untyped = column.dtype == dtypes.unknown
        return measure.with_dtype(sum_type(column.dtype)).with_facts(nullable=untyped)
    measure = measure.with_dtype(dtypes.float32)
    spread = aggregate in ("std", "var")
    return measure.with_facts(min=0.0) if spread else measure.with_facts(nullable=may_lack)
