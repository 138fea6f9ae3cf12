"""Binning and hashing values into a fixed number of categories, with nothing to fit."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from merlin_dag.export import OnnxBuilder, OnnxColumn
from merlin_dag.export import columns as symbolic
from merlin_dag.export.keys import hashed
from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.ops.bases import (
    BuiltIn,
    Columns,
    Elementwise,
    OnnxColumns,
    check_key,
    check_listed,
    check_numeric,
    per_column,
    raise_errors,
    wrong_type,
)
from merlin_dag.ops.kernels.numbers import as_scalars, numbers_of, present
from merlin_dag.ops.output_schemas import may_be_nan, renumbered
from merlin_schema import ColumnSchema, Finding, Schema, Tags, dtypes
from merlin_schema.arrays.column import Array, Column, Numbers, namespace_of
from merlin_schema.arrays.hashing import hash_rows
from merlin_schema.model.embeddings import embedding_sizes


class Bucketize(Elementwise):
    """Gives the number of boundaries at or below each value, as int32. Null and NaN give null.

    Args:
        boundaries: Numbers in rising order, or a dict or function from a column's name to those.
    """

    def __init__(
        self,
        boundaries: Sequence[float] | Mapping[str, Sequence[float]] | Callable[[str], Any],
    ) -> None:
        self.boundaries = boundaries if callable(boundaries) else per_column(boundaries, _rising)
        self._edges: dict[tuple[str, Any], Array] = {}

    def compute_column_schema(self, col_name: str, input_schema: Schema) -> ColumnSchema:
        """Return a categorical column from 0 to the number of boundaries."""
        column = input_schema.first
        if self._input_errors(column):
            return column
        most = len(self._boundaries_of(col_name))
        output = renumbered(column, dtypes.int32, Tags.CATEGORICAL, min=0, max=most)
        if not may_be_nan(column):
            return output
        if column.is_list:
            return output.with_facts(allow_null_elements=True)
        return output.with_facts(nullable=True, min_non_null_count=0, allow_null_elements=True)

    def _input_errors(self, column: ColumnSchema) -> Iterable[Finding]:
        return check_numeric(column) + check_listed(column, self.boundaries, "boundaries")

    def _boundaries_of(self, name: str) -> list[float]:
        if callable(self.boundaries):
            return _rising(self.boundaries(name))
        return list(self.boundaries[name] if isinstance(self.boundaries, dict) else self.boundaries)

    def _transform_values(self, name: str, column: Column) -> Column:
        values = numbers_of(column)
        if (key := (name, values.dtype)) not in self._edges:
            self._edges[key] = _edges(self._boundaries_of(name), values.dtype)
        xp, edges = namespace_of(values), self._edges[key]
        values = values.astype(edges.dtype, copy=False)
        buckets = xp.searchsorted(xp.asarray(edges), values, side="right").astype(np.int32)
        return Numbers(dtypes.int32, buckets, present(column))

    def _lower_column(self, name: str, column: OnnxColumn, onnx: OnnxBuilder) -> OnnxColumn:
        values = symbolic.numbers(column)
        edges = _edges(self._boundaries_of(name), values.dtype)
        buckets = symbolic.rank(values.astype(edges.dtype), edges).astype(np.int32)
        return replace(column.with_values(buckets), valid=symbolic.present(column))


class HashBucket(Elementwise):
    """Gives each value's hash modulo a number of buckets, as int32. Null has a bucket too.

    The hash is the same on every platform and in every release, and for every width of a number.

    Args:
        num_buckets: How many buckets, or a dict from a column's name to that.
    """

    def __init__(self, num_buckets: int | Mapping[str, int]) -> None:
        self.num_buckets = per_column(num_buckets, _bucket_count)

    def compute_column_schema(self, col_name: str, input_schema: Schema) -> ColumnSchema:
        """Return a categorical column from 0 to the last bucket, with its embedding's size."""
        column = input_schema.first
        if self._input_errors(column):
            return column
        count = _count_for(self.num_buckets, col_name)
        output = renumbered(column, dtypes.int32, Tags.CATEGORICAL, min=0, max=count - 1)
        if len(column.shape.list_dims) == 1:
            output = output.with_facts(allow_null_elements=False)
        elif not (column.is_list or column.shape.is_unknown):
            output = output.with_facts(nullable=False)
        return output.with_properties({"embedding_sizes": embedding_sizes(count)})

    def _input_errors(self, column: ColumnSchema) -> Iterable[Finding]:
        if column.dtype == dtypes.struct:
            return [wrong_type(column, "which has no hash", "leave it out of the selection")]
        return check_listed(column, self.num_buckets, "num_buckets")

    def _transform_values(self, name: str, column: Column) -> Column:
        buckets = hash_rows([as_scalars(column)]) % np.uint64(_count_for(self.num_buckets, name))
        return Numbers(dtypes.int32, buckets.astype(np.int32))

    def _lower_column(self, name: str, column: OnnxColumn, onnx: OnnxBuilder) -> OnnxColumn:
        buckets = hashed([column]) % _count_for(self.num_buckets, name)
        return replace(column.with_values(buckets.astype(np.int32)), valid=None)


class HashedCross(BuiltIn):
    """Gives `<a>_X_<b>`, the hash of a group of columns modulo a number of buckets, as int32.

    The selected columns that are in no group form one. The hash is that of `HashBucket`.

    Args:
        num_buckets: How many buckets, or a dict from an output's name or its group to that.
    """

    columnwise = True
    output_dtype = dtypes.int32
    output_tags = (Tags.CATEGORICAL,)

    def __init__(self, num_buckets: int | Mapping[str | tuple[str, ...], int]) -> None:
        counts = per_column(num_buckets, _bucket_count)
        if isinstance(counts, dict):
            counts = {k if isinstance(k, str) else "_X_".join(k): n for k, n in counts.items()}
        self.num_buckets = counts

    def compute_selector(self, input_schema: Schema, selector: ColumnSelector) -> ColumnSelector:
        """Return the groups."""
        return ColumnSelector(subgroups=_crosses(selector.resolve(input_schema)).values())

    def column_mapping(self, col_selector: ColumnSelector) -> dict[str, list[str]]:
        """Return each output with the columns that it crosses."""
        return _crosses(col_selector)

    def compute_column_schema(self, col_name: str, input_schema: Schema) -> ColumnSchema:
        """Return a categorical column from 0 to the last bucket, with its embedding's size."""
        column = ColumnSchema(col_name, self.output_tags, dtype=dtypes.int32, dims=(None,))
        raise_errors(check_listed(column, self.num_buckets, "num_buckets"))
        count = _count_for(self.num_buckets, col_name)
        column = column.with_facts(min=0, max=count - 1, nullable=False)
        return column.with_properties({"embedding_sizes": embedding_sizes(count)})

    def transform(self, col_selector: ColumnSelector, transformable: Columns) -> Columns:
        """Return each group's buckets."""
        crosses: Columns = {}
        for name, group in _crosses(col_selector).items():
            hashes = hash_rows(as_scalars(transformable[member]) for member in group)
            buckets = hashes % np.uint64(_count_for(self.num_buckets, name))
            crosses[name] = Numbers(dtypes.int32, buckets.astype(np.int32))
        return crosses

    def to_onnx(
        self, col_selector: ColumnSelector, columns: OnnxColumns, onnx: OnnxBuilder
    ) -> OnnxColumns:
        """Return each group's buckets. Strings cannot be hashed there."""
        crosses = {}
        for name, group in _crosses(col_selector).items():
            hashes = hashed([columns[member] for member in group])
            buckets = hashes % _count_for(self.num_buckets, name)
            crosses[name] = OnnxColumn(dtypes.int32, buckets.astype(np.int32))
        return crosses

    def _input_errors(self, column: ColumnSchema) -> Iterable[Finding]:
        return check_key(column)


def _crosses(selector: ColumnSelector) -> dict[str, list[str]]:
    entries = selector.grouped_names
    alone = [entry for entry in entries if isinstance(entry, str)]
    groups = [list(group) for group in (alone, *entries[len(alone) :]) if group]
    return {"_X_".join(group): group for group in groups}


def _count_for(counts: Any, name: str) -> int:
    return int(counts[name] if isinstance(counts, dict) else counts)


def _rising(boundaries: Any) -> list[float]:
    if isinstance(boundaries, str) or not isinstance(boundaries, Iterable):
        raise TypeError(
            f"boundaries is a list of numbers, a dict or a function, not {boundaries!r}"
        )
    listed = [b.item() if isinstance(b, np.generic) else b for b in boundaries]
    if not all(isinstance(b, int | float) and b == b for b in listed):
        raise TypeError(f"boundaries must be numbers, not {listed!r}")
    if any(low > high for low, high in pairwise(listed)):
        raise ValueError(f"boundaries must be in rising order, not {listed!r}")
    return listed


def _edges(boundaries: list[float], kind: np.dtype[Any]) -> Array:
    """Return the boundaries in a type in which values of this kind compare exactly."""
    if kind.kind == "f":
        return np.array(boundaries, np.float64)
    limits = np.iinfo(np.uint64 if kind.kind == "u" else np.int64)
    reached = (math.ceil(max(b, limits.min)) for b in boundaries if b <= limits.max)
    return np.array(list(reached), limits.dtype)


def _bucket_count(count: Any) -> int:
    if isinstance(count, bool) or not hasattr(count, "__index__") or not 1 <= count <= 2**31:
        raise ValueError(f"num_buckets must be a whole number from 1 to 2^31, not {count!r}")
    return operator.index(count)
