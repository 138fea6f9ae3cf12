"""Merlin's operators as those of merlin-schema.

Saved workflows name `Adapted` by its path, and hold its arguments. So neither may change.
"""

import copy
from typing import Any, Self

import pandas as pd
import pyarrow as pa

import merlin_dag
import merlin_schema
from merlin._bridge.absent import unsupported
from merlin.dag import _formats
from merlin.dag._attributes import attributes_of, operator_from
from merlin.dag._schemas import is_typed, retyped
from merlin.dag.selector import ColumnSelector
from merlin.schema import Schema
from merlin_schema import dtypes

__all__ = ["Adapted"]


class Adapted(merlin_dag.Operator):
    """Calls the hooks of one of Merlin's operators, which all its copies share.

    Merlin's operators often give other types than they declare. So it states only the types that
    the operator has not merely inherited, and leaves it to the graph to see the others in data.

    Args:
        kind: The operator's class.
        attributes: Its stored attributes. An operator in place of both is used as it is.
        expected: Its inputs, with guesses for the types that no data has shown yet.
        selector: The columns to work on, if its dependencies took part in choosing them.
        seen: Its outputs, as far as data has shown them.
        keeps_rows: Whether it must give back the rows that it got.
    """

    data_form = "arrow"
    _preferred = _formats.FRAME  # The kind of table to give the operator, if it takes that.
    _strict = False  # Whether it must give the types that it declares.

    def __init__(
        self,
        kind: Any,
        attributes: Any,
        expected: merlin_schema.Schema,
        selector: merlin_dag.ColumnSelector | None,
        seen: merlin_schema.Schema,
        keeps_rows: bool,
    ) -> None:
        is_stored = isinstance(kind, type) or attributes is not None
        self.op: Any = operator_from(kind, attributes) if is_stored else kind
        self.expected, self.selector, self.seen = expected, selector, seen
        self.kind, self.label, self.keeps_rows = type(self.op), self.op.label, keeps_rows
        self.keeps_values = getattr(self.op, "keeps_values", False)
        self.columnwise = getattr(self.op, "columnwise", False)
        self.partition_keys = getattr(self.op, "partition_keys", ())
        # The graph does not look again at the types of an operator that has any `output_dtype`.
        is_settled = len(seen) and all(map(is_typed, seen))
        self.output_dtype = dtypes.unknown if is_settled else self.op.output_dtype

    @property
    def attributes(self) -> Any:
        """What a saved workflow keeps of the operator."""
        if self.op.is_subgraph:
            advice = "save the graph without the loop, and loop over its transform"
            raise NotImplementedError(unsupported("saving a Subgraph with loop_until", advice))
        return attributes_of(self.op)

    def compute_selector(
        self, input_schema: merlin_schema.Schema, selector: merlin_dag.ColumnSelector
    ) -> merlin_dag.ColumnSelector:
        """Return the operator's choice, which may follow the statistics of earlier nodes."""
        if self.selector is not None:
            return self.selector
        given = ColumnSelector(selector.resolve(input_schema))
        inputs = self._with_guesses(input_schema)
        chosen: ColumnSelector = self.op.compute_selector(inputs, given, given, ColumnSelector())
        return chosen.to_native()

    def column_mapping(self, col_selector: merlin_dag.ColumnSelector) -> dict[str, list[str]]:
        """Return the operator's mapping."""
        return dict(self.op.column_mapping(ColumnSelector(col_selector)))

    def compute_output_schema(
        self, input_schema: merlin_schema.Schema, col_selector: merlin_dag.ColumnSelector
    ) -> merlin_schema.Schema:
        """Return the operator's outputs, without the types that are only inherited."""
        inputs, selector = self._with_guesses(input_schema), ColumnSelector(col_selector)
        outputs = Schema(self.op.compute_output_schema(inputs, selector, None)).to_native()
        self._inputs, self._declared = inputs.to_native(), retyped(outputs, self.seen)
        made_from = self.op.column_mapping(selector)
        for column in list(outputs):
            for first in inputs.select_by_name(made_from.get(column.name, [column.name])[:1]):
                unchanged = self.keeps_values and first.name in input_schema
                known = input_schema[first.name] if unchanged else None
                outputs[column.name] = self._as_stated(column, first, known)
        return retyped(outputs, self.seen)

    def validate_schemas(
        self,
        ancestors_schema: merlin_schema.Schema,
        input_schema: merlin_schema.Schema,
        output_schema: merlin_schema.Schema,
        strict_dtypes: bool = False,
    ) -> None:
        """Do nothing, as Merlin's graph has called the operator's own check."""

    def transform(self, col_selector: merlin_dag.ColumnSelector, transformable: Any) -> Any:
        """Return the operator's result for a table of a kind that it takes."""
        kind = _formats.chosen(self.op.supported_formats, self._preferred)
        given = _formats.from_native(transformable, kind, self._inputs)
        result = self.op.transform(ColumnSelector(col_selector), given)
        if result is None:
            raise RuntimeError("transform returned None; it must return the table")
        result = _formats.to_native(result)
        if self.keeps_values and kind is _formats.FRAME:  # NumPy has turned dates into times.
            dates = [f for f in transformable.schema if pa.types.is_date(f.type)]
            result = result.astype(
                {f.name: pd.ArrowDtype(f.type) for f in dates if f.name in result}
            )
        if self._strict:
            require_dtypes(result, self._declared)
        return result

    def _with_guesses(self, schema: merlin_schema.Schema) -> Schema:
        unknown = [column.name for column in schema if not is_typed(column)]
        return Schema(retyped(schema, self.expected.select_by_name(unknown)))

    def _as_stated(self, column: Any, first: Any, known: Any) -> Any:
        """Return an output less what it inherits from its first input, unless that is known."""
        if known is not None and is_typed(known):
            return column
        if self.op.output_dtype is None and column.dtype == first.dtype.to_native():
            column = column.with_dtype(dtypes.unknown)
        is_dense = any(dim.is_fixed for dim in column.shape.list_dims)  # Data would not show it.
        return column.with_shape(None) if column.shape == first.shape and not is_dense else column

    def __deepcopy__(self, memo: Any) -> Self:
        return copy.copy(self)  # As in Merlin, the user's own operator gets the statistics.


class AdaptedStat(Adapted, merlin_dag.StatOperator):
    """Also fits the operator."""

    def fit(self, col_selector: merlin_dag.ColumnSelector, ddf: Any) -> Any:
        """Return the operator's statistics of frames that NumPy backs."""
        return self.op.fit(ColumnSelector(col_selector), numpy_backed(ddf))

    def fit_finalize(self, stats: Any) -> None:
        """Give the operator its statistics."""
        self.op.fit_finalize(stats)
        self.op.fitted = True


def numpy_backed(ddf: Any) -> Any:
    """Return a Dask frame whose partitions NumPy backs."""
    meta = _formats.to_frame(ddf._meta)  # This is Dask's documented example of a partition.
    return ddf.map_partitions(_formats.to_frame, meta=meta, enforce_metadata=False)


def require_dtypes(table: Any, schema: merlin_schema.Schema) -> None:
    """Raise a TypeError if a frame or an Arrow table has other types than a schema states."""
    is_frame = isinstance(table, pd.DataFrame)
    for column in schema.select_by_name(list(table) if is_frame else table.column_names):
        values = table[column.name]
        held = pa.schema({"values": (pa.array(values) if is_frame else values).type})
        found = merlin_schema.Schema.from_arrow(held).first.dtype
        if dtypes.unknown not in (found, column.dtype) and found != column.dtype:
            raise TypeError(
                f"Dtype discrepancy detected for column {column.name!r}: "
                f"its schema says {column.dtype}, but it holds {found}"
            )
