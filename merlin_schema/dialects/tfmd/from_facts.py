"""Writing facts in the standard fields, as nearly as those can hold them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import ElementType
from merlin_schema.model.messages import INT64_RANGE
from merlin_schema.model.tags import Tags, tag_name
from merlin_schema.model.values import DriftLimits
from merlin_schema.v1.tfmd_pb2 import Tfmd

_TYPES = {
    **dict.fromkeys((ElementType.Bool, ElementType.Int, ElementType.UInt), Tfmd.INT),
    **dict.fromkeys((ElementType.String, ElementType.Binary), Tfmd.BYTES),
    ElementType.Float: Tfmd.FLOAT,
    ElementType.Struct: Tfmd.STRUCT,
}


def plain_feature(column: ColumnSchema) -> Tfmd.Feature:
    """Return the feature for a column, without Merlin's keys, the marker or a struct's fields."""
    notes = {"tag": [tag_name(tag) for tag in column.tags]}
    notes["comment"] = [column.description] if column.description else []
    min_mass = column.min_allowed_fraction
    distinct = {"min": column.min_distinct, "max": column.max_distinct}
    fields: dict[str, Any] = {
        "type": _TYPES.get(column.dtype.element_type),
        "annotation": notes,
        "presence": _presence(column),
        "deprecated": column.deprecated or None,
        "distribution_constraints": {"min_domain_mass": min_mass} if min_mass < 1 else None,
        "unique_constraints": _if_any(distinct),
        "drift_comparator": _comparator(column.drift),
        "skew_comparator": _comparator(column.skew),
        "in_environment": column.in_environments,
        "not_in_environment": column.not_in_environments,
    }
    feature = Tfmd.Feature(**fields, **_shape(column), **_domain(column))
    feature.MergeFromString(column.tfmd_fields)
    feature.name = column.name
    if column.fields:
        feature.struct_domain.SetInParent()
    return feature


def plain_table(facts: Mapping[str, Any]) -> Tfmd.Schema:
    """Return the schema for the stated facts of a table, without features or the marker."""
    ratios = {f"{end}_fraction_threshold": facts.get(f"{end}_row_ratio") for end in ("min", "max")}
    rows = {
        "num_examples_drift_comparator": _if_any(ratios),
        "min_examples_count": facts.get("min_rows"),
        "max_examples_count": facts.get("max_rows"),
    }
    fields: dict[str, Any] = {
        "annotation": {"comment": [facts["description"]]} if "description" in facts else None,
        "dataset_constraints": _if_any(rows),
        "default_environment": facts.get("default_environments"),
    }
    schema = Tfmd.Schema(**fields)
    schema.MergeFromString(facts.get("tfmd_fields", b""))
    schema.ClearField("feature")
    return schema


def _if_any(fields: dict[str, Any]) -> dict[str, Any] | None:
    return fields if any(value is not None for value in fields.values()) else None


def _presence(column: ColumnSchema) -> dict[str, Any] | None:
    fraction, count = column.min_non_null_fraction, column.min_non_null_count
    if fraction or count:
        return {"min_fraction": fraction or None, "min_count": count or None}
    return {"min_fraction": 0.0} if column.optional else None


def _comparator(limits: DriftLimits) -> dict[str, Any] | None:
    source = {"type": "QUANTILES"} if limits.histogram == "quantiles" else None
    divergence = {"threshold": limits.jensen_shannon, "source": source}
    return _if_any(
        {
            "infinity_norm": _if_any({"threshold": limits.l_infinity}),
            "jensen_shannon_divergence": _if_any(divergence),
        }
    )


def _shape(column: ColumnSchema) -> dict[str, Any]:
    dims = column.shape.list_dims
    counts = [{"min": dim.min or None, "max": dim.max} for dim in dims]
    if len(dims) == 1:
        return {"value_count": counts[0]}
    if dims and (column.is_ragged or not column.allow_flat):
        return {"value_counts": {"value_count": counts}}
    return {} if column.shape.is_unknown else {"shape": {"dim": [{"size": d.min} for d in dims]}}


def _domain(column: ColumnSchema) -> dict[str, Any]:
    kind = _TYPES.get(column.dtype.element_type)
    categorical = Tags.CATEGORICAL in column.tags or None
    ends = {"min": column.min, "max": column.max}
    named = {"name": column.domain_name}
    strings = [value for value in column.allowed_values or () if isinstance(value, str)]
    parsed = column.parses_as if kind == Tfmd.BYTES else None
    if strings or (kind == Tfmd.BYTES and not (parsed or _if_any(ends))):
        return {"string_domain": _if_any({**named, "value": strings or None})}
    if kind == Tfmd.FLOAT or parsed == "float32" or (column.float32_bounds and not parsed):
        refused = {"disallow_nan": not column.allow_nan, "disallow_inf": not column.allow_infinity}
        bounds = {end: _float32(value) for end, value in ends.items()}
        stated = named | bounds | {k: v or None for k, v in refused.items()}
        return {"float_domain": stated if parsed else _if_any(stated)}
    whole = {e: v if isinstance(v, int) and v in INT64_RANGE else None for e, v in ends.items()}
    domain = named | whole if parsed else _if_any(named | whole)
    return {"int_domain": domain and domain | {"is_categorical": categorical}}


def _float32(bound: Any) -> float | None:
    if not isinstance(bound, int | float):
        return None
    fits = abs(bound) <= float(np.finfo(np.float32).max) or abs(bound) == float("inf")
    return float(np.float32(bound)) if fits else None
