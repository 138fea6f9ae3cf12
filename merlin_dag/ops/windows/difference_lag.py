"""NVTabular's difference between neighbouring rows."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from merlin_dag.nodes.constraints import for_new_values
from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.nodes.operator import EARLIER, LATER, OWN, RowsRead
from merlin_dag.ops.bases import BuiltIn, Columns, check_key, check_numeric, raise_errors
from merlin_dag.ops.kernels.numbers import numbers_of
from merlin_dag.ops.output_schemas import ABOUT_CODES, ROLE_TAGS
from merlin_dag.ops.windows.frames import ONNX_ADVICE, key_codes
from merlin_io.reshape.per_key import POSITION
from merlin_schema import Schema, Tags, dtypes
from merlin_schema.arrays.column import Array, Numbers
from merlin_schema.arrays.devices import array_moved_to, common_namespace
from merlin_schema.model.values import as_names


class DifferenceLag(BuiltIn):
    """Gives `<column>_difference_lag_<shift>`: the value minus the one `shift` rows before it.

    It is a float32, and null if that row is missing or has another key. Nothing is sorted, so the
    rows should come by key and then by time. `Lag` takes them in any order.

    Args:
        partition_cols: The key columns.
        shift: How many rows to go back, or a list of several. A negative one looks ahead.
    """

    columnwise = _reads_unselected = _needs_history = True
    _onnx_advice = ONNX_ADVICE

    def __init__(self, partition_cols: str | Sequence[str], shift: int | Sequence[int] = 1) -> None:
        self.partition_cols = list(as_names(partition_cols, "partition_cols"))
        if not self.partition_cols:
            raise ValueError("DifferenceLag needs at least one column in partition_cols")
        shifts: list[Any] = list(shift) if isinstance(shift, Iterable) else [shift]
        if not shifts or not all(isinstance(one, Integral) for one in shifts):
            raise ValueError(f"shift is a number of rows, or a list of them, not {shift!r}")
        self.shift = list(map(int, shifts))
        self.partition_keys = self.dependencies = self.partition_cols

    def column_mapping(self, col_selector: ColumnSelector) -> dict[str, list[str]]:
        """Return each column's differences."""
        return {_named(name, shift): [name] for name in col_selector.names for shift in self.shift}

    def compute_output_schema(self, input_schema: Schema, col_selector: ColumnSelector) -> Schema:
        """Return a continuous float32 for each difference."""
        raise_errors(error for column in input_schema for error in check_key(column))
        raise_errors(e for name in col_selector.names for e in check_numeric(input_schema[name]))
        return Schema(
            for_new_values(input_schema[name])
            .without_tags([Tags.CATEGORICAL, *ROLE_TAGS])
            .without_properties(ABOUT_CODES)
            .with_dtype(dtypes.float32)
            .with_tags(Tags.CONTINUOUS)
            .with_name(output)
            for output, (name,) in self.column_mapping(col_selector).items()
        )

    def transform(self, col_selector: ColumnSelector, transformable: Columns) -> Columns:
        """Return the differences for a batch that has all rows of its keys."""
        xp, result = common_namespace(transformable.values()), {}
        codes, _ = key_codes([transformable[key] for key in self.partition_cols], xp)
        positions = xp.arange(len(codes), dtype=np.int64)
        if POSITION in transformable:  # A shuffle took out the rows between these.
            positions = xp.asarray(numbers_of(transformable[POSITION]))
        for shift in self.shift:
            others = xp.searchsorted(positions, positions - shift).clip(0, max(len(codes) - 1, 0))
            found = (positions[others] == positions - shift) & (codes[others] == codes)
            for name in col_selector.names:
                column, valid = transformable[name], found
                if column.validity is not None:
                    known = array_moved_to(column.validity, xp)
                    valid = found & known & known[others]
                values = xp.asarray(numbers_of(column))
                differences = _difference(values, values[others], xp).astype(np.float32)
                result[_named(name, shift)] = Numbers(dtypes.float32, differences, valid)
        return {name: result[name] for name in self.column_mapping(col_selector)}

    def _rows_read(self, col_selector: ColumnSelector) -> RowsRead:
        keys = [(key, OWN) for key in self.partition_cols]
        return {
            _named(name, shift): [*keys, (name, OWN), (name, LATER if shift < 0 else EARLIER)]
            for name in col_selector.names
            for shift in self.shift
        }


def _named(name: str, shift: int) -> str:
    return f"{name}_difference_lag_{shift}"


def _difference(one: Array, other: Array, xp: Any) -> Array:
    if one.dtype.kind == "f":
        with np.errstate(all="ignore"):
            return one.astype(np.float64) - other.astype(np.float64)
    # Large integers, such as nanoseconds, would lose their difference as floats.
    high, low = (end(one, other).astype(np.uint64) for end in (xp.maximum, xp.minimum))
    sizes = (high - low).astype(np.float64)
    return xp.where(one < other, -sizes, sizes)
