"""The operator that turns codes back into values."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_dag.export import OnnxBuilder, OnnxColumn
from merlin_dag.export import columns as symbolic
from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.ops.bases import Elementwise
from merlin_dag.ops.categorify.encoding import Categorify
from merlin_dag.ops.categorify.options import Limits
from merlin_dag.ops.categorify.vocabulary import Vocabulary
from merlin_schema import ColumnSchema, Finding, Schema, dtypes
from merlin_schema.arrays.arrow import from_arrow, from_numpy, to_numpy
from merlin_schema.arrays.column import is_on_device, to_host
from merlin_schema.arrays.devices import DeviceCopies
from merlin_schema.arrays.selection import take
from merlin_schema.arrays.tensors import guarded, masked


class Decategorify(Elementwise):
    """Turns the codes that a fitted workflow gives back into values, also inside lists.

    Padding, null and unknown values become null, and a combination becomes a struct. Without a
    selector, columns that the workflow did not encode pass through.

    Args:
        source: The workflow; or for each column, a table whose row `i` is the value of code `i`.
    """

    def __init__(self, source: Any) -> None:
        self.source = dict(source) if isinstance(source, Mapping) else _tables_of(source)
        self._on_device: dict[str, DeviceCopies] = {}

    def compute_selector(self, input_schema: Schema, selector: ColumnSelector) -> ColumnSelector:
        """Return the columns, unless one was asked for that has no codes."""
        chosen = selector.resolve(input_schema)
        others = [name for name in chosen.names if name not in self.source]
        if others and (not selector.all or others == chosen.names):
            raise ValueError(f"{others} have no codes; the encoded columns are {list(self.source)}")
        return chosen

    def compute_column_schema(self, col_name: str, input_schema: Schema) -> ColumnSchema:
        """Return a column in the type of its values."""
        given = input_schema.first
        if col_name not in self.source:
            return given
        if not given.dtype.is_integer and given.dtype != dtypes.unknown:
            raise TypeError(f"{col_name!r} is {given.dtype}, but codes are integers")
        table = self.source[col_name]
        kind = pa.struct(list(table.schema)) if table.num_columns > 1 else table[0].type
        column = super().compute_column_schema(col_name, input_schema).with_dtype(kind)
        return column.without_properties(["embedding_sizes", *Limits._fields])

    def _input_errors(self, column: ColumnSchema) -> Iterable[Finding]:
        return ()

    def _transform_values(self, name: str, column: Any) -> Any:
        if name not in self.source:
            return column
        table, codes = self.source[name], column.values
        if column.validity is not None:
            codes = codes * column.validity
        if len(outside := codes[(codes < 0) | (codes >= len(table))]):
            code = int(outside[0])
            raise ValueError(f"{name!r} has the code {code}, outside 0 to {len(table) - 1}")
        if is_on_device(codes) and table.num_columns == 1:
            if name not in self._on_device:
                self._on_device[name] = DeviceCopies(from_arrow(table[0]))
            return take(self._on_device[name].like(codes), codes.astype(np.int64))
        rows = table.take(from_numpy(to_host(codes)))
        values = [array.combine_chunks() for array in rows.columns]
        if len(values) == 1:
            return from_arrow(values[0])
        nulls = from_numpy(np.all([to_numpy(array.is_null()) for array in values], axis=0))
        return from_arrow(pa.StructArray.from_arrays(values, table.column_names, mask=nulls))

    def _lower_column(self, name: str, column: OnnxColumn, onnx: OnnxBuilder) -> OnnxColumn:
        if name not in self.source:
            return column
        if (table := self.source[name]).num_columns > 1:
            raise NotImplementedError(f"`{name}` becomes a struct, which ONNX lacks; leave it out")
        column = symbolic.compacted(column)
        codes = masked(column.valid, column.values.astype(np.int64), 0)
        known = (codes >= 0) & (codes < len(table))
        codes = guarded(codes, known, f"{name!r} has a code outside 0 to {len(table) - 1}")
        values = symbolic.take(table[0], codes)
        return replace(values, offsets=column.offsets, list_valid=column.list_valid)


def _tables_of(workflow: Any) -> dict[str, pa.Table]:
    """Return each output's values by code. Its domain names the vocabulary, even if renamed."""
    if not hasattr(workflow, "graph"):
        raise TypeError(f"expected a fitted Workflow, not a {type(workflow).__name__}")
    operators, tables = workflow.graph.operators(Categorify), {}
    for column in workflow.output_schema or ():
        name = column.domain_name
        fitting = [op for op in operators if name in op._vocabularies]
        sized = [op for op in fitting if column.max == op._cardinality(name) - 1] or fitting
        found = [_by_code(op._vocabularies[name], op._cardinality(name)) for op in sized]
        if not all(table.equals(found[0]) for table in found[1:]):
            raise ValueError(
                f"{column.name!r} may come from several vocabularies named {name!r}; "
                "rename the columns before Categorify rather than after it"
            )
        tables.update({column.name: found[0]} if found else {})
    if not tables:
        raise ValueError("the workflow's output has no codes from Categorify; has it been fitted?")
    return tables


def _by_code(vocabulary: Vocabulary, cardinality: int) -> pa.Table:
    def nulls(count: int) -> pa.Table:
        return pa.table({f.name: pa.nulls(count, f.type) for f in vocabulary.table.schema})

    after = cardinality - vocabulary.first - len(vocabulary)
    parts = [nulls(vocabulary.first), vocabulary.table, nulls(after)]
    return pa.concat_tables(parts).combine_chunks()
