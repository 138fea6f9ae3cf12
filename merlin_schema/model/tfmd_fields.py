"""What columns and schemas keep without interpreting it: `tfmd` fields, and `unevaluated`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import UNKNOWN, DType, ElementType
from merlin_schema.model.schema import Schema

if TYPE_CHECKING:
    from google.protobuf.message import Message

# What describes data, or limits the difference between two tables. All else constrains one table.
_NOT_CONSTRAINTS = {
    "annotation",
    "dataset_constraints.num_examples_drift_comparator",
    "dataset_constraints.num_examples_version_comparator",
    "drift_comparator",
    "float_domain.embedding_type",
    "float_domain.is_embedding",
    "natural_language_domain.vocabulary",
    "represent_variable_length_as_ragged",
    "sequence_metadata",
    "skew_comparator",
    "tensor_representation_group",
    "validation_derived_source",
}
_JUDGED_BY_PART = {"int_domain", *(n.partition(".")[0] for n in _NOT_CONSTRAINTS if "." in n)}
_SHARED_DOMAINS = {"string_domain", "float_domain", "int_domain"}
UNEVALUATED_HELP = "checks report it as unchecked; restate it as a rule, or remove it"


def unevaluated(owner: ColumnSchema | Schema) -> list[str]:
    """Return the constraints that are kept but cannot be checked. `tfmd` fields go by name.

    A schema gives its own, not those of its columns.
    """
    return [*owner.unevaluated, *_unevaluated_fields(owner)]


def _unevaluated_fields(owner: ColumnSchema | Schema) -> list[str]:
    if not owner.tfmd_fields:
        return []
    from merlin_schema.v1.tfmd_pb2 import Tfmd

    if isinstance(owner, Schema):
        return list(_constraints(Tfmd.Schema.FromString(owner.tfmd_fields), _SHARED_DOMAINS))
    kept = Tfmd.Feature.FromString(owner.tfmd_fields)
    typed = [] if owner.dtype == UNKNOWN else unsuited_domains(owner, owner.dtype)
    return [*_constraints(kept, set()), *typed]


def unsuited_domains(column: ColumnSchema, dtype: DType) -> list[str]:
    """Return the kept `int_domain` or `float_domain`, unless all values of `dtype` are of its kind.

    A reader keeps such a domain, emptied, where the feature's type does not suit it.
    """
    if not column.tfmd_fields or dtype.is_integer or dtype.element_type is ElementType.Bool:
        return []
    from merlin_schema.v1.tfmd_pb2 import Tfmd

    kept = Tfmd.Feature.FromString(column.tfmd_fields)
    names = ["int_domain"] if dtype.is_numeric else ["int_domain", "float_domain"]
    return [name for name in names if kept.HasField(name) and not getattr(kept, name).ListFields()]


def unevaluated_limits(owner: ColumnSchema | Schema, skew: bool) -> list[str]:
    """Return the names of the kept fields that limit drift, or skew, in a way we cannot check."""
    if not owner.tfmd_fields:
        return []
    from merlin_schema.v1.tfmd_pb2 import Tfmd

    if isinstance(owner, Schema):
        kept = Tfmd.Schema.FromString(owner.tfmd_fields).dataset_constraints
        is_limited = not skew and kept.num_examples_drift_comparator.ListFields()
        return ["num_examples_drift_comparator"] if is_limited else []
    feature = Tfmd.Feature.FromString(owner.tfmd_fields)
    comparator = feature.skew_comparator if skew else feature.drift_comparator
    return ["normalized_abs_difference"] if comparator.HasField("normalized_abs_difference") else []


def has_version_comparator(schema: Schema) -> bool:
    """Return whether a schema keeps a `num_examples_version_comparator`, which nothing uses."""
    if not schema.tfmd_fields:
        return False
    from merlin_schema.v1.tfmd_pb2 import Tfmd

    kept = Tfmd.Schema.FromString(schema.tfmd_fields).dataset_constraints
    return bool(kept.num_examples_version_comparator.ListFields())


def undefined_domain(column: ColumnSchema) -> str | None:
    """Return the name of the shared domain that a column refers to and its file did not define."""
    if not column.tfmd_fields:
        return None
    from merlin_schema.v1.tfmd_pb2 import Tfmd

    kept = Tfmd.Feature.FromString(column.tfmd_fields)
    return kept.domain if kept.HasField("domain") else None


def _constraints(kept: "Message", unused: set[str]) -> Iterator[str]:
    for field, value in kept.ListFields():
        if field.name in unused:
            continue
        names = [field.name]
        if field.name in _JUDGED_BY_PART:
            names = [f"{field.name}.{part.name}" for part, _ in value.ListFields()]
        yield from (name for name in names if name not in _NOT_CONSTRAINTS)
