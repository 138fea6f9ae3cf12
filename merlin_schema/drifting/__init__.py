"""Data drift and training-serving skew: how far one table has moved from another."""

from collections.abc import Callable
from typing import Any

from merlin_schema.drifting.columns import ColumnComparer
from merlin_schema.drifting.results import Results
from merlin_schema.drifting.rows import compare_rows
from merlin_schema.model.arguments import require_schema
from merlin_schema.model.schema import Schema
from merlin_schema.profiling import Profile, profile
from merlin_schema.report import Report

__all__ = ["drift"]


def drift(
    base: Any,
    current: Any,
    schema: Schema | None = None,
    *,
    skew: bool = False,
    progress: Callable[[int, int], object] | bool | None = None,
) -> Report:
    """Return how far a table has moved from an earlier one.

    A distance above a limit in the schema is an error. Without one, a default gives a warning.

    Args:
        base: A `Profile`, a `Dataset`, or a table in memory as for `check`.
        current: The table to compare with it, in any of those forms.
        schema: Gives the limits, and says which numbers are categories.
        skew: Compare training data with serving data: use each column's `skew` limits in place
            of its `drift` limits, and leave the number of rows alone.
        progress: As for `Dataset.check`, while a `Dataset` is profiled.
    """
    if schema is not None:
        require_schema(schema)
    was, now = _profile_of(base, progress), _profile_of(current, progress)
    schema, results = Schema() if schema is None else schema, Results()
    compare_rows(was.rows, now.rows, Schema() if skew else schema, results, skew)
    ColumnComparer(results, skew).compare(was.columns, now.columns, schema, (was.rows, now.rows))
    return results.report(now.rows)


def _profile_of(data: Any, progress: object) -> Profile:
    chosen = {} if progress is None else {"progress": progress}
    # By its class, since a frame also has its columns as attributes.
    own = data.profile(**chosen) if callable(getattr(type(data), "profile", None)) else data
    return own if isinstance(own, Profile) else profile(data)
