"""One quarantine from start to end: a check of the whole table, and then a write of each side."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from merlin_io.discovery.location import PathLike
from merlin_io.quarantining.judging import Judge
from merlin_io.quarantining.lots import lots_of_files, lots_of_table
from merlin_io.quarantining.sides import invalid_side, valid_side
from merlin_io.sources import FileSource, Source
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.write.write import WriteOptions, refuse_if_filled, write_parquet
from merlin_schema import Report, Schema, ValidationError
from merlin_schema.checking.failed_rows import FailedRows
from merlin_schema.checking.table_plan import Checker
from merlin_schema.quarantining.blame import blamed_labels
from merlin_schema.stores import small_files


def quarantine_source(
    source: Source,
    columns: Sequence[str] | None,
    checker: Checker,
    check: Callable[[FailedRows], Report],
    output_path: PathLike,
    storage_options: Mapping[str, Any] | None,
) -> Report:
    """Do what `Dataset.quarantine` describes. `check` gives the report, and marks the repeats."""
    valid_folder = small_files.joined(os.fspath(output_path), "valid")
    invalid_folder = small_files.joined(os.fspath(output_path), "invalid")
    for folder in (valid_folder, invalid_folder):
        refuse_if_filled(folder, storage_options)
    report = check(repeats := FailedRows())
    if any(finding.rule == "file.unreadable" for finding in report.waived):
        raise ValidationError(_with_unreadable_files(report))
    judge = Judge(checker, blamed_labels(report), repeats)

    if isinstance(source, FileSource) and not source.files.row_filter:
        lots = lots_of_files(source.files, checker.schema)
    else:
        lots = lots_of_table(source.open_as_held(checker.schema)[0], columns)
    sound = [lot for lot in lots if not judge.faults_of(lot)]
    loose = [f.column for f in report.waived if f.rule in ("column.type", "column.shape")]
    schema, valid = valid_side(checker.schema.copy(), sound, loose)
    invalid = invalid_side([*sound, *lots])
    doubted = lots if judge.blamed or report.waived else []

    bad = LazyTable(invalid.fields, lambda: [judge.partition(lot, invalid) for lot in doubted])
    good = LazyTable(valid.fields, lambda: [judge.partition(lot, valid) for lot in sound])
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
