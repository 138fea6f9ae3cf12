"""Tables written as JSON, and their exact comparison.

    {"price": {"type": "float32", "values": [1.5, null, "NaN"], "chunks": [1, 2]}}

docs/reference/conformance-cases.md lists the types and how their values are spelled.
"""

import decimal
import math
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

_EXACT_IN_JSON = 2**53
_WORDS = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_SIMPLE = {
    **{
        name: pa.type_for_alias(name)
        for name in (
            *("null", "bool", "float32", "float64", "date64"),
            *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
            *("string", "large_string", "string_view", "binary", "large_binary", "binary_view"),
        )
    },
    "float16": pa.float16(),
    "date": pa.date32(),
}
_COMPOSED: dict[str, Callable[..., pa.DataType]] = {
    "decimal": lambda p, s: (pa.decimal128 if int(p) <= 38 else pa.decimal256)(int(p), int(s)),
    "time": lambda unit: pa.time32(unit) if unit in ("s", "ms") else pa.time64(unit),
    "timestamp": pa.timestamp,
    "duration": pa.duration,
    "fixed_binary": lambda size: pa.binary(int(size)),
    "list": lambda item: pa.list_(arrow_type(item)),
    "large_list": lambda item: pa.large_list(arrow_type(item)),
    "list_view": lambda item: pa.list_view(arrow_type(item)),
    "fixed_list": lambda item, size: pa.list_(arrow_type(item), int(size)),
    "dictionary": lambda item: pa.dictionary(pa.int32(), arrow_type(item)),
    "struct": lambda *fields: pa.struct(
        (name, arrow_type(kind)) for name, kind in (field.split(": ", 1) for field in fields)
    ),
}


def table_from_json(columns: Mapping[str, Mapping[str, Any]]) -> pa.Table:
    """Return the table whose columns each have a `type`, `values` and perhaps `chunks`.

    A column may `repeat` its values, and a `name` overrules its key, so that two can share one.
    """
    arrays = [
        _column(column["type"], column["values"] * column.get("repeat", 1), column.get("chunks"))
        for column in columns.values()
    ]
    return pa.table(arrays, [column.get("name", key) for key, column in columns.items()])


def arrow_type(name: str) -> pa.DataType:
    """Return the type with a name such as `int8`, `timestamp[ms, UTC]` or `list<float32>`."""
    if name in _SIMPLE:
        return _SIMPLE[name]
    parts = re.fullmatch(r"(\w+)[<(\[](.*)[>)\]]", name)
    if not parts or parts[1] not in _COMPOSED:
        examples = "int64, float32, string, date, timestamp[us] and list<int64>"
        raise ValueError(f"no type is called {name!r}; some that exist are {examples}")
    return _COMPOSED[parts[1]](*_arguments(parts[2]))


def is_list(kind: pa.DataType) -> bool:
    """Return whether a type is a list in any layout."""
    layouts = pa.ListType, pa.LargeListType, pa.FixedSizeListType
    return isinstance(kind, (*layouts, pa.ListViewType, pa.LargeListViewType))


def plain_type(kind: pa.DataType) -> pa.DataType:
    """Return a type without its layout: no dictionary, view, fixed size or 64-bit offsets."""
    if pa.types.is_dictionary(kind):
        return plain_type(kind.value_type)
    if is_list(kind):
        return pa.list_(plain_type(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct((field.name, plain_type(field.type)) for field in kind)
    if kind in (pa.large_string(), pa.string_view()):
        return pa.string()
    if kind in (pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(kind):
        return pa.binary()
    return pa.date32() if kind == pa.date64() else kind


def values_of(array: pa.Array | pa.ChunkedArray) -> list[Any]:
    """Return Python values that lose nothing: times are counts of their unit."""
    if isinstance(array, pa.ChunkedArray):
        return [value for chunk in array.chunks for value in values_of(chunk)]
    kind = array.type
    if pa.types.is_dictionary(kind):
        known = values_of(array.dictionary)
        return [None if code is None else known[code] for code in array.indices.to_pylist()]
    if is_list(kind):
        return [values_of(row.values) if row.is_valid else None for row in array]
    if pa.types.is_struct(kind):
        fields = dict(zip(kind.names, map(values_of, array.flatten()), strict=True))
        return [
            {name: values[row] for name, values in fields.items()} if valid else None
            for row, valid in enumerate(array.is_valid().to_pylist())
        ]
    if pa.types.is_temporal(kind):
        array = array.cast(plain_type(kind))
        array = array.view(_counts(array.type))
    return list((array.cast(pa.float32()) if kind == pa.float16() else array).to_pylist())


def assert_same_table(
    actual: pa.Table, expected: pa.Table, *, ordered: bool = True, tolerance: float = 0.0
) -> None:
    """Raise `AssertionError`, with the first difference, unless names, types and values agree.

    Layout and chunks are no difference. NaN equals NaN, and differs from null.

    Args:
        actual: What the implementation gave.
        expected: What the specification asks for.
        ordered: Whether the rows must come in the same order.
        tolerance: How far floats may differ: relative, or absolute for those below 1.
    """
    __tracebackhide__ = True
    names = expected.column_names
    if actual.column_names != names:
        raise AssertionError(f"the columns are {actual.column_names}, but should be {names}")
    for name, found, wanted in zip(names, actual.schema.types, expected.schema.types, strict=True):
        if plain_type(found) != plain_type(wanted):
            raise AssertionError(f"{name!r} has type {found}, but should have {wanted}")
    if len(actual) != len(expected):
        raise AssertionError(f"there are {len(actual)} rows, but should be {len(expected)}")
    pairs = zip(_rows(actual, ordered), _rows(expected, ordered), strict=True)
    for number, (found_row, wanted_row) in enumerate(pairs):
        for name, found, wanted in zip(names, found_row, wanted_row, strict=True):
            if not _same(found, wanted, tolerance):
                row = f"row {number}" if ordered else f"row {number} of the sorted rows"
                raise AssertionError(
                    f"{name!r} is {found!r} in {row}, but should be {wanted!r}\n"
                    f"  actual row    {found_row}\n  expected row  {wanted_row}"
                )


def _arguments(text: str) -> list[str]:
    """Split at the commas that no bracket encloses."""
    depths = accumulate((char in "<([") - (char in ">)]") for char in text)
    commas = [i for i, depth in enumerate(depths) if text[i] == "," and not depth]
    return [text[start + 1 : stop].strip() for start, stop in pairwise([-1, *commas, len(text)])]


def _column(name: str, values: Sequence[Any], chunks: Sequence[int] | None) -> pa.ChunkedArray:
    kind, cuts = arrow_type(name), [0, *accumulate(chunks or [len(values)])]
    if cuts[-1] != len(values):
        raise ValueError(f"chunks of {chunks} rows do not add up to {len(values)}")
    return pa.chunked_array([_array(kind, values[a:b]) for a, b in pairwise(cuts)], kind)


def _array(kind: pa.DataType, values: Sequence[Any]) -> pa.Array:
    nulls = pa.array([value is None for value in values], pa.bool_())
    if pa.types.is_dictionary(kind):
        return _array(kind.value_type, values).dictionary_encode()
    if pa.types.is_struct(kind):
        fields = [_array(f.type, [value and value[f.name] for value in values]) for f in kind]
        return pa.StructArray.from_arrays(fields, fields=list(kind), mask=nulls)
    if is_list(kind):
        return _lists(kind, values, nulls)
    if pa.types.is_floating(kind):
        numbers = np.array([_WORDS.get(v, v) if v is not None else 0 for v in values], float)
        return pa.array(
            numbers.astype(f"float{kind.bit_width}"), mask=np.array(nulls.tolist(), bool)
        )
    scalars = [None if value is None else _scalar(kind, value) for value in values]
    if pa.types.is_temporal(kind):
        return pa.array(scalars, _counts(kind)).view(kind)
    return pa.array(scalars, kind)


def _lists(kind: pa.DataType, values: Sequence[Any], nulls: pa.Array) -> pa.Array:
    size = getattr(kind, "list_size", 0)
    rows = [[None] * size if row is None else row for row in values]
    items = _array(kind.value_type, [item for row in rows for item in row])
    lengths = [len(row) for row in rows]
    offsets = [0, *accumulate(lengths)]
    if pa.types.is_fixed_size_list(kind):
        if set(lengths) - {size}:
            raise ValueError(f"{values} are not all lists of {size}")
        return pa.FixedSizeListArray.from_arrays(items, size, mask=nulls)
    if pa.types.is_list_view(kind):
        return pa.ListViewArray.from_arrays(offsets[:-1], lengths, items, mask=nulls)
    layout = pa.LargeListArray if pa.types.is_large_list(kind) else pa.ListArray
    return layout.from_arrays(offsets, items, mask=nulls)


def _scalar(kind: pa.DataType, value: Any) -> Any:
    if pa.types.is_integer(kind) or pa.types.is_duration(kind):
        if isinstance(value, float) or (isinstance(value, int) and abs(value) > _EXACT_IN_JSON):
            raise ValueError(f"write {value} as an integer, and in quotes if it is beyond 2**53")
        return int(value)
    if pa.types.is_decimal(kind):
        return decimal.Decimal(value)
    if pa.types.is_temporal(kind):
        unit = getattr(kind, "unit", "D" if kind == pa.date32() else "ms")
        text = f"1970-01-01T{value}" if pa.types.is_time(kind) else value.removesuffix("Z")
        return int(np.datetime64(text).astype(f"datetime64[{unit}]", casting="safe").astype(int))
    return bytes.fromhex(value) if plain_type(kind) == pa.binary() else value


def _counts(kind: pa.DataType) -> pa.DataType:
    return pa.int32() if kind.bit_width == 32 else pa.int64()


def _rows(table: pa.Table, ordered: bool) -> list[tuple[Any, ...]]:
    rows = list(zip(*map(values_of, table.columns), strict=True))
    return rows if ordered else sorted(rows, key=_rank)


def _rank(value: Any) -> tuple[Any, ...]:
    if isinstance(value, list | tuple | dict):
        return 0, [_rank(v) for v in (value.values() if isinstance(value, dict) else value)]
    return (2,) if value is None else (1,) if value != value else (0, value)


def _same(found: Any, wanted: Any, tolerance: float) -> bool:
    if isinstance(found, dict) and isinstance(wanted, dict):
        found, wanted = list(found.values()), list(wanted.values())
    if isinstance(found, list) and isinstance(wanted, list):
        pairs = zip(found, wanted, strict=False)
        return len(found) == len(wanted) and all(_same(a, b, tolerance) for a, b in pairs)
    if isinstance(found, float) and isinstance(wanted, float):
        is_close = math.isclose(found, wanted, rel_tol=tolerance, abs_tol=tolerance)
        return is_close or (math.isnan(found) and math.isnan(wanted))
    return bool(found == wanted)
