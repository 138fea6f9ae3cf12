"""Inferring the schema of a dataset, whose files may differ in their columns and types."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import pyarrow as pa

from merlin_io.discovery.data_file import DataFile
from merlin_io.jobs.check import check
from merlin_io.jobs.profile import ProfileJob
from merlin_io.scan.files import columns_among
from merlin_io.sources import FileSource, Source
from merlin_io.tables.files import warn_of_guesses
from merlin_io.tables.lazy_table import LazyTable, for_each
from merlin_schema import ColumnSchema, Finding, Report, Schema
from merlin_schema.checking.matching import Widths
from merlin_schema.checking.table_plan import Checker
from merlin_schema.inferring.heuristics import with_inferred_columns
from merlin_schema.inferring.inputs import Parts, by_name
from merlin_schema.inferring.updating import updated
from merlin_schema.model.arguments import require_schema
from merlin_schema.model.column import column_from_arrow
from merlin_schema.model.dtype import ElementType, ElementUnit

T = TypeVar("T")


def infer_source(source: Source, columns: Sequence[str] | None, update: Schema | None) -> Schema:
    """Return a schema that these columns of a source meet, by default all of them."""
    rows = _Rows(source, columns)
    if update is not None:
        require_schema(update, "update")
        return updated(update, rows)
    seen = rows.profiles(Schema(), columns)
    if absent := [name for name in columns or () if name not in seen]:
        raise KeyError(f"the data has no column {absent[0]!r}")
    schema = with_inferred_columns(Schema(), {name: seen[name] for name in columns or seen})
    # Only a check sees that a file lacks a column, or that text reads otherwise once it is typed.
    needs_check = isinstance(source, FileSource) and not rows.read_as_typed
    return updated(schema, rows) if needs_check else schema


class _Rows:
    """A source as the `Table` that updating needs.

    Attributes:
        read_as_typed: Whether the last profile parsed text as a check would, in the same flat
            types for all files. Checking what was guessed from it would only parse them again.
    """

    def __init__(self, source: Source, columns: Sequence[str] | None) -> None:
        self._source, self._columns = source, columns
        self.read_as_typed = self._is_text = False

    def check(self, schema: Schema) -> Report:
        chosen = schema if self._columns is None else schema.select_by_name(self._columns)
        report = check(self._source.fragments(chosen), Checker(chosen, False, None))
        if self._columns is None:
            return report
        inside = tuple(f"{name}." for name in self._columns)

        def kept(findings: Iterable[Finding]) -> tuple[Finding, ...]:
            named = ("", *(self._columns or ()))
            return tuple(f for f in findings if f.column in named or f.column.startswith(inside))

        return replace(report, errors=kept(report.errors), warnings=kept(report.warnings))

    def profiles(self, schema: Schema, wanted: Collection[str] | None) -> dict[str, Parts]:
        try:
            return self._profiles(schema, wanted)
        except ValueError:
            declared = [column for column in schema if wanted is None or column.name in wanted]
            if not (declared or self._is_text):
                raise
        if not declared:  # A JSON key with values of several kinds is a string only if undeclared.
            self.read_as_typed, table = False, self._source.open(None)[0]
            names = [n for n in table.arrow_schema.names if wanted is None or n in wanted]
            return by_name([ProfileJob(names).run(table.fragments()).columns])
        # Some text does not parse as declared. Find out whose, and what it does parse as.
        found = self._profiles(Schema(), set(wanted or ()) - schema.keys())
        for column in declared:
            found |= self._as_parsed(column)
        return found

    def _as_parsed(self, column: ColumnSchema) -> dict[str, Parts]:
        for attempt in (column, _finest(column)):
            try:
                return self._profiles(Schema([attempt]), [column.name])
            except ValueError:
                continue
        return self._profiles(Schema([column.name]), [column.name])

    def _profiles(self, schema: Schema, wanted: Collection[str] | None) -> dict[str, Parts]:
        tables = self._tables(schema, wanted)
        return by_name(ProfileJob(names).run(t.fragments()).columns for t, names in tables if names)

    def scan(self, column: ColumnSchema, function: Callable[[Iterable[pa.Table]], T]) -> list[T]:
        tables = self._tables(Schema([column]), [column.name])
        return [r for t, names in tables if names for r in for_each(t.partitions, names, function)]

    def _tables(
        self, schema: Schema, wanted: Collection[str] | None
    ) -> Iterator[tuple[LazyTable, list[str]]]:
        """Yield each group of files with the same columns and types, and the wanted names in it."""
        source = self._source
        if not isinstance(source, FileSource) or source.files.row_filter:
            unknown = Schema([name for name in wanted or () if name not in schema])
            optional = Schema([column.with_facts(optional=True) for column in schema + unknown])
            table = source.open(optional if schema else None)[0]
            yield table, [n for n in table.arrow_schema.names if wanted is None or n in wanted]
            return
        chosen = None if wanted is None else set(wanted)
        untyped = chosen is None or not chosen <= {"", *schema.keys()}
        groups: dict[pa.Schema, list[DataFile]] = {}
        opened = source.files.open_all(schema or None, whole=untyped)
        warn_of_guesses(opened)  # With the names that were found, a header is no longer in doubt.
        for file, held in zip(source.files.files, opened, strict=True):
            if not held.is_empty:
                groups.setdefault(columns_among(held, chosen).remove_metadata(), []).append(file)
        is_flat = not any(pa.types.is_nested(field.type) for held in groups for field in held)
        self._is_text = all(file.widths is Widths.NONE or file.is_empty for file in opened)
        self.read_as_typed = self._is_text and is_flat and len(groups) == 1
        for held_types, files in groups.items():
            # Types that were settled on all files, such as those of folders, hold in each group.
            types = Schema(schema.get(f.name) or column_from_arrow(f) for f in held_types)
            yield replace(source.files, files=files).table(types, vet=False), held_types.names


def _finest(column: ColumnSchema) -> ColumnSchema:
    """Return a column whose dtype has room for more digits after the point."""
    if column.dtype.element_type is ElementType.Decimal:
        return column.with_dtype(replace(column.dtype, precision=38, scale=18))
    if column.dtype.element_unit:
        return column.with_dtype(replace(column.dtype, element_unit=ElementUnit.Nanosecond))
    return column
