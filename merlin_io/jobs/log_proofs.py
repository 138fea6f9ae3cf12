"""Proving many files of a Delta Lake or Iceberg table at once, by the statistics in its log."""

from collections.abc import Callable
from itertools import groupby, islice
from typing import Any, cast

from merlin_io.scan.files import ListedFile
from merlin_io.scan.fragment import Fragment, Scan
from merlin_io.scan.job import Fragments
from merlin_io.scan.logged_files import LoggedFile
from merlin_schema.checking.accumulator import CheckAccumulator
from merlin_schema.checking.tally import Tally

_FILES_AT_ONCE = 128


def unproved_by_logs(
    fragments: Fragments, settle: Callable[[Fragment, Tally], list[Scan]], total: CheckAccumulator
) -> Fragments:
    """Count the runs of files that their joint statistics prove, and return the other files.

    That is far quicker than a plan for each file, which those others still get.
    """
    rest: list[Any] = []
    for log, group in groupby(fragments, _log_without_deletes):
        while files := cast(list[LoggedFile], list(islice(group, _FILES_AT_ONCE))):
            joint = files[0].from_log(*files[1:]) if log else None
            if joint is None or settle(joint, tally := Tally()):
                rest += files
                continue
            plan = total.checker.plan(joint.arrow_schema, joint.widths)
            for file in files[1:]:
                plan.start_file(tally, file.index)
            tally.chunks_proved *= len(files)
            total.add(tally)
    return rest


def _log_without_deletes(fragment: Fragment | ListedFile) -> object:
    """Return the log of a table's unopened file, if it tells how many rows are live."""
    entry = fragment.entry if isinstance(fragment, LoggedFile) else None
    return entry.log if entry and entry.rows and not entry.has_deletes else None
