"""The similarity of two ids, from their rows in sparse matrices of features."""

import copy
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.ops.bases import BuiltIn, Columns, check_key, wrong_type
from merlin_dag.ops.kernels.numbers import numbers_of
from merlin_schema import ColumnSchema, Finding, Schema, Tags, dtypes
from merlin_schema.arrays.column import Array, Column, Numbers, namespace_of, to_host
from merlin_schema.arrays.devices import DeviceCopies, array_moved_to, common_namespace
from merlin_schema.arrays.selection import repeat, runs

_METRICS = ("tfidf", "cosine", "inner")
_ENTRIES_AT_ONCE = 2**20


class ColumnSimilarity(BuiltIn):
    """Gives `<a>_<b>_sim` for each pair of id columns: the dot product of their rows of features.

    It is a float64, and null where an id is null or is no row of its matrix.

    Args:
        left_features: A matrix with a row for each id of the first column: a sparse one of SciPy
            or CuPy, or a dense array. It is copied, and saved with the workflow.
        right_features: The same for the second column; by default the left matrix.
        metric: `inner` takes the rows as they are. `cosine` scales them to length 1. `tfidf` does
            that after it multiplies each entry by ln(rows / rows that use its column).
        on_device: Has no effect, as the matrices are copied to wherever the data is.
    """

    columnwise = True
    output_dtype = dtypes.float64
    output_tags = (Tags.CONTINUOUS,)
    _onnx_advice = "join each id's features with JoinExternal, and multiply them in the model"

    def __init__(
        self,
        left_features: Any,
        right_features: Any = None,
        metric: str = "tfidf",
        on_device: bool = True,
    ) -> None:
        if metric not in _METRICS:
            raise ValueError(f"metric must be one of {', '.join(_METRICS)}, not {metric!r}")
        self.metric, self.on_device = metric, on_device
        self.left_features = _entries(left_features, "left_features")
        self.right_features = None
        if right_features is not None:
            self.right_features = _entries(right_features, "right_features")
            if (left := self.left_features["shape"][1]) != (
                right := self.right_features["shape"][1]
            ):
                raise ValueError(f"left_features has {left} columns, but right_features {right}")

    def column_mapping(self, col_selector: ColumnSelector) -> dict[str, list[str]]:
        """Return each output with its pair of columns."""
        pairs = col_selector.grouped_names
        if odd := [pair for pair in pairs if isinstance(pair, str) or len(pair) != 2]:
            raise ValueError(f"it takes pairs of columns, as in [['a', 'b']], not {odd[0]!r}")
        mapping = {f"{pair[0]}_{pair[1]}_sim": list(pair) for pair in pairs}
        if len(mapping) < len(pairs):
            raise ValueError(f"two of the pairs {pairs} would give one name; rename a column")
        return mapping

    def compute_column_schema(self, col_name: str, input_schema: Schema) -> ColumnSchema:
        """Return a continuous column."""
        return ColumnSchema(col_name, self.output_tags, dtype=self.output_dtype, dims=(None,))

    def transform(self, col_selector: ColumnSelector, transformable: Columns) -> Columns:
        """Return each pair's similarities."""
        return {
            name: self._similarities(transformable[left], transformable[right])
            for name, (left, right) in self.column_mapping(col_selector).items()
        }

    def __deepcopy__(self, memo: Any) -> Self:
        return copy.copy(self)  # Nothing changes the matrices.

    def _input_errors(self, column: ColumnSchema) -> Iterable[Finding]:
        if column.dtype.is_integer or column.dtype == dtypes.unknown:
            return check_key(column)
        return [wrong_type(column, "but the step needs row numbers", "cast it to an integer")]

    @cached_property
    def _matrices(self) -> tuple["_Matrix", "_Matrix"]:
        left = _Matrix(self.left_features, self.metric)
        return left, _Matrix(self.right_features, self.metric) if self.right_features else left

    def _similarities(self, first: Column, second: Column) -> Numbers:
        (left, right), xp = self._matrices, common_namespace([first, second])
        ours, theirs = left.rows_of(first, xp), right.rows_of(second, xp)
        offsets, places, values = (array.like(ours) for array in left.arrays)
        _, their_places, their_values = (array.like(ours) for array in right.arrays)
        starts, sums = offsets[ours], xp.zeros(len(ours), np.float64)
        lengths = offsets[ours + 1] - starts
        step = max(_ENTRIES_AT_ONCE * len(ours) // max(int(lengths.sum()), 1), 1)
        for start, stop in pairwise([*range(0, len(ours), step), len(ours)]):
            entries = runs(starts[start:stop], lengths[start:stop])[1]
            pairs = repeat(xp.arange(stop - start, dtype=np.int64), lengths[start:stop])
            # The place that each entry of the left row would have in the right one.
            wanted = places[entries] + (theirs - ours)[start:stop][pairs] * left.width
            found = xp.searchsorted(their_places, wanted)
            products = values[entries] * their_values[found] * (their_places[found] == wanted)
            if len(pairs):  # CuPy 13 refuses to count nothing.
                sums[start:stop] = xp.bincount(pairs, products, stop - start)
        if self.metric != "inner":  # With one root of both, equal rows give exactly 1.
            squares = left.squares.like(ours)[ours] * right.squares.like(ours)[theirs]
            sums = (sums / xp.sqrt(squares)).clip(-1, 1)
        return Numbers(dtypes.float64, sums, (ours < left.height) & (theirs < right.height))


class _Matrix:
    """Weighted entries in the order of their places, with one more row, which is empty."""

    def __init__(self, entries: Mapping[str, Any], metric: str) -> None:
        (self.height, self.width), values = entries["shape"], entries["values"]
        rows, columns = np.divmod(entries["positions"], self.width or 1)
        if metric == "tfidf":
            _, used, counts = np.unique(columns, return_inverse=True, return_counts=True)
            values = values * np.log(self.height / counts)[used]
        if metric != "inner":  # Scaling by a power of two is exact, and keeps squares in range.
            values = np.ldexp(values, -np.frexp(np.bincount(rows, abs(values)))[1][rows])
            squares = np.bincount(rows, values**2, self.height + 1)
            self.squares = DeviceCopies(np.where(squares > 0, squares, 1.0))
        offsets = np.searchsorted(rows, np.arange(self.height + 2))
        # A search may end after the last entry.
        arrays = offsets, np.append(entries["positions"], 2**63 - 1), np.append(values, 0.0)
        self.arrays = tuple(map(DeviceCopies, arrays))

    def rows_of(self, ids: Column, xp: Any) -> Array:
        """Return each id's row, which is the empty one if it has none."""
        rows = numbers_of(ids).astype(np.int64)
        known = (rows >= 0) & (rows < self.height)
        known = known if ids.validity is None else known & ids.validity
        return array_moved_to(namespace_of(rows).where(known, rows, np.int64(self.height)), xp)


def _entries(matrix: Any, argument: str) -> dict[str, Any]:
    """Return a matrix as it is saved: its shape, and its entries by their place, row by row."""
    if isinstance(matrix, Mapping) and matrix.keys() == {"shape", "positions", "values"}:
        return dict(matrix)
    parts: tuple[Array, ...]
    if hasattr(matrix, "tocoo"):
        sparse = matrix.tocoo()
        shape, parts = sparse.shape, (sparse.row, sparse.col, sparse.data)
    else:
        dense = np.asarray(to_host(matrix))
        if dense.ndim != 2 or dense.dtype.kind not in "biuf":
            raise TypeError(f"{argument} must be a matrix of numbers, sparse or dense")
        shape, parts = dense.shape, (*np.nonzero(dense), dense[dense != 0])
    rows, columns, values = map(to_host, parts)
    if not np.isfinite(values).all():
        raise ValueError(f"{argument} holds NaN or infinity")
    places, same = np.unique(rows.astype(np.int64) * shape[1] + columns, return_inverse=True)
    values = np.bincount(same, values).astype(np.float64)  # Repeated entries add up.
    kept = values != 0
    return {"shape": list(map(int, shape)), "positions": places[kept], "values": values[kept]}
