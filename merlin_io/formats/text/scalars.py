"""Parsing cells that hold one value each, as any type."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from merlin_io.formats.text.conventions import Style
from merlin_io.formats.text.dates import parse_dates
from merlin_io.formats.text.numbers import parse_decimals, parse_floats, parse_hex, parse_integers
from merlin_io.formats.text.strings import has_empty, has_padding, is_in, keep_where, null_where
from merlin_io.formats.text.times import parse_durations, parse_times

NULLS = (
    *("", "NA", "N/A", "n/a", "N/a", "na", "#N/A", "<NA>", "NaT", "\\N"),
    *("null", "NULL", "Null", "None", "none", "NONE", "nil"),
)
_NANS = ("nan", "NaN", "NAN")
TRUE = ("true", "t", "yes", "y", "on", "1", "1.0")
FALSE = ("false", "f", "no", "n", "off", "0", "0.0")


def is_text(arrow: pa.DataType) -> bool:
    """Return whether every cell is a value of this type as it stands."""
    return bool(pa.types.is_string(arrow) or pa.types.is_binary(arrow))


def without_nulls(cells: pa.Array, arrow: pa.DataType, style: Style) -> pa.Array:
    """Return the cells with null for each that spells it, and trimmed unless they are text."""
    stated = style.options.null_values
    if is_text(arrow):
        if not stated and not has_empty(cells):
            return cells
    elif has_padding(cells):
        cells = pc.ascii_trim_whitespace(cells)
    nulls: Sequence[str]
    if stated is not None or is_text(arrow):
        nulls = ("", *(stated or ()))
    else:
        nulls = NULLS if pa.types.is_floating(arrow) or style.inferred else NULLS + _NANS
    return null_where(cells, is_in(cells, nulls))


def parse_scalars(cells: pa.Array, arrow: pa.DataType, style: Style) -> pa.Array:
    """Return the cells as values of a type, with null for each that does not parse."""
    types = pa.types
    if is_text(arrow):
        return cells.cast(arrow)
    if cells.null_count == len(cells) or types.is_null(arrow):
        return pa.nulls(len(cells), arrow)
    if style.is_hex:
        return parse_hex(cells, arrow)
    if types.is_boolean(arrow):
        return _parse_bools(cells, words_only=style.inferred)
    if types.is_integer(arrow):
        values = parse_integers(cells, arrow, style)
        if style.bools_are_ints and values.null_count > cells.null_count:
            return pc.coalesce(values, _parse_bools(cells, words_only=True).cast(arrow))
        return values
    if types.is_floating(arrow):
        return parse_floats(cells, arrow, style)
    if types.is_decimal(arrow):
        return parse_decimals(cells, arrow, style)
    if types.is_time(arrow):
        return parse_times(cells, arrow)
    if types.is_duration(arrow):
        return parse_durations(cells, arrow)
    return parse_dates(cells, arrow, style)


def _parse_bools(cells: pa.Array, words_only: bool) -> pa.Array:
    lower = pc.ascii_lower(cells)
    true, false = (is_in(lower, words[:1] if words_only else words) for words in (TRUE, FALSE))
    return keep_where(true, pc.or_(true, false))
