"""What the standard fields and Merlin's keys state, as arguments of `ColumnSchema` and `Schema`.

Each function removes the fields that it reads from a copy of the message. The remainder becomes
the fact `tfmd_fields`, so that saving keeps it.
"""

import json
from collections.abc import Collection, Mapping
from typing import Any, TypeAlias, TypeVar

from google.protobuf.message import Message

from merlin_schema.dialects.tfmd.merlin_keys import MARKER, MERLIN_KEYS, with_ints
from merlin_schema.model.values import DriftLimits
from merlin_schema.v1.tfmd_pb2 import Tfmd

Facts: TypeAlias = dict[str, Any]
_Dim: TypeAlias = tuple[Any, Any]
M = TypeVar("M", bound=Message)

SHARED_DOMAINS = ("string_domain", "float_domain", "int_domain")

_PARSES_AS = {"int_domain": "int64", "float_domain": "float32"}
_ANY_LENGTH: _Dim = (0, None)
_UNUSED_STAGES = (Tfmd.PLANNED, Tfmd.ALPHA, Tfmd.DEPRECATED, Tfmd.DEBUG_ONLY, Tfmd.DISABLED)
# These say nothing once their parts are taken. Others, such as `image_domain {}`, always do.
_CONTAINERS = {
    *("annotation", "dataset_constraints", "distribution_constraints", "unique_constraints"),
    *("int_domain", "float_domain", "string_domain", "struct_domain"),
    *("drift_comparator", "skew_comparator", "infinity_norm", "jensen_shannon_divergence"),
    "num_examples_drift_comparator",
}


def copied(message: M) -> M:
    """Return a deep copy of a message."""
    twin = type(message)()
    twin.CopyFrom(message)
    return twin


def drop_domains(schema: Tfmd.Schema, names: Collection[str | None]) -> None:
    """Remove the shared domains with these names."""
    for domains in (getattr(schema, kind) for kind in SHARED_DOMAINS):
        for index in reversed(range(len(domains))):
            if domains[index].name in names:
                del domains[index]


def feature_facts(feature: Tfmd.Feature, extras: Mapping[str, Any]) -> Facts:
    """Return what a feature and the object from its `extra_metadata` state, without the marker."""
    rest = copied(feature)
    description, commented = _comments(rest.annotation)
    extras = {**extras, **commented}
    tags = _take_all(rest.annotation, "tag")
    mass = _take(rest.distribution_constraints, "min_domain_mass")
    facts = {
        "name": _take(rest, "name"),
        "description": description or None,
        "properties": {k: v for k, v in extras.items() if k not in (*MERLIN_KEYS, MARKER)},
        **_domain(rest, extras),
        **_type(rest, extras, is_struct=feature.HasField("struct_domain")),
        **_shape(rest, extras, tagged="list" in map(str.lower, tags)),
        **_presence(rest),
        "min_allowed_fraction": None if mass == 1 else mass,
        "min_distinct": _take(rest.unique_constraints, "min"),
        "max_distinct": _take(rest.unique_constraints, "max"),
        "in_environments": _take_names(rest, "in_environment"),
        "not_in_environments": _take_names(rest, "not_in_environment"),
        "drift": _limits(rest.drift_comparator),
        "skew": _limits(rest.skew_comparator),
    }
    unused = _take(rest, "lifecycle_stage") in _UNUSED_STAGES
    facts["deprecated"] = _take(rest, "deprecated") or unused or None
    if facts.pop("categorical", False) and "categorical" not in tags:
        tags.append("categorical")
    facts |= {"tags": tags, "tfmd_fields": _remainder(rest)}
    return _stated(facts | _implied_by_domain(feature, rest, extras.get(MARKER)))


def table_facts(schema: Tfmd.Schema) -> Facts:
    """Return what a schema without features states about the whole table."""
    rest = copied(schema)
    alone = len(rest.annotation.comment) == 1 and rest.annotation.comment[0]
    ratios = rest.dataset_constraints.num_examples_drift_comparator
    facts = {
        "description": _take_all(rest.annotation, "comment")[0] if alone else None,
        "min_rows": _take(rest.dataset_constraints, "min_examples_count"),
        "max_rows": _take(rest.dataset_constraints, "max_examples_count"),
        "min_row_ratio": _take_ratio(ratios, "min_fraction_threshold"),
        "max_row_ratio": _take_ratio(ratios, "max_fraction_threshold"),
        "default_environments": _take_names(rest, "default_environment"),
    }
    return _stated(facts | {"tfmd_fields": _remainder(rest)})


def _stated(facts: Facts) -> Facts:
    return {name: value for name, value in facts.items() if value is not None}


def _take(message: Message, name: str) -> Any:
    if not message.HasField(name):
        return None
    value = getattr(message, name)
    value = copied(value) if isinstance(value, Message) else value
    message.ClearField(name)
    return value


def _take_ratio(message: Message, name: str) -> float | None:
    """A ratio that the model cannot hold stays where it is, and `drift` reports it as unchecked."""
    return _take(message, name) if 0 <= getattr(message, name) < float("inf") else None


def _take_all(message: Message, name: str) -> list[Any]:
    values = list(getattr(message, name))
    if values:
        message.ClearField(name)
    return values


def _take_names(message: Message, name: str) -> tuple[str, ...] | None:
    return tuple(dict.fromkeys(_take_all(message, name))) or None


def _remainder(message: Message) -> bytes | None:
    for field, value in message.ListFields():
        if field.name in _CONTAINERS and isinstance(value, Message) and not _remainder(value):
            message.ClearField(field.name)
    return message.SerializeToString(deterministic=True) or None


def _comments(annotation: Tfmd.Annotation) -> tuple[str, Facts]:
    """Return the description, and the properties that Transformers4Rec keeps in comments."""
    lines = []
    properties: Facts = {}
    for comment in _take_all(annotation, "comment"):
        try:
            value = with_ints(json.loads(comment)) if comment.startswith("{") else None
        except (ValueError, RecursionError):
            value = None
        if isinstance(value, dict):
            properties |= value
        else:
            lines.append(comment)
    return "\n".join(lines), properties


def _type(feature: Tfmd.Feature, extras: Mapping[str, Any], *, is_struct: bool) -> Facts:
    kind = _take(feature, "type")
    if kind == Tfmd.BYTES:
        return {"dtype": "string", "open_width": True}
    if kind == Tfmd.STRUCT or (is_struct and not kind):
        return {"dtype": "struct"}
    if kind not in (Tfmd.INT, Tfmd.FLOAT):
        if kind:
            feature.type = kind  # A type that is newer than our declaration.
        return {}
    family, bits = "int" if kind == Tfmd.INT else "float", extras.get("dtype_item_size")
    # There is no float8: somebody has changed the type of one of our int8 columns.
    if bits is None or (family == "float" and bits == 8 and MARKER in extras):
        return {"dtype": f"{family}64", "open_width": True}
    if not isinstance(bits, int):
        raise ValueError(f"dtype_item_size must be a number of bits, not {bits!r}")
    return {"dtype": f"{family}{bits}"}


def _presence(feature: Tfmd.Feature) -> Facts:
    if (presence := _take(feature, "presence")) is None:
        return {}
    return {
        "min_non_null_fraction": presence.min_fraction or None,
        "min_non_null_count": presence.min_count or None,
        "optional": not (presence.min_fraction or presence.min_count) or None,
    }


def _limits(comparator: Tfmd.FeatureComparator) -> DriftLimits | None:
    divergence = comparator.jensen_shannon_divergence
    source = _take(divergence, "source")
    by_quantiles = source is not None and source.type == Tfmd.HistogramSelection.QUANTILES
    limits = DriftLimits(
        l_infinity=_take(comparator.infinity_norm, "threshold"),
        jensen_shannon=_take(divergence, "threshold"),
        histogram="quantiles" if by_quantiles else "standard",
    )
    return None if limits == DriftLimits() else limits


def _domain(feature: Tfmd.Feature, extras: Mapping[str, Any]) -> Facts:
    kind = feature.WhichOneof("domain_info")
    if kind == "bool_domain":
        return _bool_domain(feature)
    if kind not in ("int_domain", "float_domain", "string_domain"):
        return {}
    domain = getattr(feature, kind)
    # True and CATEGORICAL_YES are both 1.
    facts = {
        "domain_name": _take(domain, "name"),
        "categorical": _take(domain, "is_categorical") == 1,
    }
    if kind == "string_domain":
        return facts | {"allowed_values": _take_names(domain, "value")}
    low, high = _take(domain, "min"), _take(domain, "max")
    if kind == "float_domain":
        facts |= {
            "float32_bounds": (low, high) != (None, None) or None,
            "allow_nan": False if _take(domain, "disallow_nan") else None,
            "allow_infinity": False if _take(domain, "disallow_inf") else None,
        }
    elif low is None and (high or 0) > 0 and MARKER not in extras and extras.keys() & MERLIN_KEYS:
        low = 0  # Merlin's writer leaves zeros out.
    return facts | {"min": low, "max": high}


def _implied_by_domain(feature: Tfmd.Feature, rest: Tfmd.Feature, marker: Any) -> Facts:
    """Return what the kind of a feature's domain states about values of the feature's type.

    We also use a domain just to hold a range, so in our own files only the marker can say more.
    """
    kind = feature.WhichOneof("domain_info") or ""
    if feature.type == Tfmd.BYTES:
        is_meant = marker is None or (isinstance(marker, dict) and "parses_as" in marker)
        return {"parses_as": _PARSES_AS.get(kind)} if is_meant else {}
    if marker is not None or feature.type == Tfmd.INT:
        return {}
    if feature.type == Tfmd.FLOAT and kind != "int_domain":
        return {"allow_nan": False} if kind == "bool_domain" else {}
    if kind not in _PARSES_AS:
        return {}
    getattr(rest, kind).SetInParent()  # No fact says this, so `check` has to report it.
    return {"tfmd_fields": rest.SerializeToString(deterministic=True)}


def _bool_domain(feature: Tfmd.Feature) -> Facts:
    domain = feature.bool_domain
    values: tuple[Any, ...] = (0, 1)
    if feature.type not in (Tfmd.INT, Tfmd.FLOAT):
        words = (value for field, value in domain.ListFields() if field.name != "name")
        if not (values := tuple(dict.fromkeys(words))):
            return {}
    return {"allowed_values": values, "domain_name": _take(_take(feature, "bool_domain"), "name")}


def _shape(feature: Tfmd.Feature, extras: Mapping[str, Any], *, tagged: bool) -> Facts:
    flagged = bool(tagged or extras.get("is_list") or extras.get("is_ragged"))
    noted = _noted_dims(extras)
    kind = feature.WhichOneof("shape_type")
    levels = _levels(_take(feature, kind)) if kind else None
    if levels is None:
        if noted and MARKER in extras:  # We wrote the lengths in a field, so they were deleted.
            noted[1:] = [_ANY_LENGTH] * len(noted[1:])
        return {"dims": noted or None}
    rows, *inner = noted or [_ANY_LENGTH]
    if kind == "value_count":  # It describes only the outermost list.
        levels += inner[1:]
    if levels == [(1, 1)] and not flagged:
        levels = []
    flat = kind == "shape" and len(levels) > 1 and all(low == high for low, high in levels)
    if len(levels) == 1 and not flagged:
        flat = levels[0][0] <= 1 and levels[0][1] != 0
    return {"dims": [rows, *levels], "allow_flat": flat or None}


def _levels(stated: Any) -> list[_Dim] | None:
    if isinstance(stated, Tfmd.FixedShape):
        sizes = (dim.size if dim.HasField("size") else -1 for dim in stated.dim)
        return [_ANY_LENGTH if size == -1 else (size, size) for size in sizes]
    counts = [stated] if isinstance(stated, Tfmd.ValueCount) else stated.value_count
    return [(count.min, count.max if count.HasField("max") else None) for count in counts] or None


def _noted_dims(extras: Mapping[str, Any]) -> list[_Dim]:
    """Return the axes that Merlin's keys give, rows first; none if the shape is unknown."""
    dims = extras.get("_dims")
    if not dims:
        if extras.get("is_list") or extras.get("is_ragged"):
            return [_ANY_LENGTH, _ANY_LENGTH]
        return [_ANY_LENGTH] if dims is None and "is_list" in extras else []
    pairs = [d if isinstance(d, list) else [d, d] for d in dims] if isinstance(dims, list) else [[]]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError("_dims is a list with a length or a [min, max] pair for each axis")
    return [(_count(low) or 0, _count(high)) for low, high in pairs]


def _count(value: Any) -> Any:
    return (
        min(int(value), 2**63 - 1) if isinstance(value, float) and 2**53 < value < 2**64 else value
    )
