"""Protobuf's binary encoding."""

from collections.abc import Iterator
from typing import Any, TypeVar

from google.protobuf import unknown_fields
from google.protobuf.message import DecodeError, Message

from merlin_schema.dialects.encodings.fields import entries

M = TypeVar("M", bound=Message)


def parse(kind: type[M], data: bytes) -> M | None:
    """Return the message of this kind that `data` holds, unless it sets none of its fields."""
    try:
        message = kind.FromString(data)
    except DecodeError:
        return None
    return message if message.ListFields() else None


def drop_unknown(message: Message) -> list[tuple[str, int]]:
    """Remove the fields that we do not know, and return their messages' names and their numbers."""
    original = type(message).FromString(message.SerializeToString())
    message.DiscardUnknownFields()
    return [] if message.ByteSize() == original.ByteSize() else sorted(set(_unknown(original)))


def _unknown(message: Message) -> Iterator[tuple[str, int]]:
    unknowns: Any = unknown_fields.UnknownFieldSet(message)
    for unknown in unknowns:
        yield message.DESCRIPTOR.name, unknown.field_number
    for field, value in message.ListFields():
        if field.message_type:
            for part in entries(field, value):
                yield from _unknown(part)
