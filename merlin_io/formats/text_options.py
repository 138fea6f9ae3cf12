"""The options for reading a text file, which override detection."""

import codecs
import datetime
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from merlin_schema import ColumnSchema, Schema

DATE_ORDERS = ("day-first", "month-first")
DATE_COUNTS = ("unix-s", "unix-ms", "unix-us", "unix-ns", "excel")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_THOUSANDS = ("", ",", ".", " ", "'", "_")


@dataclass(frozen=True)
class TextOptions:
    """How CSV, TSV and JSON Lines files are written. What is None is detected.

    Attributes:
        sep: What stands between cells, such as `;`, `::` or `tab`.
        quote: The character around a quoted cell; empty if no cell is quoted.
        encoding: A codec that Python knows, such as `cp1251`.
        decimal: The decimal mark: `.` or `,`.
        thousands: The mark between thousands; empty if numbers have none.
        header: Whether a row names the columns.
        names: The columns' names, in the file's order.
        skip_lines: How many lines stand above the table.
        null_values: The texts that mean null in every column, in place of the usual spellings.
        date_format: `day-first`, `month-first`, a `strptime` format, or for dates written as
            numbers `unix-s`, `unix-ms`, `unix-us`, `unix-ns` or `excel`.
        dtypes: The types of some columns, by name. `hex` is an integer in hexadecimal digits.
    """

    sep: str | None = None
    quote: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    header: bool | None = None
    names: Sequence[str] | None = None
    skip_lines: int | None = None
    null_values: Sequence[str] | None = None
    date_format: str | None = None
    dtypes: Mapping[str, Any] | None = field(default=None, hash=False)

    def __post_init__(self) -> None:
        if isinstance(self.sep, str):
            vars(self)["sep"] = _SEPARATOR_NAMES.get(self.sep, self.sep)
        for name in ("names", "null_values"):
            value = getattr(self, name)
            if isinstance(value, Iterable):
                vars(self)[name] = (value,) if isinstance(value, str) else tuple(value)
        for name, (is_valid, expected) in _CHECKS.items():
            value = getattr(self, name)
            if value is not None and not is_valid(value):
                raise ValueError(f"{name} ({_flag(name)}) must be {expected}, not {value!r}")
        if self.quote and self.quote in (self.sep or ""):
            raise ValueError(f"sep and quote cannot both have {self.quote!r}")
        if self.decimal is not None and self.decimal == self.thousands:
            raise ValueError(f"decimal and thousands cannot both be {self.decimal!r}")
        for name in self.dtypes or ():
            try:
                self.column(name, None)
            except (TypeError, ValueError) as error:
                raise ValueError(f"dtypes (--dtypes) of {name!r}: {error}") from None

    def respelled(self, names: Mapping[str, str]) -> "TextOptions":
        """Return the options with `dtypes` under the new names of some columns."""
        if not (self.dtypes and names):
            return self
        return replace(self, dtypes={names.get(n, n): kind for n, kind in self.dtypes.items()})

    def is_hex(self, name: str) -> bool:
        """Return whether a column's integers are written in hexadecimal."""
        return str((self.dtypes or {}).get(name)) == "hex"

    def column(self, name: str, schema: Schema | None) -> ColumnSchema | None:
        """Return what a column is parsed as: what `dtypes` states, else what the schema does."""
        declared = schema.get(name) if schema else None
        if self.is_hex(name):
            is_integer = declared and declared.dtype.is_integer and not declared.is_list
            return declared if is_integer else ColumnSchema(name, dtype="int64")
        stated = (self.dtypes or {}).get(name)
        return declared if stated is None else ColumnSchema(name, dtype=stated)


def option_text(name: str, value: str | int) -> str:
    """Return an option as a keyword argument and as a flag, for a message."""
    if isinstance(value, bool):
        return f"{name}={value} ({_flag(name if value else f'no_{name}')})"
    typed = value if str(value).replace("-", "").isalnum() else repr(value)
    return f"{name}={value!r} ({_flag(name)} {typed})"


def pass_either(name: str, *values: str | int) -> str:
    """Return the advice to settle an ambiguity with one of an option's values."""
    return f"pass {' or '.join(option_text(name, value) for value in values)}"


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _is_separator(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r'(_|[^\w"\r\n\0])+', value))


def _is_encoding(value: Any) -> bool:
    try:
        "a".encode(value)  # Refuses codecs that are not for text, such as base64.
        codecs.getincrementaldecoder(value)
    except (LookupError, TypeError, ValueError):
        return False
    return True


def _are_texts(value: Any) -> bool:
    return isinstance(value, tuple) and all(isinstance(item, str) for item in value)


def _are_names(value: Any) -> bool:
    return _are_texts(value) and 0 < len(value) == len(set(value))


def _is_date_format(value: Any) -> bool:
    if value in DATE_ORDERS + DATE_COUNTS:
        return True
    moment = datetime.datetime(2001, 2, 3, tzinfo=datetime.UTC)
    try:
        return datetime.datetime.strptime(moment.strftime(value), value).year == moment.year
    except Exception:  # A repeated directive raises re.error, and platforms differ on the rest.
        return False


_CHECKS: dict[str, tuple[Any, str]] = {
    "sep": (_is_separator, "'tab', or punctuation such as ';' or '::', and not a pattern"),
    "quote": (lambda value: value in ('"', "'", ""), "a double or a single quote, or empty"),
    "encoding": (_is_encoding, "a text encoding such as 'utf-8' or 'cp1252'"),
    "decimal": (lambda value: value in (".", ","), "'.' or ','"),
    "thousands": (lambda value: value in _THOUSANDS, f"one of {_THOUSANDS}"),
    "header": (lambda value: isinstance(value, bool), "True or False"),
    "names": (_are_names, "a list of different names"),
    "skip_lines": (lambda value: type(value) is int and value >= 0, "a whole number from 0 up"),
    "null_values": (_are_texts, "a list of strings"),
    "dtypes": (
        lambda value: isinstance(value, Mapping) and _are_texts(tuple(value)),
        "a dict of column names and types",
    ),
    "date_format": (
        _is_date_format,
        f"a format with a year such as '%d/%m/%Y', or one of {DATE_ORDERS + DATE_COUNTS}",
    ),
}
