"""The attributes of Merlin's operators, as values that a saved workflow can hold.

A value that would not come back as it was is stored as `{"merlin.dag": kind, "value": ...}`.
This is a stored format, and so are the attributes' names in `UDF`, `Filter` and `BuiltIn`.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from merlin.dag._formats import to_frame
from merlin.dag._starting import node_class
from merlin.dag.operator import Operator
from merlin.dag.ops._built_in import BuiltIn, arguments_of, rebuilt
from merlin.dag.selector import ColumnSelector
from merlin.dtypes import DType, dtype
from merlin.schema import ColumnSchema, Schema, TagSet

_KIND = "merlin.dag"
_PYTHON_TYPES = {kind.__name__: kind for kind in (bool, int, float, str, bytes, object, list)}


def attributes_of(op: Operator) -> Any:
    """Return what pickle would keep of an operator, in values that can be stored."""
    state: Any = op.__getstate__()
    if isinstance(op, BuiltIn):
        state = {**state, "native": (arguments_of(op.native), op._state())}
    return _stored(state)


def operator_from(kind: Any, attributes: Any) -> Operator:
    """Return the operator that had these attributes. Its constructor is not called."""
    if not (isinstance(kind, type) and issubclass(kind, Operator)):
        raise TypeError(f"{kind!r} is not a class of merlin.dag.BaseOperator")
    op, state = kind.__new__(kind), _restored(attributes)
    if isinstance(op, BuiltIn):
        state["native"] = rebuilt(op.wraps, *state["native"])
    if hasattr(kind, "__setstate__"):
        op.__setstate__(state)  # type: ignore[attr-defined]
    else:
        vars(op).update(state or {})
    return op


def _stored(value: Any) -> Any:
    if type(value) is dict:
        return {key: _stored(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_stored, value))
    if isinstance(value, node_class()):
        return None  # The graph itself links the nodes that an operator depends on.
    kind, plain = _described(value)
    return value if kind is None else {_KIND: kind, "value": plain}


def _described(value: Any) -> tuple[str | None, Any]:
    match value:
        case set() | frozenset():
            return type(value).__name__, _stored(sorted(value, key=repr))
        case TagSet():
            return "tags", value
        case ColumnSelector():
            return "selector", value.to_native()
        case Schema():
            return "schema", value.to_native()
        case ColumnSchema():
            return "column", Schema([value]).to_native()
        case DType():
            return "dtype", value.to_native()
        case np.dtype():
            return "numpy dtype", value.str
        case type() if issubclass(value, np.generic):
            return "numpy type", np.dtype(value).str
        case type() if value in _PYTHON_TYPES.values():
            return "python type", value.__name__
        case pd.Series():
            return "series", (value.name, _described(value.to_frame("value"))[1])
        case pd.DataFrame():
            # Labels need not be strings, as the names of Arrow's columns must.
            labels = list(value.index.names), list(value.columns)
            levels = map(value.index.get_level_values, range(value.index.nlevels))
            return "frame", (*labels, _table(levels), _table(held for _, held in value.items()))
    return None, value


def _restored(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_restored, value))
    if type(value) is not dict:
        return value
    if _KIND not in value:
        return {key: _restored(item) for key, item in value.items()}
    readers: dict[str, Any] = {
        "set": lambda items: set(_restored(items)),
        "frozenset": lambda items: frozenset(_restored(items)),
        "tags": TagSet,
        "selector": ColumnSelector,
        "schema": Schema,
        "column": lambda schema: Schema(schema).first,
        "dtype": dtype,
        "numpy dtype": np.dtype,
        "numpy type": lambda name: np.dtype(name).type,
        "python type": _PYTHON_TYPES.__getitem__,
        "series": lambda pair: _frame(*pair[1])["value"].rename(pair[0]),
        "frame": lambda parts: _frame(*parts),
    }
    return readers[value[_KIND]](value["value"])


def _table(columns: Iterable[Any]) -> pa.Table:
    return pa.table({str(n): pa.Array.from_pandas(values) for n, values in enumerate(columns)})


def _frame(index_names: list[Any], names: list[Any], index: pa.Table, values: pa.Table) -> Any:
    levels = pd.MultiIndex.from_frame(to_frame(index), names=index_names)
    frame = to_frame(values).set_axis(names, axis=1)
    return frame.set_axis(levels if len(index_names) > 1 else levels.get_level_values(0))
