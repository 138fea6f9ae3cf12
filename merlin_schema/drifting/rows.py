"""Comparing two tables' numbers of rows."""

from merlin_schema.drifting.default_limits import row_ratio_limits
from merlin_schema.drifting.results import Results, rounded
from merlin_schema.model.schema import Schema
from merlin_schema.model.tfmd_fields import unevaluated_limits
from merlin_schema.report import Distance, Finding
from merlin_schema.text import counted

_ROWS = "drift.rows"


def compare_rows(was: int, now: int, schema: Schema, results: Results, skew: bool) -> None:
    """Record the ratio of rows, and the findings on it. Under `skew` it has no limit."""
    for name in unevaluated_limits(schema, skew):
        fault = f"the {name} has a threshold that is negative or not finite"
        location = schema.origin.locate("min_row_ratio", "max_row_ratio")
        results.unchecked.append(Finding(_ROWS, "", fault, "correct it", location=location))
    stated = {"min": schema.min_row_ratio, "max": schema.max_row_ratio}
    if not (was and now):
        fault = f"the {'current' if was else 'base'} table has no rows, so no values were compared"
        results.warnings.append(Finding(_ROWS, "", fault, "check the path and any filter"))
    if not was:
        for end in (end for end in stated if stated[end] is not None):
            fault = f"the base table has no rows, so the {end}_row_ratio was not checked"
            location = schema.origin.locate(f"{end}_row_ratio")
            results.unchecked.append(Finding(_ROWS, "", fault, location=location))
    elif not skew:
        _check_ratio(was, now, schema, stated, results)


def _check_ratio(
    was: int, now: int, schema: Schema, stated: dict[str, float | None], results: Results
) -> None:
    ratio = now / was
    limits = dict(zip(stated, row_ratio_limits(was, *stated.values()), strict=True))
    is_low, is_high = ratio < limits["min"], ratio > limits["max"]
    end = "min" if is_low or (ratio < 1 and not is_high) else "max"
    sign = -1 if end == "min" else 1
    change, allowed = (rounded(sign * (factor - 1)) for factor in (ratio, limits[end]))
    results.distances.append(Distance(_ROWS, "", change, allowed))
    if not (is_low or is_high) or (stated[end] is None and not now):
        return
    whose = "the default" if stated[end] is None else "its"
    fault = (
        f"the table went from {was:,} to {counted(now, 'row')}: {ratio:.4g} times as many, "
        f"{'below' if end == 'min' else 'above'} {whose} limit of {limits[end]:.4g}"
    )
    if stated[end] is None:
        advice = f"if such a change is usual, state a {end}_row_ratio in the schema"
        results.warnings.append(Finding(_ROWS, "", fault, advice))
    else:
        advice = f"look for files that were {'lost' if end == 'min' else 'read twice'}"
        location = schema.origin.locate(f"{end}_row_ratio")
        results.errors.append(Finding(_ROWS, "", fault, advice, location=location))
