"""What a dialect is, and the registry of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from merlin_schema.model.schema import Schema
from merlin_schema.registry import Registry
from merlin_schema.report import Finding


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """A language for schema files. An entry point in the group `merlin_schema.dialects` adds one.

    `read` and `write` also return a finding for each fact that they could not carry over. Both
    take `**options`: those of `table_name` and `sql_dialect` that the caller gave, and any that a
    later release adds. A dialect ignores the ones that it has no use for.

    Attributes:
        encodings: The name of each encoding by its suffix, as in `{".yaml": "yaml"}`.
        read: Takes a file's bytes and name, and returns `(schema, findings)`. It returns None for
            a file in another language, and raises `SchemaError` for a faulty one in its own.
        write: Takes a schema and the name of an encoding, and returns `(content, findings)`.
    """

    encodings: Mapping[str, str]
    read: Callable[..., tuple[Schema, Sequence[Finding]] | None]
    write: Callable[..., tuple[bytes, Sequence[Finding]]]


# A file in any other dialect may hold more, or less, than its schema does.
LOSSLESS = ("native", "tfmd")

DIALECTS: Registry[Dialect] = Registry(
    "merlin_schema.dialects",
    {
        "native": "merlin_schema.dialects.protobuf:NATIVE",
        "tfmd": "merlin_schema.dialects.protobuf:TFMD",
        "odcs": "merlin_schema.dialects.foreign:ODCS",
        "json-schema": "merlin_schema.dialects.foreign:JSON_SCHEMA",
        "sql": "merlin_schema.dialects.foreign:SQL",
    },
)
