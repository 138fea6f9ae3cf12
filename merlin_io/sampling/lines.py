"""Tables as lines of CSV or JSON, a column at a time."""

import json
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from merlin_io.formats.text.scalars import is_text
from merlin_schema.arrays.arrow import string_buffers


def csv_header(names: Sequence[str]) -> bytes:
    """Return the first line of a CSV file."""
    return (",".join(_quoted(pa.array(names, pa.string())).to_pylist()) + "\n").encode()


def csv_lines(table: pa.Table) -> bytes:
    """Return a table's rows. A list or a struct is a cell of JSON."""
    columns = _columns(table)
    cells = [
        _quoted(_json(column, name) if pa.types.is_nested(column.type) else _text(column, name))
        for name, column in columns.items()
    ]
    # A line of bare commas would be skipped. Outside text columns, `""` is null too.
    blank = [""] * len(cells)
    blank[next((i for i, c in enumerate(columns.values()) if not is_text(c.type)), 0)] = '""'
    lines = pc.binary_join_element_wise(*cells, ",", null_handling="replace")
    return _ended(pc.if_else(pc.equal(lines, "," * (len(cells) - 1)), ",".join(blank), lines))


def json_lines(table: pa.Table) -> bytes:
    """Return a table's rows as one JSON object each."""
    return _ended(_objects({name: _json(c, name) for name, c in _columns(table).items()}))


def _columns(table: pa.Table) -> dict[str, pa.Array]:
    return {name: table[name].combine_chunks() for name in table.column_names}


def _ended(lines: pa.Array) -> bytes:
    return bytes(string_buffers(_joined(lines, "\n"))[1])


def _joined(*pieces: Any) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, "")


def _quoted(cells: pa.Array) -> pa.Array:
    """Return cells in quotes where they need them. Other separators do, or they might be taken."""
    needed = pc.match_substring_regex(cells, r'^$|^[\s#]|\s$|[",;|\t\r\n\x01]')
    if not pc.any(needed).as_py():
        return cells
    return pc.if_else(needed, _joined('"', pc.replace_substring(cells, '"', '""'), '"'), cells)


def _text(values: pa.Array, name: str) -> pa.Array:
    kind = values.type
    if pa.types.is_timestamp(kind):
        clock = values.view(pa.timestamp(kind.unit)).cast(pa.string())
        return _joined(pc.replace_substring(clock, " ", "T"), "Z" if kind.tz else "")
    try:
        return (values.cast(pa.float32()) if kind == pa.float16() else values).cast(pa.string())
    except pa.ArrowInvalid:
        raise ValueError(f"text cannot hold column {name!r}, whose bytes are not UTF-8") from None


def _json(values: pa.Array, name: str) -> pa.Array:
    """Return each value as JSON, and null for null."""
    kind, types = values.type, pa.types
    if types.is_list(kind):
        items = _json(values.values, name).fill_null("null")
        text = _joined(
            "[", pc.binary_join(pa.ListArray.from_arrays(values.offsets, items), ","), "]"
        )
    elif types.is_struct(kind):
        fields = {field.name: _json(values.field(i), name) for i, field in enumerate(kind)}
        text = _objects(fields) if fields else pa.repeat("{}", len(values))
    elif types.is_floating(kind):
        return pc.replace_substring_regex(_text(values, name), "^(-?)inf$", r'"\1Infinity"')
    elif types.is_integer(kind) or types.is_boolean(kind):
        return _text(values, name)
    else:
        return _joined('"', _escaped(_text(values, name)), '"')
    return pc.if_else(values.is_valid(), text, pa.scalar(None, pa.string()))


def _objects(fields: dict[str, pa.Array]) -> pa.Array:
    pieces: list[Any] = []
    for name, values in fields.items():
        pieces += [("," if pieces else "{") + json.dumps(name) + ":", values.fill_null("null")]
    return _joined(*pieces, "}")


def _escaped(strings: pa.Array) -> pa.Array:
    if pc.any(pc.match_substring_regex(strings, r'["\\\x00-\x1f]')).as_py():
        for character in ("\\", '"', *map(chr, range(0x20))):
            strings = pc.replace_substring(strings, character, json.dumps(character)[1:-1])
    return strings
