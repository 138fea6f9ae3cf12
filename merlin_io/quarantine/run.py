"""One quarantine from start to end: a check of the whole table, and then two writes."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from merlin_io.discovery.location import PathLike
from merlin_io.jobs.check import Runner, Tables, check
from merlin_io.quarantine.outputs import InvalidRows, ValidRows, invalid_rows, valid_rows
from merlin_io.quarantine.verdicts import RowClassifier
from merlin_io.scan.fragment import Fragment
from merlin_io.sources import Source
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.write.write import WriteOptions, refuse_if_filled, write_parquet
from merlin_schema import Report, Schema, ValidationError
from merlin_schema.checking.accumulator import CheckAccumulator
from merlin_schema.checking.failed_rows import FailedRows
from merlin_schema.checking.table_plan import Checker
from merlin_schema.constraints.policies import Policies
from merlin_schema.quarantining.blame import blamed_labels
from merlin_schema.stores import small_files


def quarantine(
    source: Source,
    columns: Sequence[str] | None,
    checker: Checker,
    tables: Tables,
    trust_statistics: bool,
    waive: Callable[[Report], Report],
    output_path: PathLike,
    storage_options: Mapping[str, Any] | None,
    run: Runner | None,
) -> Report:
    """Do what `Dataset.quarantine` describes. `waive` takes out the findings that do not count."""
    valid_folder = small_files.joined(os.fspath(output_path), "valid")
    invalid_folder = small_files.joined(os.fspath(output_path), "invalid")
    for folder in (valid_folder, invalid_folder):
        refuse_if_filled(folder, storage_options)
    total = CheckAccumulator(checker, repeats := FailedRows())
    checked = source.fragments(checker.schema, trust_statistics)
    report = waive(check(checked, checker, trust_statistics, total, True, tables, run))
    if any(finding.rule == "file.unreadable" for finding in report.waived):
        raise ValidationError(_with_unreadable_files(report))
    classifier = RowClassifier(checker, blamed_labels(report, checker.schema), repeats)
    first_rows = total.first_rows()

    def shift(part: Fragment) -> int:
        """Return the offset from a fragment's own row numbers to those in the report."""
        if part.name is None:
            return first_rows[part.index]
        start = part.splits[0].first_row if part.splits else 0
        return total.row_in_file(part.index, start) - start

    def table(output: ValidRows | InvalidRows, parts: Sequence[Fragment]) -> LazyTable:
        partitions = [classifier.partition(part, output, shift(part)) for part in parts]
        return LazyTable(output.fields, lambda: partitions)

    fragments = source.fragments_to_copy(checker.schema, columns, trust_statistics)
    sound = [fragment for fragment in fragments if not classifier.failed_by_all(fragment)]
    policies = Policies(checker.schema)
    waived = [*report.waived, *(f for f in report.warnings if policies.warns(f.rule, f.column))]
    loose = [f.column for f in waived if f.rule in ("column.type", "column.shape")]
    schema, valid = valid_rows(checker.schema.copy(), sound, loose)
    doubted = [f for f in fragments if waived or classifier.may_reject(f)]
    bad, good = table(invalid_rows([*sound, *fragments]), doubted), table(valid, sound)
    # `valid/` comes last, so that whoever finds it also finds the rows that it lacks.
    own_types = Schema.from_arrow(bad.arrow_schema)
    write_parquet(bad, own_types, invalid_folder, WriteOptions(), storage_options)
    write_parquet(good, schema, valid_folder, WriteOptions(), storage_options)
    return report


def _with_unreadable_files(report: Report) -> Report:
    """Undo the waiver of files that could not be read, since their rows would be lost."""
    files = tuple(finding for finding in report.waived if finding.rule == "file.unreadable")
    others = tuple(finding for finding in report.waived if finding not in files)
    return replace(report, unchecked=files + report.unchecked, waived=others)
