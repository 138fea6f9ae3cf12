"""A function as an operator."""

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.nodes.operator import Operator
from merlin_schema import TagsType
from merlin_schema.arrays.frames import is_from
from merlin_schema.model.values import as_names


class UDF(Operator):
    """Applies a function to each selected column. `node >> function` is short for this.

    When it first meets a dataset, the function is also called on two small parts of the first
    rows, to warn if its results depend on the batches.

    Args:
        f: `f(column)`, or `f(column, frame)`. It gets a pandas or cuDF series and returns a series,
            an array or a list with a value for each row. A series with the same index in another
            order is aligned by it; all else goes by position. An array of two dimensions becomes
            a list column. CuPy arrays are copied to pandas for it; `Derive` stays on the GPU.
        dependency: More columns for `frame`: names, a selector or a node. They are not output.
        label: What messages and drawings call it, and what `load` knows a lambda by. By default
            that is `UDF` with the columns, as in `UDF(price)`.
        dtype: The result's type. Without it, the first rows that the function sees decide.
        tags: Tags to add to the results.
        properties: Properties to add to the results.
        partition_by: Key columns, which are in `frame`. All rows with equal keys then come in one
            batch, in their order, beside those of other keys. A request needs `history=`.
    """

    _onnx_advice = "ONNX runs no Python; use Derive, or an operator that has a to_onnx method"
    dynamic_dtypes = True

    def __init__(
        self,
        f: Callable[..., Any],
        dependency: Any = None,
        label: str | None = None,
        dtype: Any = None,
        tags: TagsType | None = None,
        properties: Mapping[str, Any] | None = None,
        *,
        partition_by: str | Sequence[str] | None = None,
    ) -> None:
        if not callable(f):
            raise TypeError(f"UDF needs a function, not {f!r}")
        self.f, self.label = f, label or getattr(f, "__name__", "UDF").replace("<lambda>", "UDF")
        self.dependency = self.dependencies = dependency
        self.dtype = self.output_dtype = dtype
        self.tags = self.output_tags = tags or ()
        self.properties = self.output_properties = properties or {}
        self.partition_by: list[str] | None = None
        if partition_by is not None:
            if not (keys := list(as_names(partition_by, "partition_by"))):
                raise ValueError("partition_by needs a key column")
            listed = dependency if isinstance(dependency, list | tuple) else [dependency]
            self.dependencies = [*(listed if dependency else ()), *keys]
            self.partition_keys = self.partition_by = keys
            self._needs_history = self._reads_unselected = True
        self.columnwise = not _takes_frame(f, bool(self.dependencies))

    def transform(self, col_selector: ColumnSelector, transformable: Any) -> Any:
        """Return the function's result for each column."""
        return {name: self._applied(name, transformable) for name in col_selector.names}

    def _applied(self, name: str, frame: Any) -> Any:
        if self.columnwise:
            return _aligned(self.f(frame[name]), frame.index)
        with naming_columns(frame, "name any other that it needs in dependency="):
            return _aligned(self.f(frame[name], frame), frame.index)

    def __deepcopy__(self, memo: Any) -> "UDF":
        return copy.copy(self)  # It has no state, and the function may hold a large model.


@contextmanager
def naming_columns(frame: Any, advice: str) -> Iterator[None]:
    """Add the frame's columns to an error that may come from asking it for another."""
    try:
        yield
    except (KeyError, AttributeError) as error:
        if isinstance(error, KeyError) or error.obj is frame:
            error.add_note(f"the function's frame has only {list(frame.columns)}; {advice}")
        raise


def _aligned(result: Any, index: Any) -> Any:
    """Return a series in its input's order, which sorting or a grouped window may have changed."""
    if not any(is_from(result, library, "Series") for library in ("pandas", "cudf")):
        return result
    found = result.index
    if found.equals(index) or len(found) != len(index):
        return result
    if found.nlevels > 1:  # A grouped window puts its keys before the rows' labels.
        found = found.get_level_values(found.nlevels - 1)
    if found.dtype != index.dtype or not found.sort_values().equals(index):
        return result
    return result.iloc[found.argsort()]


def _takes_frame(function: Callable[..., Any], has_dependency: bool) -> bool:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # Some built-in functions do not tell.
        return False
    placed = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    required = sum(parameter.default is parameter.empty for parameter in placed)
    if required > 2 or not (placed or any(p.kind is p.VAR_POSITIONAL for p in parameters)):
        raise ValueError("a UDF's function takes a column, or a column and a frame")
    return required == 2 or (has_dependency and len(placed) > 1)


LambdaOp = UDF
