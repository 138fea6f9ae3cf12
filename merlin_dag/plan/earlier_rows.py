"""Giving the steps that look at a key's other rows a past: `transform(data, history=rows)`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_dag.nodes.operator import OWN, Operator
from merlin_dag.plan.conversion import batch_of, cast_column
from merlin_dag.plan.errors import ErrorContext
from merlin_dag.plan.program import Program, Step
from merlin_dag.plan.records import RecordReader, require_records
from merlin_dag.plan.requests import is_row
from merlin_io import Dataset
from merlin_io.reshape.per_key import POSITION
from merlin_io.tables.frame_kind import ON_DEVICE
from merlin_io.tables.partitions import uploaded
from merlin_schema import Schema, dtypes
from merlin_schema.arrays.batch import Batch, joined_batches
from merlin_schema.arrays.column import Numbers
from merlin_schema.arrays.frames import is_from, named_columns

IS_EVENT = "(is event)"  # Without this column, every row is part of the past of later ones.


def sees_history(op: Operator) -> bool:
    """Return whether an operator gives each row something of the other rows of its key."""
    return bool(op.partition_keys) and op.keeps_rows and op._large_table is None


def refusal(why: str) -> ValueError:
    """Return the error for a request that came without its past."""
    return ValueError(
        f"it looks at earlier rows, and {why}; pass those rows as transform(data, history=rows), "
        "or history=[] if there are none"
    )


@dataclass(frozen=True)
class HistoryStep(Step):
    """A step that puts earlier rows before those that it gets.

    Attributes:
        past: Its input columns for those rows. None means that the data must be a whole table.
        only_asks: Whether the data lacks columns of the past, and so adds nothing to it.
    """

    past: Any = None
    only_asks: bool = False

    def run(self, batch: Batch, library: str) -> Batch:
        """Return the output for the batch's own rows."""
        if self.past is None:
            with ErrorContext(self.name):
                if self.op._is_one_instant(batch.columns):
                    raise refusal("all of these are at one instant")
            return super().run(batch, library)
        nulls = pa.chunked_array([pa.nulls(batch.rows)])
        absent = self.input_schema.excluding_by_name(batch.columns)
        own = batch.columns | {column.name: cast_column(nulls, column) for column in absent}
        own = {
            name: own[name] for name in (*self.input_schema.column_names, POSITION) if name in own
        }
        both = joined_batches([self.past.select(list(own)), Batch(own, batch.rows)])
        if self.only_asks and self.op.data_form == "columns":
            events = Numbers(dtypes.boolean, np.arange(both.rows) < self.past.rows)
            both = Batch(both.columns | {IS_EVENT: events}, both.rows)
        both = uploaded(both) if library in ON_DEVICE else both
        return super().run(both, library).slice(self.past.rows)


class History:
    """What a program needs of the past, and what it then no longer needs of the data.

    Attributes:
        steps: The program's steps that see history.
    """

    def __init__(self, program: Program, read: Schema, inputs: Schema, root: Schema) -> None:
        self._program, self._read_schema, self._inputs, self._root = program, read, inputs, root
        self.steps = {n: step for n, step in program.steps.items() if sees_history(step.op)}

    @cached_property
    def past_program(self) -> Program:
        """Makes each of those steps' input from the rows of the history."""
        return Program(self._program.steps, [step.projection for step in self.steps.values()])

    @cached_property
    def past_schema(self) -> Schema:
        """The columns of the history."""
        return self._read_schema.select_by_name(self.past_program.inputs)

    @cached_property
    def request_schema(self) -> Schema:
        """The columns that data with a history must still have."""
        steps = self.steps_with(dict.fromkeys(self.steps), only_asks=True)
        needed = Program(steps, self._program.projections).inputs
        return self._read_schema.excluding_by_name(self._read_schema.keys() - set(needed))

    @cached_property
    def request_reader(self) -> RecordReader:
        """Converts requests that have only those columns."""
        return RecordReader(self._inputs.select_by_name(self.request_schema.keys()), self._root)

    @cached_property
    def _past_reader(self) -> RecordReader:
        return RecordReader(self._inputs.select_by_name(self.past_schema.keys()), self._root)

    def from_records(self, history: Any, validate: bool) -> Any:
        """Return a history that may be a list of JSON records as a table."""
        if not (self.steps and isinstance(history, list | tuple)):
            return history
        with ErrorContext("history"):
            return self._past_reader.from_records(require_records(history), validate)

    def only_asks(self, data: Any, history: Any) -> bool:
        """Return whether the data lacks a column that only the past needs, or refuse a request."""
        first = next((step for step in self.steps.values() if step.op._needs_history), None)
        if first is None:
            return False
        optional = self._read_schema.keys() - self.request_schema.keys()
        lacking = sorted(optional.difference(_names(data))) if optional else []
        if history is None and (lacking or isinstance(data, Mapping)):
            with ErrorContext(first.name):
                raise refusal(f"the data lacks {lacking}" if lacking else "a dict is a request")
        return bool(lacking)

    def steps_with(self, pasts: Mapping[int, Any], only_asks: bool) -> dict[int, Step]:
        """Return the program's steps, of which those that see history have theirs."""
        steps = dict(self._program.steps)
        for number, past in pasts.items():
            step = steps[number]
            asks, sources = only_asks and step.op._needs_history, step.sources
            own = step.op._rows_read(step.selector) if asks else {}
            if own.keys() >= step.output_schema.keys():
                sources = {n: sources[n] for read in own.values() for n, row in read if row == OWN}
            fields = {name: getattr(step, name) for name in Step.__dataclass_fields__}
            given = HistoryStep(**fields, past=past, only_asks=asks)
            steps[number] = replace(given, sources=sources)
        return steps

    def program_for(self, history: Any, only_asks: bool, library: str, strict: bool) -> Program:
        """Return the program for a batch. The history is read into memory."""
        if not self.steps:
            return self._program
        pasts: Collection[Any] = [None] * len(self.steps)
        if history is not None:
            with ErrorContext("history"):
                if isinstance(rows := self.as_table(history, in_memory=True), Mapping):
                    batch = self._past_reader.batch(rows)
                else:
                    batch = batch_of(rows, self.past_schema, fill_absent=True)
                batch = uploaded(batch) if library in ON_DEVICE else batch
                pasts = self.past_program.run(batch, library, strict)
        steps = self.steps_with(dict(zip(self.steps, pasts, strict=True)), only_asks)
        return Program(steps, self._program.projections)

    def as_table(self, history: Any, in_memory: bool) -> Any:
        """Return the history as some kind of table. It may be given as a list of dicts."""
        names, rows = self.past_schema.column_names, [history] if is_row(history) else history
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


def _names(data: Any) -> list[str]:
    if isinstance(data, Dataset):
        return data.schema.column_names
    if isinstance(data, Mapping):
        return [str(name).removesuffix("__values") for name in data]
    return [name for name, _ in named_columns(data)[0]]
