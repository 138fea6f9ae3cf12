"""Filtering rows, by an expression, by a function or by their nulls."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import reduce
from operator import and_, attrgetter
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_dag.nodes.constraints import for_other_rows
from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.nodes.operator import ROW_ID
from merlin_dag.ops.bases import BuiltIn, Columns
from merlin_dag.ops.formula import Formula
from merlin_dag.ops.kernels.numbers import nan_as_null, present
from merlin_dag.ops.udf import naming_columns
from merlin_dag.plan.conversion import to_data_form
from merlin_schema import ColumnSchema, Schema
from merlin_schema.arrays.arrow import to_numpy
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.column import Array, namespace_of
from merlin_schema.arrays.devices import array_moved_to, common_namespace
from merlin_schema.arrays.frames import is_from, to_arrow
from merlin_schema.arrays.selection import take
from merlin_schema.expressions import Computed
from merlin_schema.model.values import instant_of


class Filter(BuiltIn):
    """Keeps the rows that an expression or a function chooses. Their values come through exactly.

    Args:
        f: A SQL condition, which must be true. It may name columns that are not selected.
            Or a function, which takes a pandas frame of the selected columns, one batch at a time.
            It returns a bool for each row, where null means no; or some of the frame's rows.
        now: What `now()` is; by default, the time at which `fit` or `transform` is called.
    """

    _onnx_advice = "filter before the workflow, or give the condition as a column with Derive"
    keeps_rows = False
    keeps_values = True
    _may_repeat_rows = False
    _formula: Formula | None = None

    def __init__(self, f: str | Callable[[Any], Any], *, now: datetime | str | None = None) -> None:
        self.f: Any = f
        self.now = None if now is None else instant_of(now)
        if isinstance(f, str):
            self._formula, self.columnwise = (formula := Formula(f)), True
            self.dependencies, self._reads_unselected = list(formula.columns), True
            self._reads_clock = formula.uses_now and now is None
        elif not callable(f):
            raise TypeError(f"Filter takes a function of a frame, or a SQL condition, not {f!r}")
        elif now is not None:
            raise ValueError("now= is for a SQL condition, and a function would not see it")

    def compute_output_schema(self, input_schema: Schema, col_selector: ColumnSelector) -> Schema:
        """Return the selected columns, once the condition is found to suit its own."""
        self._explain_missing(input_schema)
        if self._formula and not col_selector:
            raise ValueError("no column is selected, so there are no rows to keep")
        return super().compute_output_schema(input_schema, col_selector)

    def transform(self, col_selector: ColumnSelector, transformable: Columns) -> Columns:
        """Return the chosen rows."""
        columns = {name: transformable[name] for name in col_selector.names}
        if not (count := next(map(len, columns.values()), 0)):
            return columns
        if self._formula is None:
            rows = self._chosen({n: c for n, c in columns.items() if n != ROW_ID}, count)
        else:
            verdicts = self._formula.evaluate(transformable, count, instant_of(self.now))
            mask = Computed(verdicts).rows_with(True)
            rows = namespace_of(mask).flatnonzero(mask)
        rows = array_moved_to(rows, common_namespace(columns.values()))
        return {name: take(column, rows) for name, column in columns.items()}

    def _explain_missing(self, available: Schema) -> None:
        if self._formula:
            self._formula.checked(available)

    def _frame_code(self, col_selector: ColumnSelector) -> Callable[[Any], Any] | None:
        return None if self._formula else self.f

    def _logical_types(
        self, col_selector: ColumnSelector, given: Mapping[str, pa.Field]
    ) -> dict[str, pa.Field]:
        if self._formula and given:
            self._formula.refuse_own_orders(given)
        return super()._logical_types(col_selector, given)

    def _chosen(self, columns: Columns, rows: int) -> Array:
        frame = _frame(columns, rows)
        with naming_columns(frame, "select any other that it needs"):
            chosen = self.f(frame)
        if is_from(chosen, "pandas", "DataFrame"):
            return _rows_of(chosen, _frame(columns, rows))
        return np.flatnonzero(_mask(chosen, rows))


class Dropna(BuiltIn):
    """Drops each row that has null or NaN in a selected column. It does not look inside lists."""

    _onnx_advice = "use FillMissing, or drop the rows before the workflow"
    keeps_rows = False
    keeps_values = True
    _may_repeat_rows = False

    def compute_column_schema(self, col_name: str, input_schema: Schema) -> ColumnSchema:
        """Return the column without nulls."""
        column = for_other_rows(input_schema.first).with_facts(nullable=False)
        is_scalar = not (column.is_list or column.shape.is_unknown)
        return column.with_facts(allow_nan=False) if is_scalar and column.dtype.is_float else column

    def transform(self, col_selector: ColumnSelector, transformable: Columns) -> Columns:
        """Return the rows that have every value."""
        columns = {name: transformable[name] for name in col_selector.names}
        xp = common_namespace(columns.values())
        masks = [xp.asarray(mask) for mask in map(present, columns.values()) if mask is not None]
        if not masks:
            return columns
        positions = xp.flatnonzero(reduce(and_, masks))
        return {name: take(replace(c, validity=None), positions) for name, c in columns.items()}


def _frame(columns: Columns, rows: int) -> Any:
    # With NaN as null, floats are NumPy's in every batch, and so always compare the same way.
    plain = {name: nan_as_null(column) for name, column in columns.items()}
    return to_data_form(Batch(plain, rows), "frame", Schema(), "pandas")


def _mask(chosen: Any, rows: int) -> Array:
    is_sequence = isinstance(chosen, list | pa.Array | pa.ChunkedArray)
    if not is_sequence and getattr(chosen, "ndim", 0) != 1:
        raise ValueError(f"f must return a bool mask or a frame, not a {type(chosen).__name__}")
    if len(chosen) != rows:
        raise ValueError(f"f got {rows:,} rows and returned a mask of {len(chosen):,}")
    mask = to_arrow(chosen.sort_index() if is_from(chosen, "pandas", "Series") else chosen)
    if mask.type not in (pa.bool_(), pa.null()):
        raise ValueError(f"f must return a bool mask or a frame, not {mask.type} values")
    return to_numpy(mask)


def _rows_of(chosen: Any, given: Any) -> Array:
    """Return where a frame's rows came from. The index tells, or after a reset the values do."""
    if set(given) <= set(chosen):
        for labels in (attrgetter("index"), _by_value):
            wanted = labels(chosen[list(given)])
            positions = labels(given).get_indexer(wanted)
            known = (positions >= 0).all() and wanted.is_unique
            if known and all(_same(given[n].take(positions), chosen[n]) for n in given):
                return positions
    raise ValueError(
        "f must return rows of its frame, each at most once and with all its columns unchanged; "
        "return a bool mask instead, and change values with UDF"
    )


def _by_value(frame: Any) -> Any:
    """Return an index of each row's hash, and of how many equal rows come before it."""
    import pandas as pd

    # pandas cannot hash lists and structs, which are among the types that Arrow backs.
    hashable = {
        name: list(map(str, v.tolist())) if isinstance(v.dtype, pd.ArrowDtype) else v.array
        for name, v in frame.items()
    }
    hashes = pd.util.hash_pandas_object(pd.DataFrame(hashable), index=False)
    return pd.MultiIndex.from_arrays([hashes, hashes.groupby(hashes).cumcount()])


def _same(one: Any, other: Any) -> bool:
    # To Arrow, NaN inside a list does not equal itself.
    return bool(one.equals(other)) or str(one.tolist()) == str(other.tolist())
