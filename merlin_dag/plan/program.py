"""The steps of a plan, and running one batch through them."""

import copy
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any

import pyarrow as pa

from merlin_dag.nodes.constraints import for_some_rows
from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.nodes.operator import FittedToDependencies, Operator, StatOperator
from merlin_dag.plan.column_types import logical_fields, order_refusal
from merlin_dag.plan.conversion import batch_of, for_check, to_data_form
from merlin_dag.plan.errors import ErrorContext
from merlin_io.tables.frame_kind import ON_DEVICE
from merlin_io.tables.partitions import uploaded
from merlin_schema import Schema, validate
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.categoricals import has_own_order
from merlin_schema.arrays.frames import is_from
from merlin_schema.expressions.values import stretched
from merlin_schema.model.values import instant_of

DATA = -1  # As a source: the batch that the program is given.


@dataclass(frozen=True)
class Step:
    """One operator, with its selector resolved to column names.

    Attributes:
        name: What errors call it.
        op: The operator.
        selector: The columns that it works on.
        sources: For each column that it reads, the number of the step that gives it.
        dependencies: The columns that it reads for every output.
        rows_from: The number of the last step before it that may change the rows.
        input_schema: The columns that it reads.
        output_schema: The columns that it gives.
        fit_sources: Like `sources`, for the columns that only its fit reads.
    """

    name: str
    op: Operator
    selector: ColumnSelector
    sources: Mapping[str, int]
    dependencies: tuple[str, ...]
    rows_from: int
    input_schema: Schema
    output_schema: Schema
    fit_sources: Mapping[str, int] = field(default_factory=dict)

    @property
    def is_ready(self) -> bool:
        """Whether it can transform data."""
        return not isinstance(self.op, StatOperator) or self.op.fitted

    @property
    def projection(self) -> "Projection":
        """The columns that it reads."""
        return Projection(self.sources, self.rows_from)

    @property
    def fit_projection(self) -> "Projection":
        """The columns that it is fitted to."""
        return Projection({**self.sources, **self.fit_sources}, self.rows_from)

    @property
    def has_folds(self) -> bool:
        """Whether its statistics are kept by fold."""
        return isinstance(self.op, FittedToDependencies) and self.op._draws_folds

    @property
    def draws_folds(self) -> bool:
        """Whether it can work out of fold. An inner workflow always uses its whole fit."""
        return self.has_folds and not getattr(self.op, "_frozen", False)

    def with_dependencies_for_fit(self) -> "Step":
        """Return the step that reads its dependencies only while it is fitted."""
        fit_sources = {name: self.sources[name] for name in self.dependencies}
        step = replace(self, dependencies=(), fit_sources=fit_sources)
        return step.keeping(self.selector, self.output_schema.column_names)

    def given(self, batch: Batch, library: str) -> Any:
        """Return its input in the form that the operator takes."""
        return to_data_form(batch, self.op.data_form, self.input_schema, library)

    def run(self, batch: Batch, library: str) -> Batch:
        """Return its output, in the types of the output schema."""
        try:  # Unlike `with`, this adds nothing to the time for a single row.
            result = self.op.transform(self.selector, self.given(batch, library))
            if result is None:
                raise TypeError("transform returned None; it must return the table")
            if self.op.data_form == "columns":
                if not batch.columns and self.op._maps_dependencies:  # It gave one constant row.
                    result = {name: stretched(c, batch.rows) for name, c in result.items()}
                output = Batch(result, next(map(len, result.values()), batch.rows))
            else:
                output = self._returned(result)
            if output.rows != batch.rows and self.op.keeps_rows:
                raise ValueError(
                    f"it got {batch.rows:,} rows and gave {output.rows:,}; "
                    "an operator that changes the rows must set keeps_rows = False"
                )
        except Exception as error:
            ErrorContext(self.name).add_to(error)
            raise
        return uploaded(output) if library in ON_DEVICE else output

    def verify(self, output: Batch) -> None:
        """Raise `ValidationError` unless its output meets the output schema."""
        verify(output, self._batch_schema, self.name)

    def refuse_order_by_value(self, logical: Mapping[str, pa.Field]) -> None:
        """Raise if the user's code compares an ordered categorical, which it gets as plain values.

        The code is tried on no rows of an unordered categorical, which pandas refuses to compare.
        """
        for name, held in logical.items():
            if not has_own_order(held) or not (code := self.op._frame_code(self.selector)):
                continue
            try:
                empty = batch_of(self.input_schema.to_arrow().empty_table(), self.input_schema)
                frame = to_data_form(empty, "frame", self.input_schema, "pandas")
                code(frame.astype({name: "category"}))
            except Exception as error:
                if re.search("Unordered Categoricals|Categorical is not ordered", str(error)):
                    raise order_refusal(name, held) from None

    def keeping(self, selector: ColumnSelector, outputs: Collection[str]) -> "Step":
        """Return the step with fewer columns."""
        op = self.op._pruned_to(outputs)
        dependencies = tuple(op.dependencies) if op._maps_dependencies else self.dependencies
        reads = {*selector.names, *dependencies}
        sources = {name: source for name, source in self.sources.items() if name in reads}
        return replace(
            self,
            op=op,
            selector=selector,
            dependencies=dependencies,
            sources=sources,
            input_schema=self.input_schema.select_by_name(sources),
            output_schema=self.output_schema.select_by_name(outputs),
        )

    def narrowed(self, outputs: Collection[str]) -> "Step":
        """Return a step that gives at least these outputs, and reads as little as it can."""
        if not self.op.columnwise or len(outputs) == len(self.output_schema):
            return self
        mapping = self.op.column_mapping(self.selector)
        if not outputs and not self.op.keeps_rows:  # Only a column shows how many rows are left.
            outputs = list(mapping)[:1]
        needed = {name for output in outputs for name in mapping[output]}
        entries = self.selector.grouped_names
        kept = [e for e in entries if not needed.isdisjoint([e] if isinstance(e, str) else e)]
        selector = ColumnSelector(kept)
        return self.keeping(selector, self.op._pruned_to(outputs).column_mapping(selector))

    def at(self, now: datetime) -> "Step":
        """Return the step with `now()` fixed, unless it is already."""
        if not self.op._reads_clock:
            return self
        op: Any = copy.copy(self.op)
        op.now, op._reads_clock = now, False
        return replace(self, op=op)

    def _returned(self, result: Any) -> Batch:
        is_frame = any(is_from(result, library, "DataFrame") for library in ("pandas", "cudf"))
        if self.op.keeps_rows and is_frame and _is_reordered(result.index):
            raise ValueError("it changed the order of the rows, so it must set keeps_rows = False")
        try:
            return batch_of(result, self.output_schema)
        except ValueError as error:
            raise ValueError(
                f"its result is not what its schema says: {error}; state what it gives with "
                "output_dtype (dtype= for a UDF) and column_mapping"
            ) from None

    @cached_property
    def _batch_schema(self) -> Schema:
        return for_some_rows(self.output_schema)


@dataclass(frozen=True)
class Projection:
    """Columns to read from a program's steps. The fields are those of a `Step`."""

    sources: Mapping[str, int]
    rows_from: int


class Program:
    """The steps that some projections need, with unused columns pruned from each.

    Attributes:
        inputs: The columns that it reads from the data.
    """

    def __init__(self, steps: Mapping[int, Step], projections: Sequence[Projection]) -> None:
        self.projections = projections
        self.steps: dict[int, Step] = {}
        self._spent: dict[int, list[int]] = {}
        needed: dict[int, dict[str, None]] = {DATA: {}}

        def require(reader: Step | Projection) -> list[int]:
            first = [n for n in {reader.rows_from, *reader.sources.values()} if n not in needed]
            needed.update({number: {} for number in first})
            for name, source in reader.sources.items():
                needed[source][name] = None
            return first

        for projection in projections:
            require(projection)
        for number in sorted(steps, reverse=True):
            if number in needed:
                self.steps[number] = steps[number].narrowed(needed[number])
                self._spent[number] = require(self.steps[number])
        self.steps = dict(reversed(self.steps.items()))
        self.inputs = list(needed[DATA])
        self._reads_clock = any(step.op._reads_clock for step in self.steps.values())

    @property
    def keeps_rows(self) -> bool:
        """Whether the projections have the rows of the data."""
        return all(projection.rows_from == DATA for projection in self.projections)

    def run(
        self, batch: Batch, library: str, strict: bool = False, now: datetime | None = None
    ) -> list[Batch]:
        """Return the batch at each projection."""
        results = {DATA: batch}
        steps = at_one_time(self.steps, now) if self._reads_clock else self.steps
        for number, step in steps.items():
            results[number] = step.run(project(step, results), library)
            if strict:
                step.verify(results[number])
            for spent in self._spent[number]:
                del results[spent]
        return [project(projection, results) for projection in self.projections]

    def logical_outputs(self, inputs: Iterable[pa.Field]) -> dict[str, pa.Field]:
        """Return the logical types, such as UUID, that reach the first projection's columns."""
        known = {DATA: logical_fields(inputs)}

        def given(reader: Step | Projection) -> dict[str, pa.Field]:
            return {n: known[at][n] for n, at in reader.sources.items() if n in known[at]}

        for number, step in self.steps.items():
            with ErrorContext(step.name):
                step.refuse_order_by_value(given(step))
                known[number] = step.op._logical_types(step.selector, given(step))
        return given(self.projections[0])


def at_one_time(steps: Mapping[int, Step], now: datetime | None = None) -> dict[int, Step]:
    """Return steps for one run, in all of whose batches `now()` is the same instant."""
    now = instant_of(now)
    return {number: step.at(now) for number, step in steps.items()}


def _is_reordered(index: Any) -> bool:
    """Return whether an index is a permutation of 0 to n - 1, which the operator was given."""
    if index.dtype.kind != "i" or index.is_monotonic_increasing:
        return False
    return bool(index.is_unique and (index.min(), index.max()) == (0, len(index) - 1))


def project(reader: Step | Projection, results: Mapping[int, Batch]) -> Batch:
    """Return the columns that a step or a projection takes from earlier results."""
    columns = {name: results[n].columns[name] for name, n in reader.sources.items()}
    return Batch(columns, results[reader.rows_from].rows)


def verify(batch: Batch, schema: Schema, name: str) -> None:
    """Raise a `ValidationError` that starts with `name` unless a batch meets a schema."""
    schema = schema.with_facts(foreign_keys=None) if schema.foreign_keys else schema
    with ErrorContext(name):
        validate(for_check(batch.select(schema.column_names)), schema, strict_dtypes=True)


def verify_pass_through(batch: Batch, projection: Projection, schema: Schema) -> None:
    """Validate the columns that come straight from the data, which no step has checked."""
    if names := [name for name in batch.columns if projection.sources[name] == DATA]:
        verify(batch, for_some_rows(schema.select_by_name(names)), "the input")
