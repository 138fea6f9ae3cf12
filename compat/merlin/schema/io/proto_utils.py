"""Helpers for messages, which Transformers4Rec applies to its own betterproto classes."""

import copy
import sys
from typing import Any

from google.protobuf import text_format
from google.protobuf.message import Message


def has_field(message: Any, field_name: str) -> bool:
    """Return whether a field that holds a message is set."""
    if isinstance(message, Message):
        return message.HasField(field_name)
    value, betterproto = getattr(message, field_name), sys.modules.get("betterproto")
    if betterproto and isinstance(value, betterproto.Message):
        return bool(betterproto.serialized_on_wire(value))
    return value is not None


def copy_better_proto_message(better_proto_message: Any, **kwargs: Any) -> Any:
    """Return a deep copy of a message, with these fields replaced."""
    # Through the wire, as a deep copy would mark betterproto's unset messages as set.
    twin = type(better_proto_message).FromString(better_proto_message.SerializeToString())
    for name, value in kwargs.items():
        if isinstance(twin, Message):
            twin.ClearField(name)
            twin.MergeFrom(type(twin)(**{name: value}))
        else:
            setattr(twin, name, copy.copy(value) if isinstance(value, list) else value)
    return twin


def better_proto_to_proto_text(better_proto_message: Any, message: Message) -> str:
    """Return a message as protobuf text. `message` is protobuf's own form of its type."""
    message.ParseFromString(better_proto_message.SerializeToString())
    return text_format.MessageToString(message)


def proto_text_to_better_proto(better_proto_message: Any, proto_text: str, message: Message) -> Any:
    """Return protobuf text as a message like the first. `message` is protobuf's form of it."""
    data = text_format.Parse(proto_text, message).SerializeToString()
    return type(better_proto_message).FromString(data)
