"""Data drift and training-serving skew: how far one table has moved from another."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

from merlin_schema.arrays.libraries import is_from
from merlin_schema.arrays.spool import Spool
from merlin_schema.arrays.streams import is_stream, stream_of
from merlin_schema.drifting.columns import ColumnComparer
from merlin_schema.drifting.results import Results
from merlin_schema.drifting.rows import compare_rows
from merlin_schema.drifting.segments import ComparedTable, compare_segments
from merlin_schema.model.arguments import require_schema
from merlin_schema.model.schema import Schema
from merlin_schema.profiling import Profile, profile
from merlin_schema.profiling.segments import SegmentProfiles, Segments
from merlin_schema.profiling.table import arrow_columns
from merlin_schema.report import Report, RunInfo
from merlin_schema.runs import on_data, run_of

__all__ = ["drift"]


def drift(
    base: Any,
    current: Any,
    schema: Schema | None = None,
    *,
    skew: bool = False,
    by: str | None = None,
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
        by: A column of categories. The rows with each of its values are compared too, in a second
            pass, so neither table can be a `Profile`.
        progress: As for `Dataset.check`, while a `Dataset` is profiled.
    """
    if schema is not None:
        require_schema(schema)
    if not isinstance(by, str | None):
        raise TypeError(f"by is the name of one column, not {by!r}")
    was, now = _table_of(base, by, progress), _table_of(current, by, progress)
    run = on_data(run_of(schema), now.name, was.name.paths)
    return compare_tables((was, now), schema, skew, by, run)


def compare_tables(
    tables: tuple[ComparedTable, ComparedTable],
    schema: Schema | None,
    skew: bool,
    by: str | None,
    run: RunInfo,
) -> Report:
    """Return what `drift` does, for tables that have been profiled. It is not public."""
    was, now = (table.profile for table in tables)
    schema, results = Schema() if schema is None else schema, Results()
    compare_rows(was.rows, now.rows, Schema() if skew else schema, results, skew)
    ColumnComparer(results, skew).compare(was.columns, now.columns, schema, (was.rows, now.rows))
    if by is not None:
        compare_segments(tables, by, schema, results, skew)
    return results.report(now.rows, run)


def _table_of(data: Any, by: str | None, progress: object) -> ComparedTable:
    if isinstance(data, Profile):
        return ComparedTable(data)
    if is_from(data, "merlin_io.dataset", "Dataset"):  # This package cannot import it.
        return cast(ComparedTable, data._for_drift(by, progress))
    if callable(getattr(type(data), "profile", None)):  # A frame's columns are attributes too.
        own = data.profile(**({} if progress is None else {"progress": progress}))
        return ComparedTable(own if isinstance(own, Profile) else profile(own))
    if by is not None and is_stream(data):
        stream = stream_of(data)
        data = stream if stream.is_repeatable else Spool(stream).stream()
    return ComparedTable(profile(data), partial(_segment_profiles, data))


def _segment_profiles(data: Any, segments: Segments) -> SegmentProfiles:
    tables = data.tables() if is_stream(data) else [data]
    return sum((segments.profiles(arrow_columns(t)[0]) for t in tables), SegmentProfiles())
