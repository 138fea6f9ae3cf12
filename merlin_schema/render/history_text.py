"""A history as text for people, and as JSON for programs."""

import json
import math
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from merlin_schema.history.forecasts import FEWEST_RUNS
from merlin_schema.history.series import History, TimeSeries
from merlin_schema.history.storage import RUN_FACTS
from merlin_schema.render.alignment import aligned
from merlin_schema.report import time_text
from merlin_schema.shares import share_text
from merlin_schema.text import counted, printable

_BARS = "▁▂▃▄▅▆▇█"
_RUNS_DRAWN, _EARLIER_NAMED = 28, 5
_FAULT_COUNTS = ("failing_rows", "findings", "errors", "warnings", "unchecked")
_COUNTS = ("rows", "distinct", "present", "numeric", *_FAULT_COUNTS)


def history_text(history: History) -> str:
    """Return a line for each number, and then what stands out, so that it stays on the screen."""
    shown = [s for column in by_column(history).values() for s in column if not is_clean(s)]
    header = ("column", "number", "latest", "least", "greatest", f"last {_RUNS_DRAWN} runs", "")
    blocks = [aligned([header, *map(_cells, shown)])] if shown else []
    blocks.append([f"stands out: {surprise(series)}" for series in history.standing_out])
    blocks.append([f"unchecked: {fault}" for fault in history.faults])
    blocks.append([f"{verdict(history)[1]}.", *summary(history)])
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks if block)


def history_json(history: History) -> str:
    """Return the runs, every series, and every number that stood out."""
    flagged = history.standing_out
    document = {
        "ok": not (flagged or history.faults),
        "overdue": history.is_overdue,
        "judged": len(history.latest),
        "unchecked": list(history.faults),
        "runs": [
            {"run_time": time_text(run.run_time), **{n: getattr(run, n) for n in RUN_FACTS}}
            for run in history.runs
        ],
        "outliers": [
            _named(series)
            | {
                "run_time": time_text(series.runs[at].run_time),
                "latest": series in flagged and at == len(series.runs) - 1,
                "value": _plain(series.values[at]),
                "low": _plain(series.low[at]),
                "high": _plain(series.high[at]),
            }
            for series in history.series
            for at in np.flatnonzero(series.outliers).tolist()
        ],
        "series": [_named(s) | {"values": [*map(_plain, s.values)]} for s in history.series],
    }
    return json.dumps(document, indent=2)


def verdict(history: History) -> tuple[str, str]:
    """Return the severity of the whole, and its words."""
    if history.faults:
        return "unchecked", "Could not read every run"
    if history.standing_out:
        return "error", "The latest run stands out"
    return ("ok", "Nothing stands out") if history.latest else ("waived", "Too few runs to judge")


def summary(history: History) -> Iterator[str]:
    """Yield sentences on what was judged, and on the earlier runs that stood out."""
    if not (runs := history.runs):
        return
    span = " to ".join(dict.fromkeys(str(run.run_time.date()) for run in (runs[0], runs[-1])))
    yield f"{counted(len(runs), 'run')}, {span}."
    if history.is_overdue:
        yield "The next run is overdue: has the job stopped, or found no data?"
    if judged := len(history.latest):
        count = len(history.standing_out)
        yield f"Of {counted(judged, 'number')} judged in the latest, {count or 'none'} stood out."
    else:
        yield f"A run is judged after {FEWEST_RUNS} others, with one on the same day of the week."
    days = {
        str(s.runs[at].run_time.date())
        for s in history.series
        for at in np.flatnonzero(s.outliers[:-1]).tolist()
    }
    if days:
        more = f" and {len(days) - _EARLIER_NAMED:,} more" if len(days) > _EARLIER_NAMED else ""
        named = ", ".join(sorted(days, reverse=True)[:_EARLIER_NAMED])
        yield f"Earlier runs stood out on {named}{more}."


def by_column(history: History) -> dict[str, list[TimeSeries]]:
    """Return the series worth showing, the table's first. None repeats what another says."""
    columns: dict[str, list[TimeSeries]] = {"": []}
    held = {(series.runs[0].command, series.key): series for series in history.series}
    for (command, key), series in held.items():
        failing = held.get((command, key._replace(metric="failing_rows")))
        counts_rows = failing is not None and not is_clean(failing)
        is_spare = {
            "limit": True,
            "distance": bool(key.segment) or (command, key._replace(metric="limit")) not in held,
            "failing_rows": not counts_rows,
            "findings": counts_rows or (command, key._replace(metric="distance")) in held,
        }.get(key.metric)
        if series.outliers.any() or not is_spare:
            columns.setdefault(key.column, []).append(series)
    return {
        name: sorted(own, key=lambda series: series.runs[0].command != "profile")
        for name, own in columns.items()
        if own
    }


def is_clean(series: TimeSeries) -> bool:
    """Return whether a series counts faults, and never had one."""
    return series.key.metric in _FAULT_COUNTS and not np.nanmax(series.values)


def label(series: TimeSeries) -> str:
    """Return a number's name, without its column."""
    metric, column, rule, segment = series.key
    name = rule if metric == "distance" else f"{rule} {metric}".strip()
    name += f" where {segment}" if segment else ""
    return name if column or rule else f"{name} ({series.runs[0].command})"


def surprise(series: TimeSeries, at: int = -1) -> str:
    """Return a sentence on a number that stood out."""
    of = f" of `{series.key.column}`" if series.key.column else ""
    value = number_text(series, series.values[at])
    if series.key.metric in ("present", "numeric"):
        return f"`{series.key.column}` was {'' if series.values[at] else 'not '}{series.key.metric}"
    return f"{label(series)}{of} was {value}, where {expected_text(series, at)} was expected"


def expected_text(series: TimeSeries, at: int) -> str:
    """Return the range in which a number was expected, or nothing if it was not judged."""
    low, high = series.low[at], series.high[at]
    if series.key.metric in _COUNTS:
        low, high = np.ceil(low), np.floor(high)
    ends = dict.fromkeys(number_text(series, end) for end in (low, high))
    return "" if np.isnan(high) else " to ".join(ends)


def number_text(series: TimeSeries, value: float) -> str:
    """Return a value as text, with more digits the closer its series' values lie."""
    metric = series.key.metric
    if not math.isfinite(value):
        return "none" if math.isnan(value) else str(value)
    if metric.endswith("_fraction") or (
        series.key.rule in ("drift.unseen", "drift.rows") and metric == "distance"
    ):
        return share_text(float(value))
    if metric.endswith("_time") and -6e10 < value < 2.5e11:  # The years that Python can hold.
        time = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=value)
        return f"{time:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    spread = float(np.fmax.reduce(series.values)) - float(np.fmin.reduce(series.values))
    digits = 3 + min(int(math.log10(abs(value) / spread)), 6) if 0 < spread < abs(value) else 3
    is_whole = abs(value) >= 10**digits - 0.5 or metric in _COUNTS
    return f"{value:,.0f}" if is_whole and abs(value) < 1e15 else f"{value:,.{digits}g}"


def _cells(series: TimeSeries) -> list[str]:
    drawn = series.values[-_RUNS_DRAWN:]
    least, greatest = np.fmin.reduce(drawn), np.fmax.reduce(drawn)
    with np.errstate(all="ignore"):
        heights = np.nan_to_num((drawn - least) / (greatest - least) * (len(_BARS) - 1)).round()
    bars = (" " if np.isnan(v) else _BARS[int(h)] for v, h in zip(drawn, heights, strict=True))
    texts = (number_text(series, value) for value in (drawn[-1], least, greatest))
    mark = "!" if series.outliers[-1] else ""
    return [series.key.column or "(table)", label(series), *texts, "".join(bars), mark]


def _named(series: TimeSeries) -> dict[str, Any]:
    metric, column, rule, segment = series.key
    names = {"column_name": column, "metric": metric, "rule": rule, "segment": segment}
    return {"command": series.runs[0].command, **names}


def _plain(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
