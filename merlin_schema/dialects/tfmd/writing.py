"""From a schema to a `tfmd` message."""

from collections.abc import Iterable
from typing import Any

from merlin_schema.dialects.tfmd import marker
from merlin_schema.dialects.tfmd.from_facts import plain_table
from merlin_schema.dialects.tfmd.merlin_keys import MARKER, put_extras
from merlin_schema.dialects.tfmd.spelling import SpelledFeature
from merlin_schema.dialects.tfmd.to_facts import SHARED_DOMAINS, copied, drop_domains, table_facts
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.schema import Schema
from merlin_schema.model.tfmd_fields import undefined_domain
from merlin_schema.v1.tfmd_pb2 import Tfmd


def write(schema: Schema) -> Tfmd.Schema:
    """Return the message for a schema."""
    message = plain_table(schema.stated_facts())
    # A name that something else refers to, or has taken, cannot be given to a shared domain.
    shared: dict[str | None, Any] = dict.fromkeys(_undefined(schema))
    drop_domains(message, shared)
    shared |= {domain.name: None for kind in SHARED_DOMAINS for domain in getattr(message, kind)}
    exact, standard = marker.encoded(schema.stated_facts()), marker.encoded(table_facts(message))
    if exact != standard or not schema:  # Without columns or a marker, the file would be empty.
        put_extras({MARKER: marker.marker_for(exact, standard)}, message.annotation)
    message.feature.extend([_feature(column, message, shared) for column in schema])
    return message


def _undefined(columns: Iterable[ColumnSchema]) -> Iterable[str | None]:
    for column in columns:
        yield undefined_domain(column)
        yield from _undefined(column.fields)


def _feature(column: ColumnSchema, top: Tfmd.Schema, shared: dict[str | None, Any]) -> Tfmd.Feature:
    spelled = SpelledFeature(column)
    feature = spelled.feature
    entry = marker.marker_for(spelled.exact, spelled.standard)
    put_extras(spelled.extras | {MARKER: entry}, feature.annotation)
    kind = feature.WhichOneof("domain_info")
    if spelled.shared_domain and kind in SHARED_DOMAINS and getattr(feature, kind).HasField("name"):
        domain = getattr(feature, kind)
        if domain.name not in shared:
            shared[domain.name] = copied(domain)
            getattr(top, kind).append(domain)
        if type(shared[domain.name]) is type(domain) and shared[domain.name] == domain:
            feature.domain = domain.name
    if kind == "struct_domain":
        feature.struct_domain.ClearField("feature")
        feature.struct_domain.feature.extend([_feature(f, top, shared) for f in column.fields])
    return feature
