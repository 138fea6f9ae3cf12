"""Other schema languages: ODCS, JSON Schema and SQL. Each is imported only for its own files."""

import re
from collections.abc import Sequence
from importlib import import_module

from merlin_schema import charsets
from merlin_schema.dialects.dialect import Dialect
from merlin_schema.dialects.source import SourceFile
from merlin_schema.limits import MAX_SCHEMA_BYTES
from merlin_schema.model.schema import Schema
from merlin_schema.report import Finding


def _dialect(package: str, encodings: dict[str, str], sign: str) -> Dialect:
    """Return the dialect in a package, which reads the files whose text shows `sign`."""

    def read(content: bytes, name: str, **options: str) -> tuple[Schema, Sequence[Finding]] | None:
        if len(content) > MAX_SCHEMA_BYTES:
            return None
        source = SourceFile(name)
        try:
            source.text = charsets.decode(content, quotes_lines=package == "sql")
        except UnicodeError:
            return None
        is_script = package == "sql" and name.lower().endswith(".sql")  # It may start with a typo.
        if not (is_script or re.search(sign, source.text)):
            return None
        schema = import_module(f"{__name__}.{package}.reading").read(source, **options)
        return None if schema is None else (schema, schema.origin.findings)

    def write(schema: Schema, _: str, **options: str) -> tuple[bytes, Sequence[Finding]]:
        from merlin_schema.dialects.foreign.losses import losses

        content, caveats = import_module(f"{__name__}.{package}.writing").write(schema, **options)
        if (found := read(content, "")) is None:
            SourceFile("").refuse(
                "schema.limit", f"a schema file may have at most {MAX_SCHEMA_BYTES >> 20} MiB"
            )
        return content, [*losses(schema, found[0]), *caveats]

    return Dialect(encodings=encodings, read=read, write=write)


ODCS = _dialect(
    "odcs",
    {".yaml": "yaml", ".yml": "yaml"},
    r"""(?m)(?:^|[{,])[ \t]*+["']?(?:kind["']?\s*+:\s*+["']?DataContract\b"""
    r"""|apiVersion["']?\s*+:\s*+["']?v\d++\.\d)""",
)
JSON_SCHEMA = _dialect(
    "json_schema",
    {".json": "json"},
    r'\A\s*+\{(?s:.*?)(?:"(?:properties|\$defs|definitions)"\s*+:\s*+\{|json-schema\.org)',
)
SQL = _dialect(
    "sql",
    {".sql": "sql"},
    r"(?is)\A(?:\s++|(?:--|#|\\)[^\n]*+|/\*.*?\*/|;)*+"
    r"(?=(?:create|alter|drop|set|use|do|if|begin|start|pragma|select|install|load|attach)\b\s*+[^:{])"
    r".*?\bcreate\s++(?:\w++\s++){0,5}?table\b",
)
