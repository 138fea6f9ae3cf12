"""Comparing two tables."""

from typing import Any

from merlin_schema.drifting.columns import ColumnComparer
from merlin_schema.drifting.noise import row_ratio_limits
from merlin_schema.drifting.verdicts import Verdicts, rounded
from merlin_schema.model.arguments import require_schema
from merlin_schema.model.schema import Schema
from merlin_schema.model.tfmd_fields import unevaluated_limits
from merlin_schema.profiling import Profile, profile
from merlin_schema.report import Distance, Finding, Report
from merlin_schema.text import counted

_ROWS = "drift.rows"


def drift(base: Any, current: Any, schema: Schema | None = None, *, skew: bool = False) -> Report:
    """Return how far a table has moved from an earlier one.

    A distance above a limit in the schema is an error. Without one, a default gives a warning.

    Args:
        base: A `Profile`, a `Dataset`, or a table in memory as for `check`.
        current: The table to compare with it, in any of those forms.
        schema: Gives the limits, and says which numbers are categories.
        skew: Compare training data with serving data: use each column's `skew` limits in place
            of its `drift` limits, and leave the number of rows alone.
    """
    if schema is not None:
        require_schema(schema)
    was, now = _profile_of(base), _profile_of(current)
    schema, verdicts = Schema() if schema is None else schema, Verdicts()
    _compare_rows(was.rows, now.rows, Schema() if skew else schema, verdicts, skew)
    ColumnComparer(verdicts, skew).compare(was.columns, now.columns, schema, (was.rows, now.rows))
    return verdicts.report(now.rows)


def _profile_of(data: Any) -> Profile:
    if isinstance(data, Profile):
        return data
    # By its class, since a frame also has its columns as attributes.
    if callable(getattr(type(data), "profile", None)) and isinstance(
        own := data.profile(), Profile
    ):
        return own
    return profile(data)


def _compare_rows(was: int, now: int, schema: Schema, verdicts: Verdicts, skew: bool) -> None:
    for name in unevaluated_limits(schema, skew):
        fault = f"the {name} has a threshold that is negative or not finite"
        location = schema.origin.locate("min_row_ratio", "max_row_ratio")
        verdicts.note("unchecked", Finding(_ROWS, "", fault, "correct it", location=location))
    stated = {"min": schema.min_row_ratio, "max": schema.max_row_ratio}
    if not (was and now):
        fault = f"the {'current' if was else 'base'} table has no rows, so no values were compared"
        verdicts.note("warnings", Finding(_ROWS, "", fault, "check the path and any filter"))
    if not was:
        for end in (end for end in stated if stated[end] is not None):
            fault = f"the base table has no rows, so the {end}_row_ratio was not checked"
            location = schema.origin.locate(f"{end}_row_ratio")
            verdicts.note("unchecked", Finding(_ROWS, "", fault, location=location))
    elif not skew:
        _judge_ratio(was, now, schema, stated, verdicts)


def _judge_ratio(
    was: int, now: int, schema: Schema, stated: dict[str, float | None], verdicts: Verdicts
) -> None:
    ratio = now / was
    limits = dict(zip(stated, row_ratio_limits(was, *stated.values()), strict=True))
    is_low, is_high = ratio < limits["min"], ratio > limits["max"]
    end = "min" if is_low or (ratio < 1 and not is_high) else "max"
    sign = -1 if end == "min" else 1
    change, allowed = (rounded(sign * (factor - 1)) for factor in (ratio, limits[end]))
    verdicts.record(Distance(_ROWS, "", change, allowed))
    if not (is_low or is_high) or (stated[end] is None and not now):
        return
    whose = "the default" if stated[end] is None else "its"
    fault = (
        f"the table went from {was:,} to {counted(now, 'row')}: {ratio:.4g} times as many, "
        f"{'below' if end == 'min' else 'above'} {whose} limit of {limits[end]:.4g}"
    )
    if stated[end] is None:
        advice = f"if such a change is usual, state a {end}_row_ratio in the schema"
        verdicts.note("warnings", Finding(_ROWS, "", fault, advice))
    else:
        advice = f"look for files that were {'lost' if end == 'min' else 'read twice'}"
        location = schema.origin.locate(f"{end}_row_ratio")
        verdicts.note("errors", Finding(_ROWS, "", fault, advice, location=location))
