"""Field descriptors, read in the same way under every supported version of protobuf."""

from collections.abc import Iterable
from typing import Any

from google.protobuf import message_factory
from google.protobuf.descriptor import FieldDescriptor


def is_repeated(field: Any) -> bool:
    """Return whether a field holds several values."""
    # Protobuf 5 has only `label`, and protobuf 7 only `is_repeated`.
    if hasattr(field, "is_repeated"):
        return bool(field.is_repeated)
    return bool(field.label == FieldDescriptor.LABEL_REPEATED)


def is_map(field: Any) -> bool:
    """Return whether a field is a map."""
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def entries(field: Any, value: Any) -> Iterable[Any]:
    """Return each value of a field. A map gives messages with `key` and `value`, in key order."""
    if is_map(field):
        entry: Any = message_factory.GetMessageClass(field.message_type)
        return [entry(key=key, value=value[key]) for key in sorted(value)]
    return value if is_repeated(field) else [value]
