"""Profiles as text for people, and as JSON for programs."""

import json
from typing import Any

import numpy as np

from merlin_schema.model.values import format_value
from merlin_schema.profiling.columns import ColumnProfile, flattened, type_text
from merlin_schema.profiling.merging import COUNTERS
from merlin_schema.profiling.table import Profile
from merlin_schema.render.alignment import aligned
from merlin_schema.shares import share_text
from merlin_schema.text import counted, shortened

_HEADER = ("column", "type", "nulls", "distinct", "min", "median", "max", "notes")
_QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
_LONGEST = 24


def profile_text(profile: Profile) -> str:
    """Return a line for each column, and then the table's size."""
    named = list(flattened(profile.columns))
    lines = aligned([_HEADER, *(_cells(name, column) for name, column in named)])
    legend = " ~ marks an estimate." if any(c.distinct and not c.is_exact for _, c in named) else ""
    size = f"{counted(profile.rows, 'row')} and {counted(len(profile.columns), 'column')}"
    return "\n".join([*lines, "", f"{size}.{legend}"])


def profile_json(profile: Profile) -> str:
    """Return every figure. Numbers and bools are JSON's own, and other values are text."""
    figures = {"rows": profile.rows, "columns": [_figures(column) for column in profile]}
    return json.dumps(figures, indent=2, default=_text)


def _cells(name: str, column: ColumnProfile) -> list[str]:
    about = "" if column.is_exact else "~"
    low, median, high = (column.quantile(share) for share in (0, 0.5, 1))
    spread = ["", "", ""] if low is None else [_brief(low), about + _brief(median), _brief(high)]
    return [
        name,
        type_text(column),
        share_text(column.nulls / column.rows) if column.rows else "",
        "" if column.distinct is None else f"{about}{column.distinct:,}",
        *spread,
        "; ".join(_notes(column)),
    ]


def _notes(column: ColumnProfile) -> list[str]:
    notes = [f"length {level.min}..{level.max}" for level in column.list_lengths if level.count]
    infinities = column.negative_infinities + column.positive_infinities
    odd = {"null inside": column.null_elements, "NaN": column.nans, "infinite": infinities}
    notes += [f"{count:,} {label}" for label, count in odd.items() if count]
    common = [
        f"{_brief(value)} {share_text(count / column.count)}"
        for value, count in column.frequent(3)
        if count > 1 and count >= column.count / 100
    ]
    return [*notes, ", ".join(common)] if common else notes


def _brief(value: Any) -> str:
    if isinstance(value, str | bytes):
        return shortened(repr(value), _LONGEST)
    return f"{value:.6g}" if isinstance(value, float) else _text(value)


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value) if isinstance(value, np.generic) else format_value(value)


def _figures(column: ColumnProfile) -> dict[str, Any]:
    named = ("name", *COUNTERS, "is_exact", "distinct", "min", "max", "mean", "std")
    figures = {"name": "", "dtype": column.dtype.name} | {n: getattr(column, n) for n in named}
    if column.min is not None:
        figures["quantiles"] = {str(share): column.quantile(share) for share in _QUANTILES}
    return figures | {
        "frequent": [{"value": value, "count": count} for value, count in column.frequent()],
        "list_lengths": [_figures(level) for level in column.list_lengths],
        "string_lengths": column.string_lengths and _figures(column.string_lengths),
        "fields": [_figures(field) for field in column.fields.values()],
    }
