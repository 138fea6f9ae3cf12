"""Parsing a native or tfmd file to its message. The content decides the encoding and dialect."""

import json
import re
from typing import NoReturn, TypeAlias

from merlin_schema import charsets, tfdv_statistics
from merlin_schema.dialects.encodings import binary, json_text, text
from merlin_schema.dialects.encodings.binding import Binder, fields_of, suggestion
from merlin_schema.dialects.encodings.nodes import AstNode, Fields, Items, Value
from merlin_schema.dialects.json_errors import structural_errors
from merlin_schema.dialects.source import FieldPath, SourceFile, quoted
from merlin_schema.errors import SchemaError
from merlin_schema.limits import MAX_COLUMNS, MAX_SCHEMA_BYTES
from merlin_schema.model.messages import FORMAT_VERSION
from merlin_schema.v1 import schema_pb2
from merlin_schema.v1.tfmd_pb2 import Tfmd

SchemaMessage: TypeAlias = schema_pb2.Schema | Tfmd.Schema

_SIGNATURES = {
    b"PAR1": "a Parquet file",
    b"ARROW1": "an Arrow file",
    b"ORC": "an ORC file",
    b"Obj\x01": "an Avro file",
    b"\x1f\x8b": "a gzip file",
    b"PK\x03\x04": "a zip file",
    b"version https://git-lfs": "a Git LFS pointer",
}
_JSON_START = re.compile(r"(?:\s++|(?:#|//)[^\n]*+|/\*.*?\*/)*+[\[{]", re.DOTALL)
_HEADER_ROW = re.compile(r"\s*+[^\n{:#,;\t|]*+[,;\t|][^\n{]*+(?:\n|\Z)")
# A document's marker, a list's dash, or a key with an indented key under it.
_YAML_LINE = re.compile(
    r"^(?:---|%YAML.*| *+- ++\S.*|[\w-]++: *+\n ++[\w-]++:.*)\s*?$", re.MULTILINE
)
_TRANSFORM_FIELDS = {"fixedShape", "parsingOptions"}
_WHAT_TO_GIVE = "give a file such as schema.pbtxt, an ODCS contract, a JSON Schema or CREATE TABLE"


def parse(data: bytes, source: SourceFile) -> SchemaMessage:
    """Return the message in a file, or raise `SchemaError` with all that is wrong in its syntax."""
    for signature, kind in _SIGNATURES.items():
        if data.startswith(signature):
            _refuse_kind(kind, source)
    if tfdv_statistics.is_tfdv_statistics(data):
        fault = f"this is {tfdv_statistics.KIND}, not a schema file"
        source.refuse("schema.not_a_schema", fault, tfdv_statistics.HELP)
    if len(data) > MAX_SCHEMA_BYTES:
        source.refuse(
            "schema.limit", f"a schema file may have at most {MAX_SCHEMA_BYTES >> 20} MiB"
        )
    message = _from_binary(data, source)
    if message is None:
        message = _from_text(data, source)
    if source.errors:
        raise source.error()
    return message


def _is_binary(data: bytes) -> bool:
    return not charsets.wide_encoding(data) and charsets.looks_binary(data)


def _refuse_kind(kind: str, source: SourceFile) -> NoReturn:
    source.refuse("schema.not_a_schema", f"this is {kind}, not a schema file", _WHAT_TO_GIVE)


def _from_binary(data: bytes, source: SourceFile) -> SchemaMessage | None:
    found = (binary.parse(kind, data) for kind in (Tfmd.Schema, schema_pb2.Schema))
    message = next((message for message in found if message is not None), None)
    if not isinstance(message, SchemaMessage):
        return None
    unknown = binary.drop_unknown(message)
    if unknown and not _is_binary(data):
        return None  # Short text can happen to parse.
    native = isinstance(message, schema_pb2.Schema)
    if isinstance(message, schema_pb2.Schema) and message.HasField("format_version"):
        _check_version(message.format_version, source, None)
    for owner, number in unknown:
        fault = f"{owner} has no field numbered {number}"
        fault += "" if native else "; it is ignored, and saving drops it"
        source.note("schema.unknown_field", fault, error=native)
    return message


def _from_text(data: bytes, source: SourceFile) -> SchemaMessage:
    try:
        source.text = charsets.decode(data)
    except UnicodeError:
        source.refuse("schema.syntax", "the file's UTF-16 or UTF-32 text is cut short or damaged")
    is_json = bool(_JSON_START.match(source.text))
    source.limit_columns(_count_columns(source.text, is_json))
    try:
        document = json_text.parse(source) if is_json else text.parse(source)
    except SchemaError:
        _refuse_other_kinds(data, source)
        raise
    if not isinstance(document, Fields):
        _refuse_kind("a JSON list", source)
    # Editors use `$schema` to find the JSON Schema.
    fields = Fields(node for node in document if node.name != "$schema")
    message = _dialect(fields, source)
    native = isinstance(message, schema_pb2.Schema)
    Binder(source, is_json=is_json, strict=native).fill(message, fields)
    if source.errors and native and is_json:
        _add_structural_errors(document, source)
    return message


def _count_columns(content: str, is_json: bool) -> int:
    """Return a quick count of columns, so that a file with too many is refused before parsing."""
    if content.count("{") <= MAX_COLUMNS:
        return 0
    if not is_json:
        return len(re.findall(r"\n(?:column|feature)\b", f"\n{content}"))
    try:
        document = json.loads(content)
        return len(document.get("column") or document["feature"])
    except (ValueError, RecursionError, AttributeError, KeyError, TypeError):
        return 0  # Parsing will say what is wrong.


def _refuse_other_kinds(data: bytes, source: SourceFile) -> None:
    """Refuse by name a file whose syntax is wrong because it was never a schema's text."""
    afresh = SourceFile(source.name)
    if _is_binary(data):
        fault = "this binary file is cut short, damaged, nested too deeply, or not a schema"
        afresh.refuse("schema.syntax", fault, _WHAT_TO_GIVE)
    if re.match(r"\s*+\{.*\}\s*?\n\s*+\{", source.text):
        _refuse_kind("a JSON Lines file", afresh)
    if re.search(r"""(?m)^(?:type: *+["']?object\b|\$schema:)""", source.text):
        fault = "this looks like a JSON Schema in YAML, and JSON Schema is read only as JSON"
        afresh.refuse("schema.not_a_schema", fault, "convert the file to JSON")
    in_blocks = re.search(r"(?m)^\s*+\w++ *+:? *+[{<] *+(?:$|\w++ *+[:{])", source.text[:4096])
    if _YAML_LINE.search(source.text[:4096]) and not (in_blocks or _JSON_START.match(source.text)):
        _refuse_kind("a YAML file", afresh)
    if _HEADER_ROW.match(source.text) and not _JSON_START.match(source.text):
        _refuse_kind("a CSV file or another table of text", afresh)
    if re.match(r"\s*+<[?!\w]", source.text):
        _refuse_kind("an HTML or XML file", afresh)


def _dialect(fields: Fields, source: SourceFile) -> SchemaMessage:
    """Return an empty message of the dialect that these top-level fields are in."""
    if not fields:
        source.refuse("schema.empty", "the file is empty", "write at least one column", 0)
    native, tfmd = fields_of(schema_pb2.Schema.DESCRIPTOR), fields_of(Tfmd.Schema.DESCRIPTOR)
    for node in fields:
        if node.name in ("format_version", "formatVersion") and isinstance(node.value, str):
            _check_version(node.value, source, node.at)
    columns = [
        item for node in fields if node.name in ("column", "feature") for item in _each(node)
    ]
    source.limit_columns(len(columns))
    if any(_TRANSFORM_FIELDS.intersection(_names(column)) for column in columns[:10]):
        fault = "this is the old JSON format of tf.Transform (v1), which is not supported"
        source.refuse("schema.not_a_schema", fault, "use the schema.pbtxt that tf.Transform writes")
    names = _names(fields)
    if names >= {"column", "feature"}:
        first, *others = (node for node in fields if node.name in ("column", "feature"))
        fault = "the file mixes two dialects: `column` is native, and `feature` is tfmd"
        advice = (
            f"write each as `{first.name}`; `merlin-schema convert --dialect` translates a file"
        )
        at = next(node.at for node in others if node.name != first.name)
        source.refuse("schema.syntax", fault, advice, at)
    if names >= {"type", "name", "fields"}:
        fault = "this is an Avro schema, which is not supported"
        source.refuse("schema.not_a_schema", fault, _WHAT_TO_GIVE)
    if "feature" in names and names.isdisjoint(("column", "format_version", "formatVersion")):
        return Tfmd.Schema()
    if names <= tfmd.keys():
        return Tfmd.Schema()
    if not names.isdisjoint(native.keys() - tfmd.keys()):
        return schema_pb2.Schema()
    raise _unknown_field_error(next(node for node in fields if node.name not in tfmd), source)


def _unknown_field_error(stray: AstNode, source: SourceFile) -> SchemaError:
    """Refuse a file with no columns: a mere warning would leave a schema that allows anything."""
    near = (suggestion(stray.name, kind.DESCRIPTOR) for kind in (Tfmd.Schema, schema_pb2.Schema))
    name = quoted(stray.name)
    if advice := next((advice for advice in near if advice.endswith("?")), ""):
        fault = f"Schema has no field {name}"
        source.note("schema.unknown_field", fault, advice, stray.at, error=True)
    else:
        fault = f"this is not a schema file: it has {name}, and no `column` or `feature`"
        source.note("schema.not_a_schema", fault, _WHAT_TO_GIVE, stray.at)
    return source.error()


def _each(node: AstNode) -> list[Value]:
    return [item.value for item in node.value] if isinstance(node.value, Items) else [node.value]


def _names(value: Value) -> set[str]:
    return {node.name for node in value} if isinstance(value, Fields) else set()


def _check_version(version: int | str, source: SourceFile, at: int | None) -> None:
    if not re.fullmatch(r"[0-9]{1,9}", str(version)) or int(version) == FORMAT_VERSION:
        return
    if not int(version):
        source.refuse("schema.version", "format versions start at 1", "write 1", at)
    fault = f"the file has format version {version}, but the newest known is {FORMAT_VERSION}"
    source.refuse("schema.version", fault, "upgrade merlin-schema", at)


def _add_structural_errors(document: Fields, source: SourceFile) -> None:
    """Add the mistakes that the format's JSON Schema finds, so that editors and we agree."""
    try:
        mistakes = structural_errors(json.loads(source.text))
    except ValueError:  # A number with more digits than Python converts.
        return
    except ModuleNotFoundError:  # A bare GPU machine lacks jsonschema. The file is refused anyway.
        return
    known = {finding.location for finding in source.errors}
    for path, fault in mistakes:
        at, inside = _find(document, path)
        if known.isdisjoint(map(source.locate, [at, *inside])):
            source.note("schema.syntax", fault, at=at)


def _find(document: Fields, path: FieldPath) -> tuple[int, list[int]]:
    """Return the offset of the value at a JSON path, and those of the values right inside it."""
    node = AstNode("", document, 0)
    for step in path:
        assert isinstance(node.value, Fields | Items)
        by_name = (inner for inner in reversed(node.value) if inner.name == step)
        node = node.value[step] if isinstance(step, int) else next(by_name)
    return node.at, [inner.at for inner in node.value] if isinstance(node.value, Fields) else []
