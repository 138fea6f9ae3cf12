"""Checking a source: the cheapest proof first, and then a scan of what is left."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from merlin_io.execute.clusters import global_dask_client
from merlin_io.execute.progress import unreported
from merlin_io.formats.reader import UnreadableFileError
from merlin_io.jobs.log_proofs import unproved_by_logs
from merlin_io.jobs.proofs import scans_of, unproved_parts
from merlin_io.jobs.worker_keys import checker_for_workers, retried_if_keys_are_lost, sharing_keys
from merlin_io.scan.block_size import bounded
from merlin_io.scan.files import ALL_EMPTY, FileFragment, ListedFile
from merlin_io.scan.fragment import Fragment, Scan
from merlin_io.scan.job import Fragments, Job
from merlin_io.scan.logged_files import LoggedFile
from merlin_io.sources import Source
from merlin_schema import ColumnSchema, Report, Schema
from merlin_schema.arrays.block import SPLIT_ROWS, Block
from merlin_schema.checking.accumulator import CheckAccumulator
from merlin_schema.checking.findings import has_too_many_nulls
from merlin_schema.checking.table_plan import KEY_BYTES_AT_ONCE, Checker
from merlin_schema.checking.tally import Subject, Tally
from merlin_schema.sql import ExpressionError
from merlin_schema.text import printable, without_credentials

Tables: TypeAlias = Mapping[str, Source]
Runner: TypeAlias = Callable[["CheckJob", Fragments], None]


def check(
    fragments: Fragments,
    checker: Checker,
    trust_statistics: bool = True,
    total: CheckAccumulator | None = None,
    cut: bool = False,
    tables: Tables | None = None,
    run: Runner | None = None,
) -> Report:
    """Return the report on a source's fragments. Give a `total` to look into it afterwards.

    Text is cut into splits on a cluster, or with `cut`. Threads share a file without that pass.
    `run` takes the place of `CheckJob.run`, as a check with state does.
    """
    cut = cut or bool(global_dask_client())
    with total or CheckAccumulator(checker) as total:

        def count() -> None:
            total.tally = Tally()
            with sharing_keys(total, checker):
                bind_tables(tables, checker, total)
                _count(fragments, CheckJob(checker, trust_statistics, total, cut), run)
                total.compare_keys()

        retried_if_keys_are_lost(count)
        if tables:
            from merlin_io.jobs.lines import add_lines

            add_lines(fragments, total)
        _recount_nulls(fragments, checker.schema, total.tally)
        return total.report([f.name for f in fragments if f.name is not None])


def bind_tables(tables: Tables | None, checker: Checker, total: CheckAccumulator) -> None:
    """Read the keys of the tables that foreign keys refer to."""

    def read(source: Source, reader: Checker, seen: CheckAccumulator) -> Sequence[str]:
        fragments = source.for_one_pass().fragments(reader.schema)
        _count(fragments, CheckJob(reader, total=seen, cut=bool(global_dask_client())))
        return [f.name for f in fragments if f.name is not None]

    if tables:
        from merlin_schema.checking.other_tables import read_other_tables

        read_other_tables(tables, checker, total, read)


def _count(fragments: Fragments, job: "CheckJob", run: Runner | None = None) -> None:
    (run or CheckJob.run)(job, fragments)
    total = job.total
    assert total is not None
    empty = (found for s, found in total.tally.violations.items() if s.rule == "file.empty")
    if any(found.values == len(fragments) for found in empty):
        total.tally.unreadable[0] = ALL_EMPTY


class CheckJob(Job[Tally, None]):
    """Counts failures into tallies, and adds those to `total`, which stays with the caller."""

    small_blocks = True

    def __init__(
        self,
        checker: Checker,
        trust_statistics: bool = True,
        total: CheckAccumulator | None = None,
        cut: bool = False,
    ) -> None:
        self.checker, self.trust_statistics = checker, trust_statistics
        self.total, self.cut = total, cut

    def __reduce__(self) -> tuple[Any, ...]:
        return CheckJob, (self.checker, self.trust_statistics, None, self.cut)

    def for_workers(self, client: Any) -> Any:
        """Return the job, or the future of one that puts its keys on the workers."""
        if (checker := checker_for_workers(self.checker)) is self.checker:
            return self
        return client.submit(CheckJob, checker, self.trust_statistics, None, self.cut, pure=False)

    def plan(self, fragment: Fragment | ListedFile) -> tuple[list[Tally], list[Scan]]:
        """Hold a fragment's types and statistics against the schema, and plan what is left."""
        if self.trust_statistics and isinstance(fragment, LoggedFile) and fragment.has_row_count:
            scans = self.settle(fragment.from_log(), tally := Tally())
            if all(name in fragment.entry.partition for scan in scans for name in scan.columns):
                return [tally], scans
        tally, scans = Tally(), []
        with _noting_unreadable(tally, fragment):
            scans = self.settle(fragment.open(), tally)
        return [tally], scans

    def run(self, fragments: Fragments) -> None:
        """Scan the fragments that no table's log settles."""
        super().run(self.unsettled_by_logs(fragments))

    def unsettled_by_logs(self, fragments: Fragments) -> Fragments:
        """Count the files that a table's log proves, and return the rest."""
        assert self.total is not None
        if not self.trust_statistics:
            return fragments
        return unproved_by_logs(fragments, self.settle, self.total)

    def settle(self, fragment: Fragment, tally: Tally) -> list[Scan]:
        """Count what an open or described fragment's types and statistics show. Return the rest."""
        if isinstance(fragment, FileFragment):
            tally.add_notices(fragment.index, fragment.notices)
            if fragment.is_empty:
                return []
        plan = self.checker.plan(fragment.arrow_schema, fragment.widths)
        if fragment.name is not None or not fragment.index:  # Partitions share their types.
            plan.start_file(tally, fragment.index)
        if isinstance(fragment, FileFragment) and fragment.has_row_counts:
            tally.add_rows(fragment.index, fragment.rows or 0)
            unproved = unproved_parts(fragment, plan, tally, self.trust_statistics)
            return scans_of(fragment, unproved, plan)
        if isinstance(fragment, FileFragment) and len(parts := self._parts(fragment, tally)) > 1:
            return [Scan(part, list(plan.columns)) for part in parts]
        return [Scan(fragment, list(plan.columns))]

    def _parts(self, fragment: FileFragment, tally: Tally) -> list[FileFragment]:
        """A file that cannot be read to its end stays whole, to be checked as far as it goes."""
        with _noting_unreadable(tally, fragment):
            parts = fragment.cut() if self.cut else [fragment]
            if parts[1:]:
                fragment.reader.locate_splits()
            return parts
        return [fragment]

    def update(self, partial: Tally | None, scan: Scan, block: Block) -> Tally:
        """Test a block. If the plan could not count its rows, count them too."""
        tally, fragment = partial or Tally(), scan.fragment
        plan = self.checker.plan(fragment.arrow_schema, fragment.widths)
        plan.check(block, tally, only=scan.constraints)
        if fragment.rows is None:
            tally.add_rows(block.file, len(block))
            for name in plan.columns.keys() - scan.columns:
                plan.columns[name].count_proved(tally, len(block), nulls=0)
        if not fragment.has_row_counts:
            tally.chunks_read += len(scan.columns)
            split, rows = divmod(block.stop_row, SPLIT_ROWS)
            tally.split_rows[block.file, split] = rows
        return tally

    def fold(
        self, scan: Scan, blocks: Iterator[Block], keep: Callable[[Tally], None] | None = None
    ) -> Tally:
        """Test a scan's blocks. If its file turns out unreadable, what was counted is kept.

        `keep` sees the tally whenever its keys are about to leave it.
        """
        if self.checker.has_keys:  # A key holds a dictionary's strings in full.
            blocks = (part for block in blocks for part in bounded(block, KEY_BYTES_AT_ONCE))
        tally = Tally()

        def tested() -> Iterator[Tally]:
            with _noting_unreadable(tally, scan.fragment):
                yield from (self.update(tally, scan, block) for block in blocks)

        for _ in tested():  # What goes wrong with the keys is no fault of the file.
            self.checker.hand_over(tally, is_last=False, keep=keep)
        self.checker.hand_over(tally, keep=keep)
        return tally

    def merge(self, partials: list[Tally]) -> Tally:
        """Return the sum of tallies."""
        merged = Tally()
        for tally in partials:
            merged.merge(tally)
        return merged

    def finish(self, partials: Iterator[Tally]) -> None:
        """Add each tally to the total."""
        assert self.total is not None
        for tally in partials:
            self.total.add(tally)


@contextmanager
def _noting_unreadable(tally: Tally, fragment: Fragment | ListedFile) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Stores and decoders have classes of their own. A built-in one is no fault of the file.
        is_builtin = type(error).__module__ == "builtins"
        is_other = is_builtin and not isinstance(error, OSError | UnicodeError)
        if fragment.name is None or is_other or isinstance(error, ExpressionError):
            raise
        tally.unreadable[fragment.index] = _cause_and_help(error)


def _cause_and_help(error: Exception) -> tuple[str, str]:
    if isinstance(error, UnreadableFileError):
        return error.message, error.help
    cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
    cause = printable(without_credentials(cause).partition("\n")[0])
    return cause, "is it there and whole, and may you read it?"


def _recount_nulls(fragments: Fragments, schema: Schema, tally: Tally) -> None:
    """Footers can show that nulls are few enough. If they are too many, count them in the data."""
    doubted = [
        ColumnSchema(column.name, dtype=column.dtype, dims=column.shape, nullable=False)
        for column in schema
        if tally.counts[(column.name,), "unread nulls"] and has_too_many_nulls(column, tally)
    ]
    if not doubted:
        return
    checker = Checker(Schema(doubted), False, None)
    with CheckAccumulator(checker) as recount, unreported():
        CheckJob(checker, total=recount).run(fragments)
    tally.unreadable = recount.tally.unreadable | tally.unreadable
    for column in doubted:
        subject = Subject((column.name,), "value.null")
        tally.violations[subject] = recount.tally.violations_of(subject)
        tally.counts[subject.path, "nulls"] = recount.tally.counts[subject.path, "nulls"]
