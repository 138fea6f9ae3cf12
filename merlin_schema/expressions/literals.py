"""Values from their text: number literals, the names of types, and what `CAST` reads."""

import datetime
import re
from fractions import Fraction
from typing import Any

from merlin_schema.expressions import types
from merlin_schema.expressions.exact import DAY, Real
from merlin_schema.expressions.types import ValueType
from merlin_schema.model.dtype import dtype

TYPES = {
    **dict.fromkeys(["boolean", "bool"], types.BOOL),
    **{
        name: ValueType("integer", dtype(sign + bits))
        for sign, prefix in (("int", ""), ("uint", "u"))
        for bits, word in (
            ("8", "tinyint"),
            ("16", "smallint"),
            ("32", "integer"),
            ("64", "bigint"),
        )
        for name in (prefix + word, sign + bits)
    },
    "int8": types.BIGINT,  # In DuckDB, that is 8 bytes.
    **dict.fromkeys(["int", "int4"], ValueType("integer", dtype("int32"))),
    "hugeint": types.HUGEINT,
    **dict.fromkeys(["float", "float4", "real"], types.FLOAT),
    **dict.fromkeys(["double", "float8"], types.DOUBLE),
    **dict.fromkeys(["decimal", "numeric"], types.decimal_type(3, 18)),
    **dict.fromkeys(["varchar", "text", "string"], types.STRING),
    "date": types.DATE,
    "time": types.time_type("time"),
    "timestamp": types.TIMESTAMP,
    "timestamptz": types.TIMESTAMPTZ,
}
SECONDS: dict[str, Real] = {
    "week": 7 * DAY,
    "day": DAY,
    "hour": 3600,
    "minute": 60,
    "second": 1,
    "millisecond": Fraction(1, 10**3),
    "microsecond": Fraction(1, 10**6),
}
MONTHS = {"year": 12, "quarter": 3, "month": 1}
_DIGITS = r"\d+(?:_\d+)*"
NUMBER = rf"[-+]?(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:e[-+]?\d{{1,3}})?"
_CLOCK = r"(\d\d?):(\d\d)(?::(\d\d(?:\.\d{1,9})?))?"
_INSTANT = rf"(\d{{4}})-(\d\d?)-(\d\d?)(?:[ t]{_CLOCK}(?:z|([-+])(\d\d)(?::?(\d\d))?)?)?"
BOOLS = dict.fromkeys(["true", "t", "yes", "y", "1"], True)
BOOLS |= dict.fromkeys(["false", "f", "no", "n", "0"], False)
_LONGEST = 400


def type_named(name: str) -> ValueType | None:
    """Return the type that `CAST` knows by a name in lower case."""
    if sizes := re.fullmatch(r"(?:decimal|numeric)\((\d\d?)(?:,(\d\d?))?\)", name):
        precision, scale = int(sizes[1]), int(sizes[2] or 0)
        is_valid = scale <= precision and 1 <= precision <= 38
        return types.decimal_type(scale, precision) if is_valid else None
    return TYPES.get(name)


def number_literal(text: str) -> tuple[ValueType, Any]:
    """Return a number's type and value. It is exact, unless it has an exponent or 39 digits."""
    whole, point, part = text.partition(".")
    if "e" in text or len(whole + part) > 38:
        return types.DOUBLE, float(text)
    if point:
        return types.decimal_type(len(part)), Fraction(text)
    value = int(text)
    return types.BIGINT if value < 2**63 else types.HUGEINT, value


def interval_literal(text: str) -> tuple[ValueType, Real]:
    """Return the type and value of text such as `1 day 12 hours`."""
    term = r"\s*(-?\d{1,18}(?:\.\d{1,6})?)\s*([a-z]+)\b"
    terms = re.findall(term, text.lower()) if len(text) < _LONGEST else []
    if terms and re.fullmatch(rf"(?:{term})+\s*", text.lower(), re.ASCII):
        counts = [(Fraction(count), unit.removesuffix("s")) for count, unit in terms]
        seconds: Real = sum(count * SECONDS.get(unit, 0) for count, unit in counts)
        months: Real = sum(count * MONTHS.get(unit, 0) for count, unit in counts)
        units = {unit for _, unit in counts}
        if units <= set(SECONDS) and -(2**63) < seconds * 10**6 < 2**63 and not seconds * 10**6 % 1:
            return types.DURATION, seconds
        if units <= set(MONTHS) and -(2**31) < months < 2**31 and not months % 1:
            return types.MONTHS, months
    advice = "write it as INTERVAL 90 MINUTE or INTERVAL '1 day 12 hours', with months apart"
    raise ValueError("this is not an interval", advice)


def parsed(kind: str, text: str) -> Any:
    """Return the value of a kind that some text spells, or None if it spells none."""
    text = text.lower() if text.isascii() and len(text) <= _LONGEST else ""
    if kind == "bool":
        return BOOLS.get(text)
    text = text.strip(" \t\n\r\v\f")
    if kind == "integer" and re.fullmatch(r"0x[\da-f]+(_[\da-f]+)*|0b[01]+(_[01]+)*", text):
        return int(text, 0)
    if kind == "float":
        return float(text) if re.fullmatch(rf"{NUMBER}|[-+]?(inf|infinity|nan)", text) else None
    if kind in types.NUMBERS:
        return Fraction(text.replace("_", "")) if re.fullmatch(NUMBER, text) else None
    try:
        if kind == "time":
            return _clock(*found.groups()) if (found := re.fullmatch(_CLOCK, text)) else None
        return _instant(kind, *found.groups()) if (found := re.fullmatch(_INSTANT, text)) else None
    except ValueError:
        return None


def lacks_offset(text: str) -> bool:
    """Return whether text spells a date or a timestamp without saying in which zone."""
    found = re.fullmatch(_INSTANT, text := text.strip().lower())
    return found is not None and not (found[7] or text.endswith("z"))


def _clock(hour: str | None, minute: str | None, second: str | None = None) -> Real:
    seconds = Fraction(second or 0)
    time = datetime.time(int(hour or 0), int(minute or 0), int(seconds))
    return time.hour * 3600 + time.minute * 60 + seconds


def _instant(kind: str, *parts: Any) -> Real:
    day = datetime.date(*map(int, parts[:3])) - datetime.date(1970, 1, 1)
    time = _clock(*parts[3:6]) - _clock(*parts[7:]) * (-1 if parts[6] == "-" else 1)
    return day.days * DAY + (0 if kind == "date" else time)
