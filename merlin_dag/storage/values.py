"""Operators' arguments and statistics, to and from `StoredValue` messages."""

import datetime
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from enum import Enum
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_dag.nodes.node import ColumnSelector, Node
from merlin_dag.storage.code import Permissions, is_importable, path_of
from merlin_dag.storage.folder import Folder
from merlin_schema import ColumnSchema, DType, Schema, Tags, TagSet, dtype
from merlin_schema.model.messages import column_from_message, column_to_message
from merlin_schema.model.tags import tag_name
from merlin_schema.model.values import format_value, parse_decimal, parse_temporal
from merlin_schema.v1.schema_pb2 import ColumnGroup
from merlin_schema.v1.workflow_pb2 import Selector, StoredTensor, StoredValue, StoredValues

_PYTHON_DTYPES = (bool, int, float, str, bytes)


def stored(value: Any, folder: Folder, label_for: Callable[[Any], str]) -> StoredValue:
    """Return the message for a value. `label_for` names a function that has no import path."""

    def several(values: Any) -> StoredValues:
        return StoredValues(value=[stored(one, folder, label_for) for one in values])

    if _would_change(value):
        raise TypeError(f"this {type(value).__name__} would not come back as it is")
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    fields: dict[str, Any]
    match value:
        case None | Node():  # A node that an operator depends on is linked by the graph itself.
            fields = {}
        case bool():
            fields = {"flag": value}
        case int():
            fields = {"integer": str(int(value))}
        case float():
            fields = {"number": value}
        case str():
            fields = {"text": value}
        case bytes():
            fields = {"data": value}
        case Decimal():
            fields = {"decimal": str(value)}
        case datetime.date() | datetime.time() | datetime.timedelta():
            parse_temporal(format_value(value))  # Refuses what is finer than a microsecond.
            fields = {"time": format_value(value)}
        case Tags():
            fields = {"tag": value.value}
        case Schema():
            fields = {"schema": folder.put_schema(value)}
        case ColumnSelector():
            fields = {"selector": selector_message(value)}
        case list() | TagSet():
            fields = {"items": several(value)}
        case set() | frozenset():
            fields = {"items": several(sorted(value, key=repr))}
        case tuple():
            fields = {"fixed_items": several(value)}
        case Mapping():
            fields = {"entries": several(chain.from_iterable(value.items()))}
        case pa.Table():
            fields = {"table": folder.put_table(value)}
        case pa.Array() | pa.ChunkedArray():
            fields = {"array": folder.put_table(pa.table({"values": value}))}
        case np.ndarray():
            table = folder.put_table(pa.table({"values": value.ravel()}))
            fields = {"tensor": StoredTensor(table=table, shape=value.shape)}
        case _ if _is_dtype(value):
            fields = {"dtype": column_to_message(ColumnSchema("", dtype=dtype(value)))}
        case _ if callable(value) and is_importable(value):
            fields = {"import_path": path_of(value)}
        case _ if callable(value):
            fields = {"supplied": label_for(value)}
        case _:
            raise TypeError(f"a {type(value).__name__} cannot be stored")
    return StoredValue(**fields)


def restored(message: StoredValue, folder: Folder, permissions: Permissions) -> Any:
    """Return the value that a message stands for."""

    def several(values: StoredValues) -> list[Any]:
        return [restored(one, folder, permissions) for one in values.value]

    def mapping(values: StoredValues) -> dict[Any, Any]:
        flat = several(values)
        return dict(zip(flat[::2], flat[1::2], strict=True))

    def tensor(message: StoredTensor) -> Any:
        return np.array(folder.table(message.table)[0].to_numpy()).reshape(message.shape)

    def typed(message: Any) -> DType:
        column = column_from_message(message)
        return column.dtype.with_shape(column.shape)

    readers: dict[str, Callable[[Any], Any]] = {
        "integer": int,
        "decimal": parse_decimal,
        "time": parse_temporal,
        "tag": Tags,
        "schema": folder.schema,
        "dtype": typed,
        "selector": selector_from,
        "items": several,
        "fixed_items": lambda values: tuple(several(values)),
        "entries": mapping,
        "table": folder.table,
        "array": lambda name: folder.table(name)[0].combine_chunks(),
        "tensor": tensor,
        "import_path": permissions.imported,
        "supplied": permissions.functions.__getitem__,
    }
    if (kind := message.WhichOneof("kind")) is None:
        return None
    return readers[kind](getattr(message, kind)) if kind in readers else getattr(message, kind)


def within(message: StoredValue) -> Iterator[StoredValue]:
    """Yield a value and all those inside it."""
    yield message
    for inner in (*message.items.value, *message.fixed_items.value, *message.entries.value):
        yield from within(inner)


def selector_message(selector: ColumnSelector) -> Selector:
    """Return the message for a selector."""
    return Selector(
        wildcard=selector.all,
        name=[entry for entry in selector.grouped_names if isinstance(entry, str)],
        group=[ColumnGroup(column=group.names) for group in selector.subgroups],
        tag=map(tag_name, selector.tags),
    )


def selector_from(message: Selector) -> ColumnSelector:
    """Return the selector that a message describes."""
    groups = [list(group.column) for group in message.group]
    names = "*" if message.wildcard else list(message.name)
    return ColumnSelector(names, groups, list(message.tag))


def _would_change(value: Any) -> bool:
    """Return whether a value would lose meaning in storage, as a masked array or an enum would."""
    match value:
        case np.ma.MaskedArray() | np.timedelta64():
            return True
        case Enum():
            return not isinstance(value, Tags)
        case tuple():
            return hasattr(value, "_fields")
        case Mapping():
            return hasattr(value, "__missing__") or any(isinstance(k, frozenset) for k in value)
        case np.ndarray() if value.dtype.kind == "O":
            return not all(isinstance(item, str | None) for item in value.flat)
        case np.ndarray():
            return value.dtype.kind in "SV"
    return False


def _is_dtype(value: Any) -> bool:
    if isinstance(value, type):
        return issubclass(value, np.generic) or value in _PYTHON_DTYPES
    return isinstance(value, DType | np.dtype | pa.DataType)
