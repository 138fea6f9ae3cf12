"""Our declaration of TensorFlow Metadata's schema, held against theirs."""

from google.protobuf import descriptor_pb2
from tensorflow_metadata.proto.v0 import schema_pb2 as official

from merlin_schema.v1 import schema_pb2
from merlin_schema.v1.tfmd_pb2 import Tfmd


def fields(descriptor, found):
    name = descriptor.full_name.split(".v0.")[-1].split(".Tfmd.")[-1]
    if (name,) in found:
        return found
    found.add((name,))
    declared = descriptor_pb2.DescriptorProto()
    descriptor.CopyToProto(declared)
    for field, raw in zip(descriptor.fields, declared.field, strict=True):
        oneof = field.containing_oneof and not raw.proto3_optional and field.containing_oneof.name
        inner = field.message_type and field.message_type.name
        presence = field.has_presence or descriptor.GetOptions().map_entry
        wire = (field.number, field.type, raw.label, field.is_packed, presence)
        found.add((name, field.name, field.json_name, *wire, oneof or None, inner))
        if field.enum_type:
            found.update((name, field.name, v.name, v.number) for v in field.enum_type.values)
        if field.message_type:
            fields(field.message_type, found)
    return found


def test_we_declare_every_field_as_tensorflow_metadata_does():
    theirs, ours = fields(official.Schema.DESCRIPTOR, set()), fields(Tfmd.Schema.DESCRIPTOR, set())
    assert len(theirs) > 200
    assert theirs - ours == set()
    # An older release of theirs lacks our newest fields, but gives their numbers to no others.
    numbers = {(f[0], f[3]) for f in theirs if len(f) > 4}
    assert [f for f in ours - theirs if len(f) > 4 and (f[0], f[3]) in numbers] == []


def test_no_binary_file_reads_as_both_dialects():
    def wire_tags(kind):
        delimited = lambda f: f.cpp_type in (f.CPPTYPE_STRING, f.CPPTYPE_MESSAGE)  # noqa: E731
        return {(field.number, delimited(field)) for field in kind.DESCRIPTOR.fields}

    assert wire_tags(schema_pb2.Schema).isdisjoint(wire_tags(Tfmd.Schema))
