"""The page of a profile: a card for each column, with its figures and a small chart."""

import datetime
import math
from collections.abc import Iterator, Mapping
from typing import Any

from merlin_schema.profiling import ColumnProfile, Profile
from merlin_schema.render import charts
from merlin_schema.render.document import card, document, section
from merlin_schema.render.markup import Markup, tag
from merlin_schema.shares import share_text
from merlin_schema.text import counted

_FREQUENT_VALUES = 20
_ESTIMATE = "≈"


def profile_page(profile: Profile) -> str:
    """Return a profile as one HTML page."""
    cards = list(_cards(profile.columns))
    title = f"{counted(profile.rows, 'row')}, {counted(len(profile.columns), 'column')}"
    has_estimates = any(_ESTIMATE in column for column in cards)
    note = f"Figures marked {_ESTIMATE} are estimates, as are the charts beside them."
    header = tag("div.verdict", tag("h1", title), tag("p", note) if has_estimates else None)
    heading = "Columns" if len(cards) == len(profile.columns) else "Columns and fields"
    return document("profile", title, header, [section("grid", heading, cards)])


def _cards(columns: Mapping[str, ColumnProfile], prefix: str = "") -> Iterator[Markup]:
    for name, column in columns.items():
        depth = len(column.list_lengths)
        dtype = f"{'list<' * depth}{column.dtype}{'>' * depth}"
        facts = (tag("div", tag("dt", label), tag("dd", text)) for label, text in _facts(column))
        body = (tag("dl.facts", facts), _chart(column))
        yield card("plain", prefix + name or '""', tag("span.rule", dtype), body, [dtype])
        yield from _cards(column.fields, f"{prefix}{name}.")


def _facts(column: ColumnProfile) -> Iterator[tuple[str, str]]:
    about = "" if column.is_exact else _ESTIMATE
    yield "nulls", share_text(column.nulls / column.rows if column.rows else 0)
    if column.distinct is not None:
        yield "distinct", f"{about}{column.distinct:,}"
    if (median := column.quantile(0.5)) is not None:
        yield "median", about + _text(column, median)
    for label, moment in (("mean", column.mean), ("std", column.std)):
        if moment is not None:
            yield label, _text(column, moment)
    for label, count in (
        ("null elements", column.null_elements),
        ("NaN", column.nans),
        ("infinite", column.negative_infinities + column.positive_infinities),
    ):
        if count:
            yield label, f"{count:,}"
    lengths = [("list length", level) for level in column.list_lengths]
    for label, level in (*lengths, ("length", column.string_lengths)):
        if level and level.count:
            yield label, _span(level, level.min, level.max)


def _chart(column: ColumnProfile) -> Markup | None:
    if (column.distinct or 0) > charts.MOST_BARS and (bins := column.histogram()):
        ranges = [(_span(column, low, high), count) for low, high, count in bins]
        shares = [charts.Share(label, count / column.count) for label, count in ranges]
        return tag("figure", charts.histogram(shares))
    frequent = column.frequent(_FREQUENT_VALUES)
    shares = [charts.Share(_text(column, value), count / column.count) for value, count in frequent]
    return tag("figure", charts.bars(shares)) if shares else None


def _span(column: ColumnProfile, low: Any, high: Any) -> str:
    return " to ".join(dict.fromkeys([_text(column, low), _text(column, high)]))


def _text(column: ColumnProfile, value: Any) -> str:
    """Return a value as text. A float has more digits the closer its column's values lie."""
    if isinstance(value, float):
        spread = float(column.max) - float(column.min)
        digits = 4 + int(math.log10(abs(value) / spread)) if 0 < spread < abs(value) else 4
        if 10**digits <= abs(value) < 1e15:
            return f"{value:,.0f}"
        return f"{value:,.{digits}g}"
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").replace("+00:00", " UTC")
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:,}" if isinstance(value, int) else str(value)
