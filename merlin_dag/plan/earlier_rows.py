"""Giving the steps that look at a key's other rows the rows of `history=`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_dag.nodes.operator import OWN, Operator
from merlin_dag.plan.conversion import cast_column
from merlin_dag.plan.errors import ErrorContext
from merlin_dag.plan.program import Program, Step
from merlin_dag.plan.records import RecordReader, require_records
from merlin_dag.plan.requests import is_row
from merlin_io import Dataset
from merlin_io.dataset import file_source, is_of_files
from merlin_io.reshape.per_key import POSITION
from merlin_io.tables.frame_kind import ON_DEVICE
from merlin_io.tables.partitions import uploaded
from merlin_schema import Schema, dtypes
from merlin_schema.arrays.batch import Batch, joined_batches
from merlin_schema.arrays.column import Numbers, namespace_of
from merlin_schema.arrays.devices import array_moved_to
from merlin_schema.arrays.frames import is_from, named_columns
from merlin_schema.arrays.hashing import hash_rows

IS_EVENT = "(is event)"  # Without this column, every row is in the windows of later ones.
_FIRST_ROWS = 1000


def sees_history(op: Operator) -> bool:
    """Return whether an operator gives each row something of the other rows of its key."""
    return bool(op.partition_keys) and op.keeps_rows and op._large_table is None


def refusal(why: str, call: str) -> ValueError:
    """Return the error for data that came without its history."""
    return ValueError(
        f"it looks at earlier rows, and {why}; pass those rows as {call}(data, history=rows), "
        "or history=[] if there are none"
    )


def is_empty(history: Any) -> bool:
    """Return whether a history is missing, or is the list that says there are no earlier rows."""
    return history is None or (isinstance(history, list | tuple) and not history)


def check_history(steps: Iterable[Step], data: Any, history: Any, call: str) -> None:
    """Refuse a history that would be counted twice, or that none of these steps would look at."""
    if is_empty(history):
        return
    if history is data:
        raise ValueError(
            f"{call} got the data as its own history, so each row would count twice; its rows "
            "see each other anyway, so pass only the rows before them, or history=[]"
        )
    if not any(sees_history(step.op) for step in steps):
        raise ValueError(f"{call} got history=, but no step of the workflow looks at earlier rows")


def refuse_shared_files(data: Any, history: Any, call: str) -> None:
    """Refuse a history that reads every row of the data's files. A filter may leave those out."""
    if not (is_of_files(data) and is_of_files(history)):
        return
    both = [file_source(each).files for each in (data, history)]
    if both[1].row_filter or both[0].text != both[1].text:
        return
    ours, theirs = ({(f.filesystem, f.path, f.size) for f in each.files} for each in both)
    if ours and ours <= theirs:
        raise ValueError(
            f"{call} got a history that holds the data's own files, such as "
            f"{both[0].files[0].name}, so their rows would count twice; pass only the rows before "
            "them, as with Dataset(path, where=...)"
        )


@dataclass(frozen=True)
class HistoryStep(Step):
    """A step that puts earlier rows before those that it gets.

    Attributes:
        history: Its input columns for those rows. With None, the data must hold some itself.
        is_request: Whether the data lacks columns of the history, and so adds nothing to it.
    """

    history: Any = None
    is_request: bool = False

    def run(self, batch: Batch, library: str) -> Batch:
        """Return the output for the batch's own rows."""
        if self.history is None:
            tried = batch.slice(0, min(batch.rows, _FIRST_ROWS)), batch
            if self.op._needs_history and batch.rows and not any(map(self._has_earlier, tried)):
                with ErrorContext(self.name):
                    raise refusal("none of these has an earlier row of its key", "transform")
            return super().run(batch, library)
        nulls = pa.chunked_array([pa.nulls(batch.rows)])
        absent = self.input_schema.excluding_by_name(batch.columns)
        own = batch.columns | {column.name: cast_column(nulls, column) for column in absent}
        own = {
            name: own[name] for name in (*self.input_schema.column_names, POSITION) if name in own
        }
        both = joined_batches([self.history.select(list(own)), Batch(own, batch.rows)])
        if self.is_request and self.op.data_form == "columns":
            events = Numbers(dtypes.boolean, np.arange(both.rows) < self.history.rows)
            both = Batch(both.columns | {IS_EVENT: events}, both.rows)
        both = uploaded(both) if library in ON_DEVICE else both
        return super().run(both, library).slice(self.history.rows)

    def _has_earlier(self, batch: Batch) -> bool:
        """Return whether some key has two rows, at different times if the step goes by time."""
        keys: Any = batch.select(self.op.partition_keys).columns
        xp = namespace_of(hashes := hash_rows(keys.values()))
        times = xp.arange(batch.rows)
        if isinstance(clock := batch.columns.get(self.op._time_column), Numbers):
            times = array_moved_to(clock.values, xp)
            timed = times == times
            timed = timed if clock.validity is None else timed & array_moved_to(clock.validity, xp)
            hashes, times = hashes[timed], times[timed]
        order = xp.argsort(hashes, kind="stable")
        hashes, times = hashes[order], times[order]
        return bool(((hashes[1:] == hashes[:-1]) & (times[1:] != times[:-1])).any())


class History:
    """What a program needs of the history, and what it then no longer needs of the data.

    Attributes:
        steps: The program's steps that see history.
    """

    def __init__(self, program: Program, root: Schema) -> None:
        self._program, self._root = program, root
        self.steps = {n: step for n, step in program.steps.items() if sees_history(step.op)}
        self._needing = [step for step in self.steps.values() if step.op._needs_history]

    @cached_property
    def program(self) -> Program:
        """Makes each of those steps' input from the rows of the history."""
        return Program(self._program.steps, [step.projection for step in self.steps.values()])

    @cached_property
    def reader(self) -> RecordReader:
        """Reads the columns of the history."""
        return self._reader_for(self.program)

    @cached_property
    def request_reader(self) -> RecordReader:
        """Reads the columns that data with a history must still have."""
        steps = self._program.steps | self.steps_with(dict.fromkeys(self.steps), is_request=True)
        return self._reader_for(Program(steps, self._program.projections))

    def from_records(self, history: Any, validate: bool) -> Any:
        """Return a history that may be a list of JSON records as a table."""
        if not (self.steps and isinstance(history, list | tuple) and history):
            return history
        with ErrorContext("history"):
            return self.reader.from_records(require_records(history), validate)

    def require(self, why: str, call: str) -> None:
        """Raise the error for a missing history, if a step needs one."""
        for step in self._needing:
            with ErrorContext(step.name):
                raise refusal(why, call)

    def is_request(self, data: Any, history: Any, call: str) -> bool:
        """Return whether the data lacks a column that only the history needs, and check that."""
        check_history(self.steps.values(), data, history, call)
        if not self._needing:
            return False
        optional = set(self._program.inputs) - self.request_reader.schema.keys()
        lacking = sorted(optional.difference(_names(data))) if optional else []
        if history is None and isinstance(data, Mapping):
            self.require("a request does not bring them", call)
        if history is None and lacking:
            self.require(f"the data lacks {lacking}", call)
        if not lacking:
            refuse_shared_files(data, history, call)
        return bool(lacking)

    def steps_with(self, histories: Mapping[int, Any], is_request: bool) -> dict[int, Step]:
        """Return the steps that see history, each with its own."""
        steps = dict[int, Step]()
        for number, history in histories.items():
            step = self.steps[number]
            reads_less, sources = is_request and step.op._needs_history, step.sources
            own = step.op._rows_read(step.selector) if reads_less else {}
            if own.keys() >= step.output_schema.keys():
                sources = {n: sources[n] for read in own.values() for n, row in read if row == OWN}
            fields = {name: getattr(step, name) for name in Step.__dataclass_fields__}
            given = HistoryStep(**fields, history=history, is_request=reads_less)
            steps[number] = replace(given, sources=sources)
        return steps

    def as_table(self, history: Any, in_memory: bool) -> Any:
        """Return the history as some kind of table. It may be given as a list of dicts."""
        names, rows = self.reader.schema.column_names, [history] if is_row(history) else history
        if isinstance(rows, list | tuple):
            if not all(isinstance(row, Mapping) for row in rows):
                raise TypeError("a list must hold rows, as dicts; give files as Dataset(paths)")
            given = [name for name in names if not rows or any(name in row for row in rows)]
            return {name: [row.get(name) for row in rows] for name in given}
        if in_memory and (
            isinstance(rows, Dataset) or is_from(rows, "dask.dataframe", "DataFrame")
        ):
            dataset = Dataset(rows)
            return dataset.to_arrow([name for name in names if name in dataset.schema])
        return rows

    def _reader_for(self, program: Program) -> RecordReader:
        unused = self._root.keys() - set(program.inputs)
        return RecordReader(self._root.excluding_by_name(unused), self._root)


def _names(data: Any) -> list[str]:
    if isinstance(data, Dataset):
        return data.schema.column_names
    if isinstance(data, Mapping):
        return [str(name).removesuffix("__values") for name in data]
    return [name for name, _ in named_columns(data)[0]]
