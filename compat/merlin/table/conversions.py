"""Columns from one framework to another."""

from collections.abc import Callable
from typing import Any

from merlin._bridge.absent import explain_absent
from merlin.table.tensor_column import TensorColumn

explain_absent(
    __name__,
    {
        "df_from_tensor_table tensor_table_from_df": "import it from merlin.table",
        "from_dlpack_col to_dlpack_col": "use convert_col",
    },
)

_Step = Callable[[Any], Any]


def convert_col(
    column: TensorColumn,
    target_type: type[TensorColumn],
    _to_dlpack_fn: _Step | None = None,
    _from_dlpack_fn: _Step | None = None,
    _unsafe: bool = False,
) -> TensorColumn:
    """Return a column in another framework. Where that is safe, the two share their memory.

    Raises:
        NotImplementedError: The framework cannot hold these values, or not on their device.
    """
    if isinstance(column, target_type):
        return column
    if _to_dlpack_fn is None or _from_dlpack_fn is None:
        _to_dlpack_fn, _from_dlpack_fn = _dispatch_dlpack_fns(column, target_type)
    try:
        values, offsets = (
            None if array is None else _from_dlpack_fn(_to_dlpack_fn(array))
            for array in (column.values, column.offsets)
        )
    except (BufferError, TypeError, ValueError) as error:
        raise _refusal(column, target_type, f"its values are {column.dtype}") from error
    return target_type(values, offsets, _unsafe=_unsafe)


def _dispatch_dlpack_fns(column: TensorColumn, target_type: Any) -> tuple[_Step, _Step]:
    """Return the two steps of `convert_col`, which the dataloader looks up once."""
    if not (isinstance(target_type, type) and issubclass(target_type, TensorColumn)):
        raise _refusal(column, target_type, "that is not a class of columns")
    if column.device not in target_type.supported_devices():
        raise _refusal(column, target_type, "move it with cpu() or gpu() first")
    return column._to_dlpack, target_type._from_dlpack


def _refusal(column: TensorColumn, target_type: Any, reason: str) -> NotImplementedError:
    target = getattr(target_type, "__name__", target_type)
    return NotImplementedError(
        f"Could not convert from type {type(column).__name__} to type {target}: {reason}"
    )
