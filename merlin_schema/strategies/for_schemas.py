"""Strategies for schemas that pass lint, and that a small table can meet."""

import datetime
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from hypothesis import strategies as st

from merlin_schema import dtypes as types
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, ElementType, is_text
from merlin_schema.model.schema import Schema
from merlin_schema.model.shapes import as_count
from merlin_schema.model.tags import Tags
from merlin_schema.sampling.bounds import type_limits
from merlin_schema.sampling.sampler import Sampler

Facts = Mapping[str, st.SearchStrategy[Any]]

_ROWS = 3  # Every schema can be met with so many rows, and with real values in each of them.
_DTYPES = (
    *("int64", "string", "float32", "bool", "int32", "float64", "string", "struct", "binary"),
    *("int8", "int16", "uint8", "uint16", "uint32", "uint64", "float16", "date", "decimal(8, 2)"),
    *("decimal(38, 18)", "decimal(76, 4)", "time[s]", "time[ns]", "duration[ms]", "duration[ns]"),
    *("timestamp[us]", "timestamp[s]", "timestamp[ms, UTC]", "timestamp[ns, +05:30]"),
)
_PATTERNS = (
    r"[a-z]+",
    r"\d{3}-\d{2}",
    r"(?i)sku_[0-9a-f]{4}",
    r"red|green|blue",
    r"\pL*",
    r"(?s).?",
)
_NAMES = ("a", "b", "c", "item_id", "price", "with space", "dotted.name", "é", 'a "b"', "<b>")
_ANY_NAME = st.sampled_from(_NAMES) | st.text(min_size=1, max_size=6)
_LENGTHS = (None, (1, 4), 2, (0, 2), (1, None), 1, (0, 20))
_TAGS = (Tags.USER, Tags.ITEM, Tags.CONTEXT, Tags.TARGET, "own tag")
_TIMES = datetime.datetime(1700, 1, 1), datetime.datetime(2200, 1, 1)
_SHARES = (0.5, 0.9, 0.1)
_COMMON_FACTS = ("range", "pattern", "min_non_null_fraction", "allow_nan", "allow_null_elements")
_TABLE_FACTS: Facts = {
    "min_rows": st.integers(0, _ROWS),
    "max_rows": st.integers(_ROWS, 1000),
    "allow_undeclared": st.just(False),
    "name": st.text(max_size=8),
}


@st.composite
def columns(
    draw: st.DrawFn,
    *,
    name: str | None = None,
    dtypes: Sequence[Any] | None = None,
    max_depth: int = 2,
) -> ColumnSchema:
    """Return a strategy for columns with any mix of rules that values can meet.

    Args:
        name: The column's name. By default it is drawn, and may be odd.
        dtypes: The types to choose from. By default, every family.
        max_depth: The most levels of lists and structs. With 0, each row holds a single value.
    """
    chosen = [types.dtype(each) for each in (_DTYPES if dtypes is None else dtypes)]
    if not as_count(max_depth, "max_depth"):
        chosen = [each for each in chosen if each != types.struct]
    if not chosen:
        raise ValueError("dtypes leaves no type to choose from")
    dtype = draw(st.sampled_from(chosen))
    depth = max_depth - (dtype == types.struct)
    levels = draw(st.sampled_from([n for n in (0, 0, 0, 1, 1, *range(2, depth + 1)) if n <= depth]))
    dims = [None, *(draw(st.sampled_from(_LENGTHS)) for _ in range(levels))]
    facts: dict[str, Any] = {}
    if dtype == types.struct:
        names = draw(st.lists(st.sampled_from(_NAMES), min_size=1, max_size=3, unique=True))
        inner, left = None if set(chosen) == {dtype} else chosen, depth - levels
        facts["fields"] = [draw(columns(name=n, dtypes=inner, max_depth=left)) for n in names]
    name = draw(_ANY_NAME) if name is None else name
    column = ColumnSchema(name, dtype=dtype, dims=dims, **facts)
    options = _facts(column)
    weighted = [fact for fact in options for _ in range(4 if fact in _COMMON_FACTS else 1)]
    for fact in dict.fromkeys(draw(st.lists(st.sampled_from(weighted), max_size=6))):
        value = draw(options[fact])
        stricter = column.with_facts(**(value if isinstance(value, dict) else {fact: value}))
        column = stricter if _can_be_met(Schema([stricter])) else column
    return column


@st.composite
def schemas(
    draw: st.DrawFn,
    *,
    min_columns: int = 1,
    max_columns: int = 5,
    dtypes: Sequence[Any] | None = None,
    max_depth: int = 2,
) -> Schema:
    """Return a strategy for schemas that pass `lint` and that a table of three rows can meet.

    Args:
        min_columns: The fewest columns.
        max_columns: The most columns.
        dtypes: The types to choose from. By default, every family.
        max_depth: The most levels of lists and structs. With 0, each row holds single values.
    """
    each = columns(dtypes=dtypes, max_depth=max_depth)
    schema = Schema()
    for column in draw(st.lists(each, min_size=min_columns, max_size=max_columns)):
        while column.name in schema:
            column = column.with_name(f"{column.name}{len(schema)}")
        schema[column.name] = column
    options = dict(_TABLE_FACTS)
    scalars = [c.name for c in schema if not c.is_list and c.dtype != types.struct]
    lists = [c.name for c in schema if c.is_list]
    for fact, names, fewest in (("unique_keys", scalars, 1), ("equal_lengths", lists, 2)):
        if len(names) >= fewest:
            group = st.lists(st.sampled_from(names), min_size=fewest, max_size=3, unique=True)
            options[fact] = st.lists(group, min_size=1, max_size=2)
    for fact, values in options.items():
        if draw(st.integers(0, 2)) == 2:
            stricter = schema.with_facts(**{fact: draw(values)})
            schema = stricter if _can_be_met(stricter) else schema
    return schema


def _can_be_met(schema: Schema) -> bool:
    try:
        return not Sampler(schema, _ROWS, 0, None).notes
    except ValueError:
        return False


def _facts(column: ColumnSchema) -> Facts:
    """Return the facts that suit a column. A dict stands for several that go together."""
    dtype = column.dtype
    kinds = [Tags.CONTINUOUS] if dtype.is_numeric else []
    kinds += [Tags.CATEGORICAL] if dtype.is_integer or is_text(dtype) else []
    facts: dict[str, st.SearchStrategy[Any]] = {
        "min_non_null_fraction": st.sampled_from([1.0, 1.0, *_SHARES]),
        "min_non_null_count": st.integers(1, _ROWS),
        "tags": st.tuples(st.sampled_from([*kinds, *_TAGS]), st.sampled_from(_TAGS)),
        "optional": st.just(True),
    }
    if column.is_list:
        facts["allow_null_elements"] = st.just(False)
    if dtype in (types.struct, types.unknown):
        return facts
    listed = st.lists(_values(dtype), min_size=1, max_size=5)
    share = st.sampled_from([1.0, 1.0, 1.0, *_SHARES])
    facts |= {
        "allowed": st.fixed_dictionaries({"allowed_values": listed, "min_allowed_fraction": share}),
        "unique": st.just(True),
        "min_distinct": st.integers(1, _ROWS),
        "max_distinct": st.integers(1, 20),
    }
    if column.is_list:
        facts["order"] = st.sampled_from(["ascending", "descending"])
    if dtype in (types.int64, types.float64, types.string):
        facts["open_width"] = st.just(True)
    if dtype.is_float:
        facts |= dict.fromkeys(("allow_nan", "allow_infinity"), st.just(False))
        facts["float32_bounds"] = _ranges(st.floats(-1e4, 1e4), float32_bounds=True)
    if is_text(dtype):
        facts["pattern"] = st.sampled_from(_PATTERNS)
        facts |= {"min_string_length": st.integers(0, 6), "max_string_length": st.integers(0, 20)}
        facts["parses_as"] = st.sampled_from(["int64", "float32"])
    if dtype == types.string:
        facts["range"] = _ranges(st.integers(-1000, 1000))
    elif dtype.is_numeric or dtype.is_temporal:
        facts = {"range": _ranges(_values(dtype)), **facts}
    return facts


def _ranges(values: st.SearchStrategy[Any], **facts: Any) -> st.SearchStrategy[dict[str, Any]]:
    def bounds(ends: list[Any], stated: tuple[str, ...]) -> dict[str, Any]:
        both = {"min": min(ends), "max": max(ends)}
        return {end: both[end] if end in stated else None for end in both} | facts

    stated = st.sampled_from([("min", "max"), ("min",), ("max",)])
    return st.builds(bounds, st.lists(values, min_size=2, max_size=2), stated)


def _values(dtype: DType) -> st.SearchStrategy[Any]:
    """Return values of a dtype as a schema states them. Times are whole seconds."""
    if dtype.is_integer:
        return st.integers(0, 100) | st.integers(*type_limits(dtype))
    if dtype.is_float:
        width: Any = dtype.element_size
        return st.floats(-100, 100) | st.floats(*type_limits(dtype), width=width)
    if dtype.precision:
        return st.integers(*type_limits(dtype)).map(lambda n: Decimal(f"{n}E{-(dtype.scale or 0)}"))
    moments = st.datetimes(*_TIMES).map(lambda moment: moment.replace(microsecond=0))
    zone = datetime.UTC if dtype.zone else None
    by_family: dict[ElementType, st.SearchStrategy[Any]] = {
        ElementType.Bool: st.booleans(),
        ElementType.String: st.text(max_size=6),
        ElementType.Binary: st.binary(max_size=6),
        ElementType.Date: st.dates(),
        ElementType.Time: moments.map(datetime.datetime.time),
        ElementType.DateTime: moments.map(lambda moment: moment.replace(tzinfo=zone)),
        ElementType.Duration: st.integers(-(10**9), 10**9).map(lambda n: datetime.timedelta(0, n)),
    }
    return by_family[dtype.element_type]
