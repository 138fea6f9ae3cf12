"""From a `tfmd` message to a schema."""

from collections.abc import Iterable
from typing import Any

from merlin_schema.dialects.assembly import Definition, make_column, make_schema, without_duplicates
from merlin_schema.dialects.source import FieldPath, SourceFile, quoted
from merlin_schema.dialects.tfmd import marker, to_facts
from merlin_schema.dialects.tfmd.merlin_keys import MARKER, take_extras
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.schema import Schema
from merlin_schema.v1.schema_pb2 import TfmdSpelling
from merlin_schema.v1.tfmd_pb2 import Tfmd

# The facts that each field states. Where two fields state one fact, the later one counts.
_TABLE_FACTS: dict[FieldPath, str] = {
    ("annotation", "extra_metadata"): (
        "allow_undeclared unique_keys equal_lengths owner properties rules foreign_keys policies"
    ),
    ("dataset_constraints", "min_examples_count"): "min_rows",
    ("dataset_constraints", "max_examples_count"): "max_rows",
    **{
        ("dataset_constraints", "num_examples_drift_comparator", f"{end}_fraction_threshold"): (
            f"{end}_row_ratio"
        )
        for end in ("min", "max")
    },
    ("default_environment",): "default_environments",
}
_DOMAIN_FACTS: dict[FieldPath, str] = {
    (): "domain_name parses_as",
    ("min",): "min",
    ("max",): "max",
    ("disallow_nan",): "allow_nan",
    ("disallow_inf",): "allow_infinity",
}
_COLUMN_FACTS: dict[FieldPath, str] = {
    ("annotation", "extra_metadata"): "properties order",
    ("annotation", "tag"): "tags",
    ("type",): "dtype",
    **{(name,): "shape" for name in ("shape", "value_count", "value_counts")},
    ("presence",): "optional",
    ("presence", "min_fraction"): "nullable min_non_null_fraction",
    ("presence", "min_count"): "min_non_null_count",
    **{(name,): "allowed_values" for name in ("string_domain", "bool_domain")},
    ("domain",): "allowed_values domain_name",
    ("struct_domain",): "fields",
    ("distribution_constraints",): "min_allowed_fraction",
    ("unique_constraints", "min"): "min_distinct",
    ("unique_constraints", "max"): "max_distinct",
    **{(name,): "deprecated" for name in ("lifecycle_stage", "deprecated")},
    ("in_environment",): "in_environments",
    ("not_in_environment",): "not_in_environments",
    ("drift_comparator",): "drift",
    ("skew_comparator",): "skew",
    **{
        (f"{fact}_comparator", field): f"{fact}.{limit}"
        for fact in ("drift", "skew")
        for field, limit in (
            ("infinity_norm", "l_infinity"),
            ("jensen_shannon_divergence", "jensen_shannon"),
        )
    },
}


def read(message: Tfmd.Schema, source: SourceFile) -> Schema:
    """Return the schema that a message describes. This modifies the message."""
    source.limit_columns(len(message.feature))
    reader = _Reader(message, source)
    columns = reader.columns(message.feature, ("feature",), Definition(source))
    message.ClearField("feature")
    to_facts.drop_domains(message, reader.used_domains)
    facts: to_facts.Facts = {}
    try:
        entry = _take_marker(message)
        facts = marker.refined(to_facts.table_facts(message), entry, Tfmd.Schema)
    except (TypeError, ValueError, RecursionError) as error:
        _reject(Definition(source), error)
    return make_schema(source, columns, facts, source.paths((), _TABLE_FACTS), "tfmd")


def _take_marker(message: Tfmd.Schema) -> Any:
    """Remove and return our entry of the table's `extra_metadata`. Any others are kept."""
    entries = message.annotation.extra_metadata
    for index, entry in enumerate(entries):
        if MARKER in (extras := take_extras(Tfmd.Annotation(extra_metadata=[entry]))):
            del entries[index]
            return extras[MARKER]
    return None


def _reject(definition: Definition, error: Exception) -> None:
    if isinstance(error, marker.NewerMarkerError):
        definition.source.refuse(
            "schema.version", str(error), "upgrade merlin-schema", definition.path
        )
    if isinstance(error, RecursionError):
        definition.source.refuse_nesting(definition.path)
    definition.reject(error)


def _domain_without_effect(
    feature: Tfmd.Feature, facts: to_facts.Facts, *, marked: bool
) -> tuple[str, str] | None:
    """Return the fault and the advice for a domain that TFDV would apply, and we do not."""
    kind = feature.WhichOneof("domain_info")
    is_empty = not (feature.string_domain.value or feature.string_domain.HasField("is_categorical"))
    if kind == "string_domain" and is_empty and not marked:
        return " has a `string_domain` without values, which has no effect", "list them"
    on_text = kind in ("int_domain", "float_domain") and feature.type == Tfmd.BYTES
    if on_text and facts.keys().isdisjoint(("parses_as", "min", "max", "tfmd_fields")):
        fault = f" has a domain of numbers, which has no effect beside its `{MARKER}` marker"
        return fault, "to check the strings, convert to `native` and state `parses_as`"
    return None


class _Reader:
    def __init__(self, message: Tfmd.Schema, source: SourceFile) -> None:
        self.used_domains: set[str] = set()
        self._shared: dict[str, tuple[str, int, Any]] = {}
        for kind in to_facts.SHARED_DOMAINS:
            for index, domain in enumerate(getattr(message, kind)):
                first = self._shared.setdefault(domain.name, (kind, index, domain))
                if domain.name and (first[0] != kind or first[2] != domain):
                    fault = f"the shared domain {quoted(domain.name)} has two different definitions"
                    advice = "remove or rename one of them"
                    source.note("schema.duplicate_domain", fault, advice, (kind, index))

    def columns(
        self, features: Iterable[Tfmd.Feature], path: FieldPath, outer: Definition
    ) -> list[ColumnSchema]:
        defined = ((outer.inside((*path, i), one.name), one) for i, one in enumerate(features))
        return without_duplicates(
            (definition, self._column(one, definition)) for definition, one in defined
        )

    def _column(self, feature: Tfmd.Feature, definition: Definition) -> ColumnSchema | None:
        fields = self.columns(
            feature.struct_domain.feature, ("struct_domain", "feature"), definition
        )
        if feature.HasField("struct_domain"):
            feature.struct_domain.ClearField("feature")
        shared = feature.HasField("domain") and feature.domain in self._shared
        domain_path = (*definition.path, feature.WhichOneof("domain_info") or "")
        if shared:
            self.used_domains.add(feature.domain)
            kind, index, domain = self._shared[feature.domain]
            getattr(feature, kind).CopyFrom(domain)
            domain_path = (kind, index)
        paths = definition.source.paths(domain_path, _DOMAIN_FACTS)
        paths |= definition.source.paths(definition.path, _COLUMN_FACTS)
        try:
            extras = take_extras(feature.annotation)
            facts = marker.refined(
                to_facts.feature_facts(feature, extras), extras.get(MARKER), Tfmd.Feature
            )
        except (TypeError, ValueError, RecursionError) as error:
            _reject(definition, error)
            return None
        if no_effect := _domain_without_effect(feature, facts, marked=MARKER in extras):
            definition.note("schema.no_effect", *no_effect, domain_path)
        for kind in ("int_domain", "float_domain") if "parses_as" in facts else ():
            if not getattr(feature, kind).is_categorical:
                feature.ClearField(kind)  # As a spelling, the domain would outlive `parses_as`.
        spelling = TfmdSpelling(feature=feature, shared_domain=shared).SerializeToString()
        column = make_column(
            definition, facts | {"fields": fields}, paths, dialect="tfmd", tfmd_spelling=spelling
        )
        if column and extras.get("is_ragged") and column.is_list and not column.is_ragged:
            fault = f" is marked as ragged, but its shape is {column.shape}"
            definition.note("schema.ragged_fixed", fault, "the length counts", paths.get("shape"))
        return column
