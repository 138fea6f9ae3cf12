"""The page of a history: a card for each column, with a chart of each number over time."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from merlin_schema.arrays.column import Array
from merlin_schema.history.series import History, TimeSeries
from merlin_schema.render import history_text as words
from merlin_schema.render.document import card, document, section
from merlin_schema.render.markup import Markup, tag
from merlin_schema.text import counted

_WIDTH, _HEIGHT = 500, 100
_MOST_TABLES = 300  # With more charts than this, only those with an outlier list their figures.
_REACH = 0.6  # How far beyond the values a chart shows the expected range, as a share of theirs.


def history_page(history: History) -> str:
    """Return a history as one HTML page."""
    severity, title = words.verdict(history)
    columns, flagged = words.by_column(history), set(history.standing_out)
    with_tables = sum(_varies(s) for own in columns.values() for s in own) <= _MOST_TABLES
    cards: dict[bool, list[Markup]] = {True: [], False: []}
    for name, own in columns.items():
        span = history.runs[0].run_time, history.runs[-1].run_time
        surprising = [series for series in own if series in flagged]
        cards[bool(surprising)].append(_card(name, own, surprising, span, with_tables))
    entries = {"value": "Value", "expected": "Expected", "outlier": "Stood out"}
    key = tag("p.legend", (tag(f"span.key-{look}", text) for look, text in entries.items()))
    faults = [
        card("unchecked", "", None, tag("p.message", text), ["unchecked"])
        for text in history.faults
    ]
    sections = (
        section("stack", "Not read", faults),
        section("stack", "Standing out", cards[True], key),
        section("stack", "Other columns" if flagged else "Columns", cards[False], key),
    )
    header = tag(
        f"div.verdict.{severity}",
        tag("h1", title),
        tag("p", " ".join(words.summary(history))),
        _facts(_circumstances(history)),
    )
    return document("history", title, header, sections)


def _circumstances(history: History) -> list[tuple[str, str]]:
    facts = [("History", history.name)]
    for run in history.runs[-1:]:
        facts += [("Latest run", f"{run.run_time:%Y-%m-%d %H:%M} UTC"), ("Data", run.data)]
        facts += [("Where", run.where_clause), ("Snapshot", run.snapshot)]
    contracts: dict[str, datetime] = {}
    for run in history.runs:
        version = run.schema_version and f"version {run.schema_version}"
        if name := ", ".join(filter(None, [run.schema_name, version])):
            contracts[name] = contracts.pop(name, run.run_time)
    for name, since in [*contracts.items()][-1:]:
        facts.append(("Contract", f"{name}, since {since.date()}" if len(contracts) > 1 else name))
    return facts


def _facts(facts: Sequence[tuple[str, str]]) -> Markup | None:
    stated = [tag("div", tag("dt", name), tag("dd", text)) for name, text in facts if text]
    return tag("dl.facts", stated) if stated else None


def _card(
    name: str,
    own: list[TimeSeries],
    surprising: list[TimeSeries],
    span: tuple[datetime, datetime],
    with_tables: bool,
) -> Markup:
    charted = surprising + [s for s in own if _varies(s) and s not in surprising]
    steady = [s for s in own if s not in charted and not words.is_clean(s)]
    passed = {s.key.rule for s in own if s.key.rule and words.is_clean(s)}
    body = (
        [tag("p.message", _sentence(series)) for series in surprising],
        tag("div.trends", (_figure(series, span, with_tables) for series in charted)),
        tag("p.steady", "The same in every run") if steady else None,
        _facts([(words.label(s), words.number_text(s, np.nanmax(s.values))) for s in steady]),
    )
    note = tag("span", f"{counted(len(passed), 'rule')} never failed") if passed else None
    found = [words.label(series) for series in charted] + ["stands out"] * bool(surprising)
    return card("error" if surprising else "plain", name, note, body, found)


def _sentence(series: TimeSeries) -> list[str]:
    value, expected = words.number_text(series, series.values[-1]), words.expected_text(series, -1)
    return [
        tag("code", words.label(series)),
        " was ",
        tag("b", value),
        f", where {expected} was expected.",
    ]


def _varies(series: TimeSeries) -> bool:
    """Return whether a chart says more than one figure would."""
    is_same = bool((series.values == series.values[0]).all())
    return not (is_same or words.is_clean(series))


def _figure(series: TimeSeries, span: tuple[datetime, datetime], with_table: bool) -> Markup:
    latest = words.number_text(series, series.values[-1])
    value = tag("span.over" if series.outliers[-1] else "span", tag("b", latest))
    least, greatest = (words.number_text(series, f(series.values)) for f in (np.nanmin, np.nanmax))
    extent = " to ".join(dict.fromkeys([least, greatest]))
    return tag(
        "figure",
        tag("figcaption", tag("span", words.label(series)), value),
        tag("p.extent", f"seen: {extent}"),
        _chart(series, span, f"{words.label(series)} over time, from {least} to {greatest}"),
        tag("div.axis", (tag("span", str(end.date())) for end in span)),
        _table(series) if with_table or series.outliers.any() else None,
    )


def _chart(series: TimeSeries, span: tuple[datetime, datetime], description: str) -> Markup:
    start, length = span[0], (span[1] - span[0]).total_seconds() or 1
    xs = [round(_WIDTH * (run.run_time - start).total_seconds() / length) for run in series.runs]
    values, low, high = _heights(series)
    line = "".join(
        f"M{xs[part[0]]} {values[part[0]]:.0f}" + _points(xs, values, part)
        for part in _stretches(values)
    )
    band = "".join(
        f"M{_points(xs, low, part)}{_points(xs, high, part[::-1])}z"
        for part in _stretches(low + high)
    )

    def dot(at: int) -> Markup:
        text = f"{series.runs[at].run_time.date()}: {words.surprise(series, at)}"
        return tag("path.outlier", tag("title", text), d=f"M{xs[at]} {values[at]:.0f}h0")

    return tag(
        "svg.trend",
        tag("path.expected", d=band) if band else None,
        tag("path.line", d=line),
        map(dot, np.flatnonzero(series.outliers).tolist()),
        viewBox=f"0 0 {_WIDTH} {_HEIGHT}",
        preserveAspectRatio="none",
        role="img",
        aria_label=description,
    )


def _heights(series: TimeSeries) -> Array:
    """Return the values and their expected ranges as distances from the chart's top."""
    with np.errstate(all="ignore"):
        lines = np.array([series.values, series.low, series.high]) / 4  # Or spans could overflow.
        least, greatest = np.nanmin(lines[0]), np.nanmax(lines[0])
        reach = _REACH * (greatest - least)
        # The wide ranges of the first weeks are cut off, or they would flatten the line.
        usual = lines[:, len(series.runs) // 2 :]
        lines = lines.clip(
            np.clip(np.fmin.reduce(usual[1], initial=least), least - reach, least),
            np.clip(np.fmax.reduce(usual[2], initial=greatest), greatest, greatest + reach),
        )
        bottom, top = np.nanmin(lines), np.nanmax(lines)
        shares = (top - lines) / (top - bottom) if top > bottom else lines * 0 + 0.5
    return np.asarray(_HEIGHT * shares)


def _stretches(heights: Array) -> list[Array]:
    """Return the positions of consecutive runs that have a value. A line breaks between them."""
    known = np.flatnonzero(np.isfinite(heights))
    return np.split(known, np.flatnonzero(np.diff(known) > 1) + 1) if len(known) else []


def _points(xs: list[int], heights: Array, part: Array) -> str:
    return "".join(f" {xs[at]} {y:.0f}" for at, y in zip(part, heights[part].tolist(), strict=True))


def _table(series: TimeSeries) -> Markup:
    outliers = series.outliers
    is_daily = len({run.run_time.date() for run in series.runs}) == len(series.runs)
    rows = (
        tag(
            "tr.marked" if outliers[at] else "tr",
            tag("td", run.run_time.strftime("%Y-%m-%d" if is_daily else "%Y-%m-%d %H:%M")),
            tag("td", "! " * bool(outliers[at]) + words.number_text(series, series.values[at])),
            tag("td", words.expected_text(series, at)),
        )
        for at, run in reversed(list(enumerate(series.runs)))
    )
    head = tag("tr", (tag("th", name) for name in ("Run", "Value", "Expected")))
    return tag(
        "details", tag("summary", "As a table"), tag("div.scroll", tag("table.figures", head, rows))
    )
