"""Values that Python parsed, from JSON or from a list in a cell, as Arrow arrays."""

import ast
import itertools
import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from merlin_io.formats.text.conventions import Style
from merlin_io.formats.text.scalars import is_text, parse_scalars, without_nulls
from merlin_io.formats.text.strings import unparsed
from merlin_io.formats.text_options import DATE_COUNTS
from merlin_schema import limits

_TOKEN = re.compile(
    r"""\s*+(?:(?P<open>(?:array\()?\[|[({])|(?P<close>\](?:(?:, dtype=[^)]*)?\))?|[)}])"""
    r"""|(?P<comma>,)|(?P<quoted>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
    r"""|np\.\w+\((?P<wrapped>[^()]*)\)|(?P<bare>[^\s,\[\](){}]+))""",
    re.DOTALL,
)
_LIST_NULLS = ("null", "None", "NULL", "<NA>", "NA")
_NUMPY_GAPS = re.compile(r"(\s*(None|nan|<NA>|\.\.\.))+")
_NOT_FINITE = ("NaN", "Infinity", "-Infinity")  # JSON has no such numbers, so writers quote them.


class Number(str):
    """A JSON number, kept as it was written so that no digit is lost."""


class ListItem(str):
    """An element of a list in a cell, which may spell a value of any type."""


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        seen: set[str] = set()
        twice = next(key for key, _ in pairs if key in seen or seen.add(key))  # type: ignore[func-returns-value]
        raise ValueError(f"the key {twice!r} appears twice")
    return record


_DECODER = json.JSONDecoder(
    parse_int=Number, parse_float=Number, parse_constant=Number, object_pairs_hook=_unique_keys
)


def load_json(text: str) -> Any:
    """Return a JSON value with its numbers as `Number`, or raise `ValueError`."""
    value = _DECODER.decode(text)
    if "\\ud" in text or "\\uD" in text:
        try:
            json.dumps(value, ensure_ascii=False).encode()
        except UnicodeEncodeError:
            raise ValueError("an escape gives half of a character") from None
    return value


def dump_json(value: Any) -> str:
    """Return a value of `load_json` as JSON."""
    if isinstance(value, Number):
        return str(value)
    if isinstance(value, list):
        return f"[{', '.join(map(dump_json, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{dump_json(k)}: {dump_json(v)}' for k, v in value.items())}}}"
    return json.dumps(value, ensure_ascii=False)


def _load_list(text: str, phrases: bool = False) -> list[Any]:
    """Return a list as JSON, Python, NumPy, DuckDB or PostgreSQL writes it, or raise `ValueError`.

    With `phrases`, spaces do not separate bare words: DuckDB leaves text unquoted, and NumPy never.
    """
    stack: list[list[Any]] = [[]]
    position, last, start = 0, "comma", 0
    while match := _TOKEN.match(text, position):
        kind = match.lastgroup or ""
        if kind == "open" and len(stack) <= limits.MAX_NESTING:
            stack.append([])
            stack[-2].append(stack[-1])
        elif len(stack) == 1 or kind == "open" or (kind == "comma" and last in ("open", kind)):
            raise ValueError("not a list")
        elif kind == "close":
            stack.pop()
        elif (
            phrases
            and kind == last == "bare"
            and not _NUMPY_GAPS.fullmatch(text, start, match.end())
        ):
            stack[-1][-1] = ListItem(text[start : match.end()])
        elif kind != "comma":
            start = match.start(kind)
            stack[-1].append(_element(match[kind]))
        position, last = match.end(), kind
    if position < len(text) or len(stack) > 1 or len(stack[0]) != 1:
        raise ValueError("not a list")
    return list(stack[0][0])


def _element(token: str) -> ListItem | None:
    if token == "...":
        raise ValueError("NumPy left elements out")
    if not token.startswith(("'", '"')):
        return None if token in _LIST_NULLS else ListItem(token)
    inner = token[1:-1]
    if "\\" in inner:
        inner = inner.encode("latin-1", "backslashreplace").decode("unicode_escape")
        inner = inner.encode("utf-16", "surrogatepass").decode("utf-16")
    return ListItem(inner)


def to_array(values: Sequence[Any], arrow: pa.DataType, style: Style) -> tuple[pa.Array, set[int]]:
    """Return the values as an array, and the indices of those with a part that is not its type."""
    if pa.types.is_map(arrow):
        pairs, bad = to_array(values, pa.list_(arrow.field(0).type), style)
        entries = pairs.offsets, *pairs.values.flatten()
        return pa.MapArray.from_arrays(*entries, arrow, mask=pairs.is_null()), bad
    if pa.types.is_list(arrow):
        if is_entry(arrow.value_type):
            values = [_entries(value) if type(value) is dict else value for value in values]
        rows = [value if type(value) is list else () for value in values]
        flat, failed = to_array([*itertools.chain.from_iterable(rows)], arrow.value_type, style)
        offsets = pa.array(itertools.accumulate(map(len, rows), initial=0), pa.int32())
        missing, bad = _wrong_type(values, list)
        array = pa.ListArray.from_arrays(offsets, flat, arrow, mask=missing)
        owners = [index for index, row in enumerate(rows) for _ in row] if failed else []
        return array, bad.union(owners[index] for index in failed)
    if pa.types.is_struct(arrow):
        missing, bad = _wrong_type(values, dict)
        children = []
        for field in arrow:
            inner = [value.get(field.name) if type(value) is dict else None for value in values]
            child, failed = to_array(inner, field.type, style)
            children.append(child)
            bad |= failed
        if not children:
            return pa.array([{} if type(value) is dict else None for value in values], arrow), bad
        return pa.StructArray.from_arrays(children, fields=list(arrow), mask=missing), bad
    return _scalar_array(values, arrow, style)


def is_entry(arrow: pa.DataType) -> bool:
    """Return whether a list of this type stands for a map."""
    return pa.types.is_struct(arrow) and [field.name for field in arrow] == ["key", "value"]


def _entries(pairs: dict[str, Any]) -> list[dict[str, Any]]:
    return [{"key": ListItem(key), "value": value} for key, value in pairs.items()]


def _wrong_type(values: Sequence[Any], expected: type) -> tuple[pa.Array, set[int]]:
    """Return a mask of the values of another type, and the indices of those that are not null."""
    other = [type(value) is not expected for value in values]
    bad = {index for index, value in enumerate(values) if other[index] and value is not None}
    return pa.array(other, pa.bool_()), bad


def _scalar_array(
    values: Sequence[Any], arrow: pa.DataType, style: Style
) -> tuple[pa.Array, set[int]]:
    accepted, nulls = _accepted(arrow, style), style.options.null_values or ()
    texts: list[str | None] = []
    bad = set()
    for index, value in enumerate(values):
        text = None
        if value is None or (nulls and value in nulls):
            pass
        elif type(value) in accepted or (pa.types.is_floating(arrow) and value in _NOT_FINITE):
            text = dump_json(value) if type(value) is bool else value
        elif style.inferred and is_text(arrow):  # A key whose values are of several types.
            text = dump_json(value)
        else:
            bad.add(index)
        texts.append(text)
    cells = pa.array(texts, pa.string())
    if not is_text(arrow) and not pa.types.is_floating(arrow):
        cells = without_nulls(cells, arrow, style)
    parsed = parse_scalars(cells, arrow, style)
    return parsed, bad.union(pc.indices_nonzero(unparsed(cells, parsed).is_valid()).to_pylist())


def _accepted(arrow: pa.DataType, style: Style) -> tuple[type, ...]:
    """Return the kinds of value that can stand for a type."""
    types = pa.types
    if types.is_boolean(arrow):
        return ListItem, bool
    if types.is_integer(arrow) and style.bools_are_ints:
        return ListItem, Number, bool
    if types.is_integer(arrow) or types.is_floating(arrow):
        return ListItem, Number
    counted = types.is_temporal(arrow) and style.options.date_format in DATE_COUNTS
    if counted or types.is_decimal(arrow) or types.is_duration(arrow):
        return ListItem, Number, str
    return ListItem, str


def load_cell(text: str, arrow: pa.DataType) -> Any:
    """Return the list or struct in a cell as Python values, or the text if it holds neither."""
    while pa.types.is_list(arrow):
        arrow = arrow.value_type
    phrases = is_text(arrow) or pa.types.is_timestamp(arrow)
    loaders: list[Callable[[str], Any]] = [partial(_load_list, phrases=phrases)]
    if pa.types.is_struct(arrow):
        loaders = [load_json, lambda text: load_json(json.dumps(ast.literal_eval(text)))]
    for load in loaders:
        try:
            return load(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return text
