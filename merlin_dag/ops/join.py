"""Joining each batch with a table that fits in memory."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np
import pyarrow as pa

from merlin_dag.export import OnnxBuilder
from merlin_dag.export import columns as symbolic
from merlin_dag.export.keys import lookup as lookup_rows
from merlin_dag.nodes.constraints import for_other_rows, for_some_rows
from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.ops.bases import BuiltIn, Columns, OnnxColumns, check_key, raise_errors, wrong_type
from merlin_dag.ops.kernels.grouping import distinct_rows
from merlin_dag.ops.kernels.lookup import Lookup
from merlin_dag.plan.column_types import logical_fields
from merlin_io import Dataset
from merlin_io.dataset import inherited_schema
from merlin_io.reshape.join import Join
from merlin_io.reshape.merged_schema import merged_schema
from merlin_io.tables.memory import plain_fields
from merlin_schema import ColumnSchema, Finding, Schema, dtypes
from merlin_schema.arrays.arrow import from_arrow, from_numpy
from merlin_schema.arrays.categoricals import decoded
from merlin_schema.arrays.column import Array, namespace_of
from merlin_schema.arrays.devices import DeviceCopies, common_namespace
from merlin_schema.arrays.selection import repeat, take
from merlin_schema.constraints.guarantees import guaranteed_once_read
from merlin_schema.model.logical_types import require_readable
from merlin_schema.model.values import as_names

Names = str | Sequence[str]


class TableJoin(BuiltIn):
    """Joins with a table that it holds, and that `Workflow.replace_table` can replace.

    Its `_index` is a cached property, which is built again in each process.
    """

    columnwise = True
    _schema: Schema  # The table's.

    def _set_table(self, dataset: Dataset) -> None:
        """Take a table, and forget all that came from an earlier one."""
        raise NotImplementedError

    def __deepcopy__(self, memo: Any) -> Self:
        return copy.copy(self)  # Nothing changes the table.

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_index"}


class JoinExternal(TableJoin):
    """Adds the columns of a table that fits in memory. The rows keep their order.

    Keys match by value, whatever their width, and null matches null.

    Args:
        df_ext: A `Dataset`, or anything that one is made from. It is read at once, and kept and
            saved as an Arrow table with its schema.
        on: The key columns.
        how: `left` keeps the rows without a match, with nulls; `inner` drops them.
        on_ext: The keys' names in `df_ext`, if they differ.
        columns_ext: The columns of `df_ext` to use, beside its keys; by default all.
        drop_duplicates_ext: Keep only the first of the rows of `df_ext` that are equal.
        kind_ext: For files, their format, if content and suffix should not decide.
        cache: Has no effect, as the table is in the host's memory and on each GPU that uses it.
        **kwargs: Passed to `Dataset`, as `storage_options` is. They are not kept.
    """

    _onnx_advice = "use how='left', and a table in which no key repeats"
    _derives_table_facts = True

    def __init__(
        self,
        df_ext: Any,
        on: Names,
        how: str = "left",
        on_ext: Names | None = None,
        columns_ext: Names | None = None,
        drop_duplicates_ext: bool | None = None,
        kind_ext: str | None = None,
        cache: str = "host",
        **kwargs: Any,
    ) -> None:
        if how not in ("left", "inner"):
            raise ValueError(f"how must be 'left' or 'inner', not {how!r}")
        self.on = list(as_names(on, "on"))
        self.on_ext = list(as_names(on_ext, "on_ext")) or self.on
        if not self.on or len(self.on) != len(self.on_ext):
            raise ValueError(f"on and on_ext must name keys in pairs, not {self.on}, {self.on_ext}")
        chosen = list(as_names(columns_ext, "columns_ext"))
        self.columns_ext = None if columns_ext is None else chosen
        self.how, self.drop_duplicates_ext = how, drop_duplicates_ext
        self.kind_ext, self.cache = kind_ext, cache
        if kind_ext and isinstance(df_ext, str | PathLike | list):
            kwargs["engine"] = kind_ext
        self._shared = [a for a, b in zip(self.on, self.on_ext, strict=True) if a == b]
        self._set_table(df_ext if isinstance(df_ext, Dataset) else Dataset(df_ext, **kwargs))
        self.dependencies = self.on

    def column_mapping(self, col_selector: ColumnSelector) -> dict[str, list[str]]:
        """Return the selected columns, then the external ones."""
        ours = {name: [name] for name in (*col_selector.names, *self._shared)}
        return ours | dict.fromkeys(self._added, self.on)

    def compute_output_schema(self, input_schema: Schema, col_selector: ColumnSelector) -> Schema:
        """Return both tables' columns, without the constraints that the join may break."""
        right = Schema.from_arrow(self.df_ext.schema)
        raise_errors(self._column_errors(input_schema, right))
        if self._is_unique:
            right = right.with_facts(unique_keys=[*right.unique_keys, self.on_ext])
        for key in self.on_ext:
            right[key] = right[key].with_facts(nullable=bool(self.df_ext[key].null_count))
        types = pa.schema([(column.name, column.dtype.to_arrow) for column in input_schema])
        join = Join.of(types, self.df_ext.schema, self.how, None, self.on, self.on_ext, ("", ""))
        joined = merged_schema(join, input_schema, right)
        for key in self._shared:
            if input_schema[key].dtype == dtypes.unknown:  # It keeps the left side's type.
                left = for_other_rows(input_schema[key], may_repeat=True)
                joined[key] = left.with_tags(joined[key].tags)
        return joined.select_by_name(self.column_mapping(col_selector))

    def transform(self, col_selector: ColumnSelector, transformable: Columns) -> Columns:
        """Return a row for each match, and in a left join for each row without one."""
        keys = [transformable[key] for key in self.on]
        lookup, external = self._index
        ours, theirs = map(common_namespace(transformable.values()).asarray, lookup.matches(keys))
        if self.how == "left":
            ours, theirs = _with_unmatched(ours, theirs, len(keys[0]), len(self.df_ext))
        kept = {name: transformable[name] for name in (*col_selector.names, *self._shared)}
        if not self.keeps_rows:
            kept = {name: take(column, ours) for name, column in kept.items()}
        return kept | {name: take(c.like(theirs), theirs) for name, c in external.items()}

    def to_onnx(
        self, col_selector: ColumnSelector, columns: OnnxColumns, onnx: OnnxBuilder
    ) -> OnnxColumns:
        """Return the columns and those of each row's match. The model holds the table."""
        rows = lookup_rows([columns[key] for key in self.on], self.df_ext.select(self.on_ext))
        return columns | {n: symbolic.take(self.df_ext[n], rows) for n in self._added}

    def _unchanged(self, col_selector: ColumnSelector) -> dict[str, str]:
        return {name: name for name in (*col_selector.names, *self._shared)}

    def _logical_types(
        self, col_selector: ColumnSelector, given: Mapping[str, pa.Field]
    ) -> dict[str, pa.Field]:
        return {**given, **self._logical}

    def _set_table(self, dataset: Dataset) -> None:
        vars(self).pop("_index", None)
        self.df_ext = table = self._read(dataset)
        self._schema = Schema.from_arrow(table.schema)
        self._added = [name for name in table.column_names if name not in self._shared]
        self._logical = logical_fields(plain_fields(table.select(self._added)))
        self._is_unique = len(_first_rows(table.select(self.on_ext))) == len(table)
        self.keeps_rows = self.how == "left" and self._is_unique

    @cached_property
    def _index(self) -> tuple[Lookup, dict[str, DeviceCopies]]:
        """The index of the keys, and the columns to add, with a last row of nulls."""
        table = self.df_ext
        padded = {
            name: pa.chunked_array([*table[name].chunks, pa.nulls(1, table[name].type)])
            for name in self._added
        }
        lookup = Lookup([from_arrow(table[key]) for key in self.on_ext])
        return lookup, {name: DeviceCopies(from_arrow(c)) for name, c in padded.items()}

    def _read(self, dataset: Dataset) -> pa.Table:
        names = dataset.schema.column_names if self.columns_ext is None else self.columns_ext
        names = list(dict.fromkeys([*names, *self.on_ext]))
        if missing := [name for name in names if name not in dataset.schema]:
            raise ValueError(f"df_ext lacks {missing}; it has {dataset.schema.column_names}")
        schema, table = inherited_schema(dataset)[names], decoded(dataset.to_arrow(names))
        schema = guaranteed_once_read(schema)
        for field in table.schema:
            require_readable(field.name, field.type)
        for name in names if self.drop_duplicates_ext else self.on_ext:
            if pa.types.is_nested(table[name].type):
                raise ValueError(
                    f"{name!r} of df_ext holds lists or structs, which cannot be compared"
                )
        if self.drop_duplicates_ext:
            schema, table = for_some_rows(schema), table.take(from_numpy(_first_rows(table)))
        return with_schema(table, schema)

    def _column_errors(self, left: Schema, right: Schema) -> Iterator[Finding]:
        for ours, theirs in zip(self.on, self.on_ext, strict=True):
            yield from check_key(left[ours])
            if not comparable(left[ours], right[theirs]):
                why = f"but `{theirs}` of df_ext is {right[theirs].dtype}"
                yield wrong_type(left[ours], why, "cast one of them to the other's type")
        for name in filter(left.__contains__, self._added):
            advice = "rename it, or leave it out of the selection or of columns_ext"
            yield Finding(
                "schema.duplicate_column", name, f"both sides have a column `{name}`", advice
            )


def with_schema(table: pa.Table, schema: Schema) -> pa.Table:
    """Return a table whose fields carry a schema, so that both are saved together."""
    described = schema.to_arrow()
    fields = [
        held.with_nullable(field.nullable or values.null_count > 0).with_metadata(
            (held.metadata or {}) | field.metadata
        )
        for field, held, values in zip(described, table.schema, table.columns, strict=True)
    ]
    return pa.Table.from_arrays(table.columns, schema=pa.schema(fields, described.metadata))


def comparable(*keys: ColumnSchema) -> bool:
    """Return whether the values of some columns can be equal."""
    known = [key.dtype for key in keys if key.dtype != dtypes.unknown]
    return len({kind.is_numeric or (kind.element_type, bool(kind.zone)) for kind in known}) < 2


def _first_rows(table: pa.Table) -> Array:
    """Return the rows that equal no earlier one."""
    return np.sort(distinct_rows(list(map(from_arrow, table.columns)))[0])


def _with_unmatched(ours: Array, theirs: Array, rows: int, nulls: int) -> tuple[Array, Array]:
    """Return the matched pairs, and in order among them each unmatched row with row `nulls`."""
    xp = namespace_of(ours)
    if xp is np:
        counts = np.bincount(ours, minlength=rows)
    else:  # CuPy's `bincount` keeps all the counters once for each block of threads.
        counts = xp.diff(xp.searchsorted(ours, xp.arange(rows + 1)))
    all_ours = repeat(xp.arange(rows), xp.maximum(counts, 1))
    all_theirs = xp.full(len(all_ours), nulls, np.int64)
    all_theirs[counts[all_ours] > 0] = theirs
    return all_ours, all_theirs
