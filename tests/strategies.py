"""Hypothesis strategies for schemas that reach every fact of the model, coherent or not."""

import datetime

from hypothesis import strategies as st

from merlin_schema import (
    ColumnSchema,
    DriftLimits,
    ForeignKey,
    Policy,
    Rule,
    Schema,
    Tags,
    TagSet,
    dtypes,
)
from merlin_schema.model.dtype import ElementType
from merlin_schema.v1.tfmd_pb2 import Tfmd

texts = st.text(max_size=6) | st.sampled_from(
    ['a "b"', "it's\\n", "# no comment", "line\r\nend", '{"a": 1}', "é\u2028😀\x00", "list"]
)
names = st.sampled_from("abcdef") | texts
counts = st.integers(0, 5) | st.sampled_from([2**53 + 1, 2**63 - 1])
fractions = st.sampled_from([0.0, 0.1, 1.0]) | st.floats(0, 1)
integers = st.integers(-5, 5) | st.sampled_from([2**53 + 1, -(2**63), 2**63, 2**64 - 1, 10**30])
floats = st.sampled_from([0.1, 2.0, -0.0, 1e300]) | st.floats(allow_nan=False)
decimals = st.decimals(-(10**20), 10**20, places=2)
numbers = integers | floats | decimals
zones = st.sampled_from([datetime.UTC, datetime.timezone(datetime.timedelta(minutes=-330))])
units = st.sampled_from(["s", "ms", "us", "ns"])

_PLAIN_TYPES = [value for value in vars(dtypes).values() if isinstance(value, dtypes.DType)]
all_dtypes = st.one_of(
    st.sampled_from([dtypes.int64, dtypes.float64, dtypes.string, dtypes.struct]),
    st.sampled_from(_PLAIN_TYPES),
    st.builds(dtypes.decimal, st.sampled_from([8, 38, 76]), st.integers(0, 4)),
    st.builds(dtypes.time, units) | st.builds(dtypes.duration, units),
    st.builds(dtypes.timestamp, units, st.sampled_from([None, "UTC", "Europe/Paris", "+05:30"])),
)

_lengths = st.one_of(
    st.none(),
    counts,
    st.tuples(counts, st.none()),
    st.tuples(counts, counts).map(sorted),
)
shapes = st.one_of(
    st.sampled_from([None, (None,), (None, 1), (None, 2, 3)]),
    st.lists(_lengths, min_size=1, max_size=4),
)

tags = st.lists(st.sampled_from(Tags) | texts, max_size=4).map(
    lambda listed: _without_conflicts(listed)
)

_keys = texts | st.sampled_from(["_dims", "is_list", "dtype_item_size", "merlin_schema", "@type"])
_json = st.recursive(
    st.none() | st.booleans() | integers | st.just(10**400) | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_keys, inner, max_size=3),
    max_leaves=5,
)
_histograms = st.sampled_from(["standard", "quantiles", "shared"])
_limits = st.builds(DriftLimits, *[st.none() | fractions] * 3, _histograms)
_environments = st.lists(st.sampled_from(["TRAINING", "SERVING", ""]), max_size=2)


def _kept(kind, *messages):
    return st.sampled_from([kind(**m).SerializeToString(deterministic=True) for m in messages])


_COLUMN_FACTS = {
    "tags": tags,
    "properties": st.dictionaries(_keys, _json, max_size=3),
    "description": texts,
    "domain_name": names,
    "pattern": st.sampled_from(["", r"\d+", "[a-z]*"]),
    "order": st.sampled_from(["ascending", "descending"]),
    "parses_as": st.sampled_from(["int64", "float32"]),
    **dict.fromkeys(("min_allowed_fraction", "min_non_null_fraction"), fractions),
    **dict.fromkeys(("min_string_length", "max_string_length", "min_non_null_count"), counts),
    **dict.fromkeys(("min_distinct", "max_distinct"), counts),
    **dict.fromkeys(("allow_flat", "unique", "optional", "deprecated"), st.just(True)),
    **dict.fromkeys(("allow_null_elements", "allow_nan", "allow_infinity"), st.just(False)),
    **dict.fromkeys(("in_environments", "not_in_environments"), _environments),
    **dict.fromkeys(("drift", "skew"), _limits),
    "unevaluated": st.lists(texts, max_size=2),
    "tfmd_fields": _kept(
        Tfmd.Feature,
        {"image_domain": {}},
        {"domain": "a"},
        {"int_domain": {}},
        {"group_presence": {"required": True}},
        {"float_domain": {"is_embedding": True, "embedding_dim": 8}},
        {"annotation": {"extra_metadata": [{"type_url": "x/shop.Note", "value": b"\xff"}]}},
    ),
}
_groups = st.lists(st.lists(names, min_size=1, max_size=3), max_size=2)
_TENSORS = Tfmd.TensorRepresentationGroup(tensor_representation={"x": Tfmd.TensorRepresentation()})
_rule_names = st.sampled_from(["a", "b-2", "_"])
_conditions = st.sampled_from(["a > b", '"é" IS NULL', "c = 'it''s\n'", "max(d) > 0", "", "a >"])
_notes = {"where": st.none() | _conditions, "description": texts}
_rules = st.one_of(
    st.builds(Rule, _rule_names, each_row=_conditions, **_notes),
    st.builds(Rule, _rule_names, table=_conditions, **_notes),
    st.builds(Rule, _rule_names, table=_conditions, group_by=names, min_group_rows=counts),
)
_foreign_keys = st.lists(names, min_size=1, max_size=2, unique=True).map(
    lambda key: ForeignKey(key, "other", key[::-1])
)
_policies = st.builds(
    Policy,
    st.sampled_from(["value.min", "value.null", "custom.a", "table.reference", "?"]),
    column=st.none() | names,
    max_failing_fraction=st.none() | fractions,
    max_failing_rows=st.none() | counts,
    severity=st.sampled_from(["error", "warning"]),
)
_TABLE_FACTS = {
    **dict.fromkeys(("name", "version", "description", "owner"), texts),
    "properties": _COLUMN_FACTS["properties"],
    "rules": st.lists(_rules, max_size=2, unique_by=lambda rule: rule.name),
    "foreign_keys": st.lists(_foreign_keys, max_size=2),
    "policies": st.lists(_policies, max_size=2),
    **dict.fromkeys(("min_rows", "max_rows"), counts),
    **dict.fromkeys(("min_row_ratio", "max_row_ratio"), st.floats(0, 10)),
    **dict.fromkeys(("unique_keys", "equal_lengths"), _groups),
    "allow_undeclared": st.just(False),
    "default_environments": _environments,
    "unevaluated": st.lists(texts, max_size=2),
    "tfmd_fields": _kept(
        Tfmd.Schema,
        {"string_domain": [{"name": "a", "value": ["x"]}]},
        {"annotation": {"tag": ["t"], "comment": ["one", "two"]}},
        {"tensor_representation_group": dict.fromkeys(("b", ""), _TENSORS)},
    ),
}


def _without_conflicts(listed):
    kept = TagSet()
    for tag in listed:
        kept = kept.override(tag)
    return kept


def _some_of(draw, facts, most):
    chosen = draw(st.lists(st.sampled_from(list(facts)), unique=True, max_size=most))
    return {name: draw(facts[name]) for name in chosen}


def _bounds(dtype):
    return {
        ElementType.Date: st.dates(),
        ElementType.Time: st.times(),
        ElementType.Duration: st.timedeltas(),
        ElementType.DateTime: st.datetimes(timezones=zones if dtype.zone else st.none()),
    }.get(dtype.element_type, numbers)


def _values(dtype):
    return {
        ElementType.Bool: st.booleans(),
        ElementType.String: texts,
        ElementType.Binary: st.binary(max_size=4),
    }.get(dtype.element_type, _bounds(dtype))


@st.composite
def columns(draw, depth=2):
    """Any column, with structs nested to `depth`."""
    dtype = draw(all_dtypes)
    facts = _some_of(draw, _COLUMN_FACTS, 8)
    typed = dict.fromkeys(("min", "max"), _bounds(dtype))
    typed["allowed_values"] = st.lists(_values(dtype), max_size=3)
    if not dtype.is_temporal:
        typed["float32_bounds"] = st.just(True)
    if dtype in (dtypes.int64, dtypes.float64, dtypes.string):
        typed["open_width"] = st.just(True)
    if dtype == dtypes.struct and depth:
        facts["fields"] = draw(_column_lists(depth - 1, 2))
    facts |= _some_of(draw, typed, 4)
    return ColumnSchema(draw(names), dtype=dtype, dims=draw(shapes), **facts)


def _column_lists(depth, most):
    return st.lists(columns(depth), max_size=most, unique_by=lambda column: column.name)


@st.composite
def schemas(draw):
    """Any schema. Its columns come in any order. Some have all the facts of a table at once."""
    facts = st.fixed_dictionaries(_TABLE_FACTS) if draw(st.integers(0, 5)) == 5 else None
    stated = _some_of(draw, _TABLE_FACTS, 4) if facts is None else draw(facts)
    return Schema(draw(_column_lists(2, 4)), **stated)
