"""Running the steps of a check on threads or on a Dask cluster, a few at a time."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from typing import TypeAlias

from merlin_io.checking.steps import Job, OpenFile, Result, Step
from merlin_io.checking.workers import Workers
from merlin_io.discovery.data_file import DataFile
from merlin_schema import ColumnSchema, Report, Schema
from merlin_schema.checking.accumulator import CheckAccumulator
from merlin_schema.checking.failed_rows import FailedRows
from merlin_schema.checking.findings import has_too_many_nulls
from merlin_schema.checking.table_plan import Checker
from merlin_schema.checking.tally import Subject, Tally

Progress: TypeAlias = Callable[[int, int], object]


def check_files(
    files: Sequence[DataFile],
    job: Job,
    progress: Progress | None = None,
    repeats: FailedRows | None = None,
) -> Report:
    """Return the report on a table that is stored in these files."""
    done, total = 0, sum(file.size for file in files)
    with CheckAccumulator(job.checker.schema, repeats) as outcome:
        for result in _results(files, job):
            outcome.add(result.tally)
            if progress:
                progress(done := done + result.done_bytes, total)
        _find_unread_nulls(files, job, outcome.tally)
        return outcome.report([file.name for file in files])


def _find_unread_nulls(files: Sequence[DataFile], job: Job, tally: Tally) -> None:
    """Footers can show that nulls are few enough. If they are too many, count them in the data."""
    schema = job.checker.schema
    doubted = {
        column.name
        for column in schema
        if tally.counts[(column.name,), "unread nulls"]
        and (has_too_many_nulls(column, (column.name,), tally) or _too_few_values(column, tally))
    }
    if not doubted:
        return
    # All the columns stay, as a text file among the others is read by their names and types.
    nulls_only = Schema(
        ColumnSchema(c.name, dtype=c.dtype, dims=c.shape, nullable=c.name not in doubted)
        for c in schema
    )
    recount = Tally()
    for result in _results(files, replace(job, checker=Checker(nulls_only, False, None))):
        recount.merge(result.tally)
    tally.unreadable = recount.unreadable | tally.unreadable
    for name in doubted:
        subject = Subject((name,), "value.null")
        tally.violations[subject] = recount.violations_of(subject)
        tally.counts[subject.path, "nulls"] = recount.counts[subject.path, "nulls"]


def _too_few_values(column: ColumnSchema, tally: Tally) -> bool:
    cells, nulls = (tally.counts[(column.name,), total] for total in ("cells", "nulls"))
    return cells - nulls < (column.min_non_null_count or 0)


def _results(files: Sequence[DataFile], job: Job) -> Iterator[Result]:
    """Yield each step's result. Started files are finished first, which bounds the memory."""
    unopened = [OpenFile(job, index, file) for index, file in enumerate(files)][::-1]
    following: list[Step] = []
    running: dict[Future[Result], Step] = {}
    with Workers(files) as workers:
        while unopened or following or running:
            opening = sum(isinstance(step, OpenFile) for step in running.values())
            while following and len(running) - opening < workers.readers:
                step = following.pop()
                running[workers.submit(step)] = step
            while unopened and opening < workers.openers and len(following) < workers.readers:
                step, opening = unopened.pop(), opening + 1
                running[workers.submit(step)] = step
            # The timeout lets Ctrl-C through on Windows.
            for future in wait(running, timeout=0.2, return_when=FIRST_COMPLETED).done:
                del running[future]
                result = future.result()
                following += reversed(result.following)
                yield result
