"""Functions on strings. They run on the host, in Arrow's kernels where the pattern is a scalar."""

import re
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import from_arrow, from_bytes, offsets_of
from merlin_schema.arrays.column import Column, Lists, Strings
from merlin_schema.arrays.export import as_arrow
from merlin_schema.arrays.tensors import OnnxTensor, for_rows, like
from merlin_schema.expressions.function import function, lowers, not_in_onnx
from merlin_schema.expressions.ranges import Applied, Range, within
from merlin_schema.expressions.symbols import Symbol, truths
from merlin_schema.expressions.types import BIGINT, BOOL, STRING, ValueType
from merlin_schema.expressions.values import (
    Computed,
    chosen,
    column_of,
    either,
    strings_of,
    values_of,
)

# Unicode's space separators. Tabs and line breaks are not among them.
_SPACES = " \xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_LONGEST = 2**31 - 1
_WILD = {"%": ".*", "_": "."}


def _arrow(name: str, x: Any, **options: Any) -> Any:
    import pyarrow.compute as pc  # Slow to import.

    return from_arrow(getattr(pc, name)(strings_of(x), **options))


def _row_by_row(compute: Callable[..., Any], *columns: Any) -> list[Any]:
    """Return a function of each row's Python values, or None if one of them is null."""
    rows = max(map(len, columns))
    values = [values_of(column) * (rows // len(column)) for column in columns]
    return [None if None in row else compute(*row) for row in zip(*values, strict=True)]


def _scalar(column: Any) -> Any:
    return values_of(column)[0] if len(column) == 1 else None


@function("length", "bytes", BIGINT, within(0, 2**63 - 1))
def _length(to: ValueType, x: Strings) -> Any:
    return _arrow("utf8_length" if x.dtype == STRING.dtype else "binary_length", x)


@function("lower", "string", STRING)
def _lower(to: ValueType, x: Strings) -> Any:
    return _arrow("utf8_lower", x)


@function("upper", "string", STRING)
def _upper(to: ValueType, x: Strings) -> Any:
    return _arrow("utf8_upper", x)


@function("trim", "string", STRING)
@function("trim", "string string!", STRING)
def _trim(to: ValueType, x: Strings, characters: str = _SPACES) -> Any:
    return _arrow("utf8_trim", x, characters=characters)


@function("substr", "string integer", STRING)
@function("substr", "string integer integer", STRING)
def _substr(to: ValueType, x: Strings, start: Any, length: Any = None) -> Any:
    length = column_of(BIGINT, [_LONGEST]) if length is None else length
    first, count = _scalar(start) or 0, _scalar(length) or 0
    if 0 < first <= _LONGEST and 0 < count <= _LONGEST:
        return _arrow("utf8_slice_codeunits", x, start=first - 1, stop=first - 1 + count)
    return column_of(to, _row_by_row(_characters, x, start, length))


def _characters(value: bytes, start: int, length: int) -> bytes:
    text = value.decode(errors="replace")
    first = start - 1 if start >= 0 else len(text) + start
    low, high = sorted([first, first + length])
    return text[max(low, 0) : max(high, 0)].encode()


def _search(name: str, test: Callable[..., bool], to: ValueType, x: Strings, part: Strings) -> Any:
    if pattern := _scalar(part):
        return _arrow(name, x, pattern=pattern)
    return column_of(to, _row_by_row(test, x, part))


function("starts_with", "string string", BOOL)(partial(_search, "starts_with", bytes.startswith))
function("ends_with", "string string", BOOL)(partial(_search, "ends_with", bytes.endswith))
function("contains", "string string", BOOL)(partial(_search, "match_substring", bytes.__contains__))


def _regex_type(x: ValueType, pattern: str) -> ValueType:
    if found := re.search("[\x01-\x06\x08]", pattern):  # What an escape such as `\b` became.
        advice = r"a schema file or Python reads its own escapes first, so write \\b for \b"
        raise ValueError(f"this pattern holds the control character {found[0]!r}", advice)
    try:
        for tried in (pattern, _whole(pattern)):
            _arrow("match_substring_regex", column_of(STRING, [b""]), pattern=tried)
    except pa.ArrowInvalid as error:
        reason = str(error).removeprefix("Invalid regular expression: ")
        advice = "correct it; RE2 has no look-ahead, look-behind or back-references"
        raise ValueError(f"RE2 refuses this pattern: {reason[:80]}", advice) from None
    return BOOL


def _whole(pattern: str) -> str:
    return rf"\A(?:{pattern})\z"


@function("regexp_matches", "string string!", _regex_type)
def _regexp_matches(to: ValueType, x: Strings, pattern: str) -> Any:
    return _arrow("match_substring_regex", x, pattern=pattern)


@function("regexp_full_match", "string string!", _regex_type)
def _regexp_full_match(to: ValueType, x: Strings, pattern: str) -> Any:
    return _regexp_matches(to, x, _whole(pattern))


@function("like", "string string!", BOOL)
def _like(to: ValueType, x: Strings, pattern: str) -> Any:
    # Arrow's own LIKE takes a backslash as an escape.
    return _regexp_full_match(to, x, f"(?s){_regex_of(pattern, _WILD)}")


def _regex_of(text: str, wild: dict[str, str]) -> str:
    return "".join(wild.get(c) or rf"\x{{{ord(c):x}}}" for c in text)


@function("string_split", "string string!", ValueType("list", item=STRING))
def _string_split(to: ValueType, x: Strings, separator: str) -> Any:
    if separator:  # Arrow must see the nulls, since a null list is empty.
        return _arrow("split_pattern", Strings(x.dtype, as_arrow(x)), pattern=separator)
    rows = [[] if v is None else list(v.decode(errors="replace")) for v in values_of(x)]
    items = column_of(STRING, [character.encode() for row in rows for character in row])
    return Lists(offsets_of(list(map(len, rows))), items)


@function("||", "text text", STRING)
def _joined(to: ValueType, *parts: Strings) -> Column:
    import pyarrow.compute as pc  # Slow to import.

    arrays = [strings_of(part).cast(pa.large_string()) for part in parts]
    rows, nothing = max(map(len, arrays)), from_bytes([b""]).view(pa.large_string())[0]
    given = [array if len(array) == rows else array[0] for array in arrays]
    return from_arrow(pc.binary_join_element_wise(*given, nothing))


def _concat_range(call: Applied, *ranges: Range) -> Range:
    return Range.whole(STRING, null=False, fails=any(each.fails for each in ranges))


@function("concat", "[text]", STRING, _concat_range, sees_nulls=True)
def _concat(to: ValueType, *parts: Computed) -> Computed:
    nothing = column_of(STRING, [b""])
    filled = [c if c.validity is None else chosen(c.validity, c, nothing) for c, _ in parts]
    return Computed(_joined(to, *filled), either(*(part.failed for part in parts)))


# In ONNX, which can compare, join, split and match strings, but cannot look at their characters.

_LENGTH_BITS = 10


def matching(x: Symbol, pattern: str) -> OnnxTensor:
    """Return which strings an RE2 pattern matches as a whole."""
    return x.values.op("RegexFullMatch", pattern=pattern, dtype=bool)


def _lowered_search(form: str, to: ValueType, x: Symbol, part: Symbol) -> Symbol:
    if part.literal is None:
        raise NotImplementedError("ONNX can only search for fixed text; make it a literal")
    return truths(matching(x, f"(?s){form.format(_regex_of(part.literal, {}))}"))


lowers("starts_with")(partial(_lowered_search, "{}.*"))
lowers("ends_with")(partial(_lowered_search, ".*{}"))
lowers("contains")(partial(_lowered_search, ".*{}.*"))
lowers("regexp_matches")(lambda to, x, text: truths(matching(x, f"(?s:.*)(?:{text})(?s:.*)")))
lowers("regexp_full_match")(lambda to, x, text: truths(matching(x, _whole(text))))
lowers("like")(lambda to, x, text: truths(matching(x, f"(?s){_regex_of(text, _WILD)}")))
lowers("||")(lambda to, a, b: Symbol(to.dtype, a.values.op("StringConcat", b.values)))
not_in_onnx(
    "lower, upper",
    "ONNX changes case only by the machine's locale; do it before the workflow, "
    "or match in any case with regexp_matches(x, '(?i)...')",
)
not_in_onnx(
    "trim, substr",
    "ONNX cannot cut strings; do it before the workflow, or use string_split(x, '-')[n]",
)


@lowers("length", "bytes")
def _lowered_length(to: ValueType, x: Symbol) -> Symbol:
    """A pattern tells each bit of a length. RE2 repeats at most 1,000 times, which bounds them."""
    total = like(x.values, 0, np.int64)
    for size in (2**bit for bit in range(_LENGTH_BITS)):
        is_set = matching(x, f"(?s)(?:.{{{size}}}.{{{size}}})*.{{{size}}}.{{0,{size - 1}}}")
        total = total + is_set.astype(np.int64) * size
    return Symbol(to.dtype, total, unsupported=matching(x, f"(?s).{{{size}}}.{{{size},}}"))


@lowers("concat")
def _lowered_concat(to: ValueType, *parts: Symbol) -> Symbol:
    texts = [x.values if x.valid is None else x.valid.where(x.values, "") for x in parts]
    joined = reduce(lambda first, second: first.op("StringConcat", second), texts)
    return Symbol(to.dtype, joined, failed=either(*(x.failed for x in parts)))


@lowers("string_split")
def _lowered_split(to: ValueType, x: Symbol, separator: str) -> Symbol:
    if not separator:
        raise NotImplementedError("ONNX cannot split text into characters; give a separator")
    # With one more row, the padded table of parts has a column even if all strings are empty.
    texts = for_rows(x.values).op("Concat", ["."], axis=0)
    table = texts.op("StringSplit", delimiter=separator)
    counts = table.op("SecondOutput", dtype=np.int64).op("Slice", [0], [-1])
    rows = like(counts, 0).op("Range", counts.op("Size"), 1)
    starts = rows * table.op("Shape", start=1)
    lengths = (counts > 0).where(counts, 1)  # An empty string has one part, which is empty.
    return Symbol(STRING.dtype, table.op("Reshape", [-1]), starts=starts, lengths=lengths)
