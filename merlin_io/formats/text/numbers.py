"""Cells as integers, floats and decimals. What does not parse comes back null."""

import decimal
import re
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from merlin_io.formats.text.conventions import OTHER_MARK, AmbiguousCellError, Style
from merlin_io.formats.text.strings import (
    any_true,
    keep_matching,
    map_distinct,
    matching,
    null_where,
    parse_rest,
    raw_bytes,
    string_array,
)
from merlin_io.formats.text_options import pass_either

_NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"
_INFINITY = r"(?i:[-+]?inf(inity)?)"
_NAN = r"(?i:[-+]?nan(\(\w*\))?)"
_WIDE_SPACES = r"\x{a0}\x{202f}\x{2009}"
_APOSTROPHES = r"'\x{2019}"
_MINUS = "\N{MINUS SIGN}"
_MAX_DIGITS = 80


def parse_integers(cells: pa.Array, arrow: pa.DataType, style: Style) -> pa.Array:
    """Return whole numbers, which never pass through a float."""
    cells = _plain(cells, style, whole=True)
    if style.inferred:
        cells = keep_matching(cells, "0|-?[1-9][0-9]*")
    digits, text = cells, raw_bytes(cells)
    if b"." in text:  # pandas writes integers so, once their column has a null.
        digits = pc.if_else(pc.ends_with(cells, ".0"), _before_point(cells), cells)
    if b"x" not in text and b"X" not in text:  # Arrow reads 0xFFFFFFFFFFFFFFFF as -1.
        try:
            return digits.cast(arrow)
        except pa.ArrowInvalid:
            pass
    signed = pa.types.is_signed_integer(arrow)
    values = keep_matching(digits, "-?" * signed + "[0-9]{1,18}").cast(arrow)
    span = range(-(2**63), 2**63) if signed else range(2**64)
    return parse_rest(values, cells, partial(_integer, span=span))


def parse_hex(cells: pa.Array, arrow: pa.DataType) -> pa.Array:
    """Return the integers that up to 16 hexadecimal digits spell, with or without `0x`."""
    prefix, nothing = string_array([b"0x", b""])
    try:
        return pc.binary_join_element_wise(prefix, cells, nothing).cast(pa.uint64()).cast(arrow)
    except pa.ArrowInvalid:
        first = "0-7" if pa.types.is_signed_integer(arrow) else "0-9a-f"
        valid = keep_matching(cells, f"(?i)(0x)?[{first}]?[0-9a-f]{{1,15}}")
        return pc.replace_substring_regex(valid, "^(?:0[xX])?(.+)", r"0x\1").cast(arrow)


def parse_floats(cells: pa.Array, arrow: pa.DataType, style: Style) -> pa.Array:
    """Return floats. A finite number that is too large for the type does not parse."""
    cells = _plain(cells, style, whole=False)
    if style.inferred:  # Codes with leading zeros, phone numbers and long ids are not floats.
        cells = null_where(cells, matching(cells, r"\+.*|-?0[0-9].*|-?[0-9]{16,}"))
    try:
        values = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        values = keep_matching(cells, f"{_NUMBER}|{_INFINITY}|{_NAN}").cast(pa.float64())
    values = values.cast(arrow, safe=False)
    if any_true(infinite := is_infinite(values)):
        overflowed = pc.and_not(infinite, matching(cells, _INFINITY))
        return null_where(values.cast(pa.float64()), overflowed).cast(arrow, safe=False)
    return values


def is_infinite(values: pa.Array) -> pa.Array:
    """Return a mask of the infinite values among floats of any width."""
    return pc.is_inf(values.cast(pa.float32()) if values.type == pa.float16() else values)


def parse_decimals(cells: pa.Array, arrow: pa.DataType, style: Style) -> pa.Array:
    """Return decimals. A number with more places than the scale does not parse."""
    cells = _plain(cells, style, whole=False)
    exactly = partial(_decimal, arrow=arrow)
    if not 0 <= arrow.scale < arrow.precision:  # `coalesce` would change a negative scale.
        return map_distinct(cells, exactly, arrow)
    fraction = rf"(\.[0-9]{{1,{arrow.scale}}})?" if arrow.scale else ""
    usual = keep_matching(cells, f"-?[0-9]{{1,{arrow.precision - arrow.scale}}}{fraction}")
    return parse_rest(usual.cast(arrow), cells, exactly)


def _before_point(cells: pa.Array) -> pa.Array:
    return pc.binary_slice(cells.view(pa.binary()), 0, -2).view(pa.string())


def _plain(cells: pa.Array, style: Style, whole: bool) -> pa.Array:
    """Return the numbers with a decimal point, and with nothing between their thousands."""
    text = raw_bytes(cells)
    if _MINUS.encode() in text:
        cells = pc.replace_substring(cells, _MINUS, "-")
    mark = _decimal_mark(cells, style, whole) if b"." in text or b"," in text else "."
    stated = style.options.thousands
    usual = OTHER_MARK[mark] + "'" + ("" if style.inferred else " ")
    marks = usual if stated is None else stated
    if marks and (not text.isascii() or any(each.encode() in text for each in marks)):
        between = marks.replace("'", _APOSTROPHES)
        between = f"[{between}{_WIDE_SPACES if stated in (None, ' ') else ''}]"
        groups = rf"[1-9]\d{{0,2}}({between}\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}"  # Also India's.
        if mark == "," or "," not in marks:
            groups = groups.partition("|")[0]
        grouped = matching(cells, rf"[-+]?({groups})([{mark}]\d*)?")
        if any_true(grouped):
            cells = pc.if_else(grouped, pc.replace_substring_regex(cells, between, ""), cells)
    if mark == ",":
        cells = pc.replace_substring(null_where(cells, pc.match_substring(cells, ".")), ",", ".")
    return cells


def _decimal_mark(cells: pa.Array, style: Style, whole: bool) -> str:
    if mark := style.conventions.decimal_mark(style.column):
        return mark
    # Semicolons come with decimal commas, so only there is a point in doubt. Among commas, a
    # comma in a declared integer stands between thousands.
    sep = style.conventions.sep
    if sep == "," and whole and not style.inferred:
        return "."
    ambiguous = matching(cells, rf"[-+]?[1-9]\d{{0,2}}[{'.,' if sep == ';' else ','}]\d{{3}}")
    if not any_true(ambiguous):
        return "."
    cell = cells.filter(ambiguous)[0].as_py()
    raise AmbiguousCellError(
        f"{cell!r} in column {style.column!r} may be {cell[:-4]}{cell[-3:]} or a fraction, "
        "and no other number tells which",
        pass_either("decimal", ".", ","),
        cell,
    )


def _scaled(text: str, scale: int) -> int | None:
    """Return the number times 10**scale, if that is whole and not absurdly large."""
    if len(text) > 10 * _MAX_DIGITS or not re.fullmatch(_NUMBER, text):
        return None
    try:
        number = decimal.Decimal(text)
    except decimal.InvalidOperation:
        return None
    if not number:
        return 0
    if abs(number.adjusted()) > 2 * _MAX_DIGITS:
        return None
    top, bottom = number.as_integer_ratio()
    whole, rest = divmod(top * 10 ** max(scale, 0), bottom * 10 ** max(-scale, 0))
    return None if rest else int(whole)


def _integer(text: str, span: range) -> int | None:
    number = _scaled(text, 0)
    return number if number is not None and number in span else None


def _decimal(text: str, arrow: pa.DataType) -> decimal.Decimal | None:
    units = _scaled(text, arrow.scale)
    if units is None or abs(units) >= 10**arrow.precision:
        return None
    return decimal.Decimal(f"{units}e{-arrow.scale}")
