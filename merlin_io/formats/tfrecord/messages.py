"""Writing any legal `Example` or `SequenceExample` again, in the usual encoding."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from merlin_io.formats.reader import UnreadableFileError
from merlin_io.formats.tfrecord.records import Records

# TensorFlow's messages, as each one's fields from number 1 on. An `Example` is a `SequenceExample`
# without field 2. Maps are spelled out, since protobuf drops a map entry that has an unknown field.
_MESSAGES = {
    "SequenceExample": ["Features", "FeatureLists"],
    "Features": ["repeated FeatureEntry"],
    "FeatureEntry": ["bytes", "Feature"],
    "FeatureLists": ["repeated FeatureListEntry"],
    "FeatureListEntry": ["bytes", "FeatureList"],
    "FeatureList": ["repeated Feature"],
    "Feature": ["oneof BytesList", "oneof FloatList", "oneof Int64List"],
    "BytesList": ["repeated bytes"],
    "FloatList": ["repeated float"],
    "Int64List": ["repeated int64"],
}


def rewritten(records: Records) -> Iterator[bytes]:
    """Yield each message as protobuf writes it: fields in order and merged, and numbers packed."""
    parse = _sequence_example().FromString
    for number, data in enumerate(records.messages.to_arrow().to_pylist(), records.first):
        try:
            message = parse(data)
        except DecodeError:
            message = None
        if message is None or (data and not message.ListFields()):
            raise UnreadableFileError(
                f"record {number:,} is neither an Example nor a SequenceExample",
                "give only the files that hold examples",
            )
        message.DiscardUnknownFields()
        yield message.SerializeToString()


@cache
def _sequence_example() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="example.proto", syntax="proto3")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, declaration in enumerate(fields, 1):
            label, _, kind = declaration.rpartition(" ")
            field = message.field.add(name=f"field_{number}", number=number)
            field.label = field.LABEL_REPEATED if label == "repeated" else field.LABEL_OPTIONAL
            if kind in _MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
            if label == "oneof":
                field.oneof_index = 0
        if fields[0].startswith("oneof"):
            message.oneof_decl.add(name="kind")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("SequenceExample"))
